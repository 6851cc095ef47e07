"""Labels that are likely wrong, and captures that are poor."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from pipeline.core.records import Capture, Issue
from pipeline.evaluation.image_result import ImageResult

POOR_CAPTURE = 0.2  # below any suspicion of a label, which is the costlier fault
BLURRED_BELOW, BLURRED_SHARE = 0.45, 0.7
DARK_BELOW, DARK_SHARE = 0.15, 0.2
MORE_BLOWN_OUT = 0.35  # of the frame


def weighed(issue: Issue, result: ImageResult | None) -> Issue:
    """Of two copies with different labels, the one that the model agrees with is less likely the wrong one."""
    if not issue.shared or result is None:
        return issue
    return replace(issue, score=issue.score * (1 - 0.6 * result.score))


def poor_captures(captures: Sequence[Capture]) -> dict[str, str]:
    """By path. Judged against the study's own captures: a back-lit tray is always white, and a peach has no edges."""
    sharpness, blown_out = (
        np.median([c.measures[name] for c in captures] or [0]) for name in ("sharpness", "blown_out")
    )
    brightness = np.median([capture.measures["brightness"] for capture in captures] or [0])
    poor = {}
    for capture in captures:
        measures = capture.measures
        if measures["brightest"] < DARK_BELOW or (
            measures["brightness"] < DARK_SHARE * brightness and measures["brightest"] < 2 * DARK_BELOW
        ):
            poor[capture.path] = "underexposed"
        elif measures["blown_out"] > blown_out + MORE_BLOWN_OUT:
            poor[capture.path] = "overexposed"
        elif measures["sharpness"] < min(BLURRED_BELOW, BLURRED_SHARE * sharpness):
            poor[capture.path] = "blurred"
    return poor


def ranked(issues: Iterable[Issue]) -> list[Issue]:
    """One row a capture, worst first."""
    by_path = defaultdict(list)
    for issue in sorted(issues, key=lambda issue: -issue.score):
        by_path[issue.path].append(issue)
    return [
        Issue(path, round(own[0].score, 4), "; ".join(dict.fromkeys(issue.reason for issue in own)))
        for path, own in by_path.items()
    ]
