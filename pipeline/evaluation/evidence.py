"""Which figures rest on so few cases that one more photo could move them."""

from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.evaluation.figures import Scoring
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.scores import Resamples

HANDFUL = 10
MOST_NAMED = 4


def thin_evidence(results: Sequence[ImageResult], groups: Mapping[str, str], scoring: Scoring) -> str:
    """A sentence, or nothing. Forty touching nuts on two trays are two cases, and not forty."""
    if not results:
        return ""
    thin = []
    for figure in scoring.figures(Resamples(results, groups).by_group):
        counts = scoring.hard_cases.get(figure.metric, "")
        if counts and counts.endswith(" of") == bool(figure.of_class):
            sizes = np.asarray(figure.sizes, float)
            worth = round(sizes.sum() ** 2 / (sizes @ sizes)) if sizes.any() else 0
            if worth < HANDFUL:
                thin.append((worth, f"{counts} {figure.of_class}".strip()))
    named = [f"{what} ({worth})" for worth, what in sorted(thin)[:MOST_NAMED]]
    named += [f"and {len(thin) - MOST_NAMED} more"] * (len(thin) > MOST_NAMED)
    return f"Some figures rest on fewer than {HANDFUL} independent cases: {', '.join(named)}." if thin else ""
