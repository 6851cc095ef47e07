"""Labels that are likely wrong, and captures that are poor."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pipeline.core.records import Capture, Issue, Label, Prediction
from pipeline.core.study import Schema
from pipeline.evaluation.image_result import ImageResult

LEAST_SUSPICION = 0.3
LEAST_CLASS_SUSPICION = 0.6  # at 0.5, another class is just as likely as the label
POOR_CAPTURE = 0.2  # below any suspicion of a label, which is the costlier fault
BLURRED_BELOW, BLURRED_SHARE = 0.45, 0.7
DARK_BELOW, DARK_SHARE = 0.15, 0.2
MORE_BLOWN_OUT = 0.35  # of the frame


def doubted_class(path: str, label: Label, shares: Mapping[str, float]) -> Iterator[Issue]:
    """`shares` must come from a model that did not learn this label, or it would only repeat it."""
    other = max((name for name in shares if name != label.choice), key=lambda name: shares[name])
    suspicion = (1 + shares[other] - shares.get(str(label.choice), 0)) / 2
    if suspicion >= LEAST_CLASS_SUSPICION:
        yield Issue(path, suspicion, f"labelled {label.choice}, but may be {other} ({shares[other]:.2f})")


def doubted_masks(result: ImageResult, prediction: Prediction, schema: Schema) -> Iterator[Issue]:
    """A network that learns from small crops in few steps does not learn a wrong mask by heart: it disagrees."""
    counts = {key[1:]: pixels for key, pixels in result.counts.items() if key[0] == "called"}
    labelled = sum(pixels for (true, _), pixels in counts.items() if true in schema.classes)
    found = sum(pixels for (_, called), pixels in counts.items() if called in schema.classes)
    # Seeing something else is better evidence than seeing nothing, which is also how a model fails.
    sureness = 1 - prediction.doubt if found > labelled / 20 else 0.5
    suspicion = (1 - result.score) * (0.5 + 0.5 * sureness)
    kinds = ", ".join(sorted({failure.kind for failure in result.failures}))
    if suspicion >= LEAST_SUSPICION:
        yield Issue(result.capture.path, suspicion, f"the model sees it otherwise ({kinds or 'outlines differ'})")
    # One forgotten object among many hardly moves the capture's score.
    for failure in result.failures:
        if schema.has_objects and failure.kind == "spurious" and failure.region and (failure.region.score or 0) > 0.9:
            yield Issue(result.capture.path, 0.5, f"the model is sure of {failure.detail}")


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
