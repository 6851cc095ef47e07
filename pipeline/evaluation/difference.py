"""Two models on the same captures: what was fixed, what broke, and whether that is more than noise."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.evaluation.figures import Scoring
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.scores import Resamples, limits

SWAPS = 2000
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Change:
    path: str
    before: float
    after: float
    fixed: list[str]  # kinds of failure
    broke: list[str]


@dataclass(frozen=True)
class Difference:
    before: float
    after: float
    low: float  # the 95% interval of after less before
    high: float
    chance: float  # of a difference this large between two equally good models
    changes: list[Change]

    @property
    def is_real(self) -> bool:
        return self.chance < SIGNIFICANCE


def difference(
    before: Sequence[ImageResult], after: Sequence[ImageResult], groups: Mapping[str, str], scoring: Scoring
) -> Difference:
    """The two lists hold the same captures in the same order."""
    old, new = Resamples(before, groups), Resamples(after, groups)
    old_scores, new_scores = old.headline(scoring), new.headline(scoring)
    sizes = np.maximum(*(scoring.headline_of(own.by_group).sizes for own in (old, new)))
    low, high = limits(new_scores - old_scores, old.unseen_share(sizes), -1, 1)

    # If the models were equally good, it would not matter whose answers each group got.
    swapped = np.random.default_rng(0).integers(2, size=(SWAPS, old.groups))

    def mixed(share: np.ndarray) -> np.ndarray:
        from_old, from_new = old.total(share), new.total(1 - share)
        return scoring.headline_of(lambda *key: from_old(*key) + from_new(*key)).values

    as_large = np.abs(mixed(swapped) - mixed(1 - swapped)) >= abs(new_scores[0] - old_scores[0]) - 1e-12
    changes = [change for pair in zip(before, after, strict=True) if (change := _change(*pair)).fixed or change.broke]
    changes.sort(key=lambda change: change.after - change.before)
    chance = (1 + as_large.sum()) / (1 + SWAPS)
    return Difference(float(old_scores[0]), float(new_scores[0]), float(low), float(high), float(chance), changes)


def _change(before: ImageResult, after: ImageResult) -> Change:
    old, new = (Counter(failure.kind for failure in result.failures) for result in (before, after))
    return Change(
        before.capture.path, before.score, after.score, sorted((old - new).elements()), sorted((new - old).elements())
    )
