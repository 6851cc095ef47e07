"""Figures with their sample sizes and 95% intervals.

Groups are weighed whole, as their photos are not independent. Resampling alone would take two good photos for proof,
so each draw also holds one unseen group: all wrong for the lower limit, and all right for the upper (Gaffke's bound).
For independent answers that are right or wrong, this is Clopper and Pearson's exact interval.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd

from pipeline.evaluation.figures import Figure, Scoring, Total, ratio
from pipeline.evaluation.image_result import ImageResult
from pipeline.inference.verdicts import TAILS, exact_interval

RESAMPLES = 1000
RANKED_EVERY = 5  # of those serves a figure that ranks all boxes anew for each
LEAST_GROUPS_FOR_BIAS = 5  # an error has no worst value, so the largest one seen stands in for it
NONE = (None, None)


@dataclass(frozen=True)
class Score:
    metric: str
    of_class: str  # empty for all classes together
    value: float
    low: float | None  # None where there are too few groups to limit an error
    high: float | None
    captures: int
    groups: int


class Resamples:
    """Row 0 is the sample itself. The same groups in the same order give the same draws, which pairs two models."""

    def __init__(self, results: Sequence[ImageResult], groups: Mapping[str, str], seed: int = 0) -> None:
        self.results = results
        names, self._group = np.unique([groups[j.capture.path] for j in results], return_inverse=True)
        self.groups = len(names)
        draws = np.random.default_rng(seed).exponential(size=(RESAMPLES, self.groups))
        self._weights = np.vstack([np.ones(self.groups), draws])
        self._unseen = np.append(0, -np.log((np.arange(RESAMPLES) + 0.5) / RESAMPLES))  # evenly spread, for less noise

    @cached_property
    def by_group(self) -> Total:
        counts = pd.DataFrame([dict(result.counts) for result in self.results], dtype=float)
        sums = {key: own.to_numpy() for key, own in counts.groupby(self._group).sum().items()}
        return lambda *key: sums.get(key, np.zeros(self.groups))

    def total(self, weights: np.ndarray | None = None) -> Total:
        """`weights`, (draws, groups), says how much each group counts, if not as in the resamples."""
        used = self._weights if weights is None else weights
        return lambda *key: used @ self.by_group(*key)

    def weights_by_capture(self) -> np.ndarray:
        """(draws, captures), for a figure that is no sum of counts."""
        return self._weights[:, self._group]

    def headline(self, scoring: Scoring) -> np.ndarray:
        return scoring.headline_of(self.total()).values

    def unseen_share(self, sizes: np.ndarray) -> np.ndarray:
        """In each draw, of a figure to which the groups bring these sizes."""
        unseen = self._unseen * (sizes @ sizes) / sizes.sum()
        return np.asarray(unseen / (unseen + self._weights @ sizes))

    def rate_interval(self, figure: Figure, own: Figure) -> tuple[float, float]:
        """`own` is the same figure, by group."""
        present = own.sizes > 0
        if np.isin(own.values[present], (0, 1)).all() and np.ptp(own.sizes[present]) == 0:
            return exact_interval(own.values[present].sum(), int(present.sum()))
        return limits(figure.values, self.unseen_share(own.sizes), 0, 1)

    def errors(self) -> Iterator[tuple[str, float, tuple[float | None, float | None]]]:
        for name in sorted({name for result in self.results for name in result.errors}):
            own = [result.errors.get(name, []) for result in self.results]
            errors, group = np.concatenate(own), np.repeat(self._group, list(map(len, own)))
            sums, counts = (np.bincount(group, weights, self.groups) for weights in (errors, None))
            bias, unseen = ratio(self._weights @ sums, self._weights @ counts), self.unseen_share(counts)
            reach = np.abs(errors - bias[0]).max()
            is_limited = np.count_nonzero(counts) >= LEAST_GROUPS_FOR_BIAS
            yield f"{name}_bias", bias[0], limits(bias, unseen, *bias[0] + [-reach, reach]) if is_limited else NONE
            order = np.argsort(np.abs(errors))
            sizes, group = np.abs(errors)[order], group[order]
            drawn = np.array(
                [_quantiles(sizes, w[group], share) for w, share in zip(self._weights, unseen, strict=True)]
            )
            for title, (low, high) in zip(("median", "p95"), drawn.transpose(2, 1, 0), strict=True):
                bounds = [
                    float(np.quantile(own[1:], tail, method="nearest"))
                    for own, tail in zip((low, high), TAILS, strict=True)
                ]
                yield f"{name}_error_{title}", low[0], (bounds[0], bounds[1]) if np.isfinite(bounds[1]) else NONE


def score(results: Sequence[ImageResult], groups: Mapping[str, str], scoring: Scoring) -> list[Score]:
    if not results:
        return []
    resamples = Resamples(results, groups)
    counts = len(results), resamples.groups
    rates = zip(scoring.figures(resamples.total()), scoring.figures(resamples.by_group), strict=True)
    scores = [
        Score(figure.metric, figure.of_class, float(figure.values[0]), *resamples.rate_interval(figure, own), *counts)
        for figure, own in rates
        if np.isfinite(figure.values[0])
    ]
    for metric, draws in scoring.ranked_figures(results, resamples.weights_by_capture()[::RANKED_EVERY]).items():
        unseen = resamples.unseen_share(scoring.headline_of(resamples.by_group).sizes)[::RANKED_EVERY]
        scores.append(Score(metric, "", float(draws[0]), *limits(draws, unseen, 0, 1), *counts))
    return scores + [
        Score(metric, "", float(value), *interval, *counts) for metric, value, interval in resamples.errors()
    ]


def limits(draws: np.ndarray, unseen_share: np.ndarray, worst: float, best: float) -> tuple[float, float]:
    low, high = ((draws + unseen_share * (unseen - draws))[1:] for unseen in (worst, best))
    return float(np.nanquantile(low, TAILS[0])), float(np.nanquantile(high, TAILS[1]))


def _quantiles(ordered: np.ndarray, weights: np.ndarray, unseen_share: float) -> np.ndarray:
    """(2, 2): the median and the 95th percentile, where the unseen errors are nil, and where they are endless."""
    running = np.cumsum(weights)
    shares = (np.array([0.5, 0.95]) - [[unseen_share], [0]]) / (1 - unseen_share)
    found = ordered[np.searchsorted(running, running[-1] * shares.clip(0, 1))]
    return np.where(shares <= 0, 0, np.where(shares > 1, np.inf, found))


def score_table(
    scores: Mapping[str, Sequence[Score]], by_slice: Mapping[tuple[str, str], Sequence[Score]]
) -> pd.DataFrame:
    """From the scores of each side, and those of each slice of `test`."""
    sets = {(side, "", ""): own for side, own in scores.items()} | {
        ("test", *pair): own for pair, own in by_slice.items()
    }
    rows = [(*key, *astuple(score)) for key, own in sets.items() for score in own]
    return pd.DataFrame(rows, columns=["split", "column", "slice", *(field.name for field in fields(Score))])
