"""Masks are scored pixel by pixel."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import IGNORED, Capture, Issue, Label, Prediction, Region
from pipeline.core.study import Schema, Study
from pipeline.data.labels.objects import paint_classes
from pipeline.evaluation.figures import Figure, Scoring, Total, rate, ratio
from pipeline.evaluation.image_result import Failure, ImageResult
from pipeline.evaluation.matching import GOOD_IOU, LEAST_IOU

BACKGROUND = "background"
BETA_SQUARED = 0.3  # the tea paper's F-measure, which favours precision
LEAST_SUSPICION = 0.3
LEAST_SHARE = 0.02  # of the frame's largest region: in a pixel task, smaller crumbs are not worth naming


class Pixels(Scoring):
    headline = "dice"
    hard_cases: ClassVar = {"recall": "labelled pixels of"}

    def __init__(self, study: Study) -> None:
        self.study, self.classes = study, [BACKGROUND, *study.classes]

    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult:
        result = self._compare_pixels(capture, truth, prediction.label)
        match_pieces(result, truth, prediction.label, self.study)
        return result

    def figures(self, total: Total) -> Iterator[Figure]:
        matrix = self.confusion(total)
        right, true, called = np.diagonal(matrix).T, matrix.sum(axis=1), matrix.sum(axis=0)
        sums = true[1:].sum(axis=0), called[1:].sum(axis=0)
        yield from _overlap("", right[1:].sum(axis=0), *sums)
        yield rate("dice_any_class", "", 2 * matrix[1:, 1:].sum(axis=(0, 1)), sums[0] + sums[1])
        yield rate("pixel_accuracy", "", right[1:].sum(axis=0), sums[0])
        yield _mean("mean_dice", 2 * right[1:], (true + called)[1:])
        yield rate("pixel_accuracy_with_background", "", right.sum(axis=0), true.sum(axis=0))
        yield _mean("mean_dice_with_background", 2 * right, true + called)
        yield _mean("mean_iou_with_background", right, true + called - right)
        for index, name in enumerate(self.study.classes, 1):
            yield from _overlap(name, right[index], true[index], called[index])
            yield rate("pixel_accuracy", name, right[index], true[index])

    def doubts(
        self, result: ImageResult, truth: Label, prediction: Prediction, trained: Mapping[str, Any]
    ) -> Iterator[Issue]:
        """A network that learns from small crops in few steps does not learn a wrong mask by heart: it disagrees."""
        counts = {key[1:]: pixels for key, pixels in result.counts.items() if key[0] == "called"}
        labelled, found = (sum(n for key, n in counts.items() if key[side] != BACKGROUND) for side in (0, 1))
        # Seeing something else is better evidence than seeing nothing, which is also how a model fails.
        sureness = 1 - prediction.doubt if found > labelled / 20 else 0.5
        kinds = ", ".join(sorted({failure.kind for failure in result.failures})) or "outlines differ"
        if (suspicion := (1 - result.score) * (0.5 + 0.5 * sureness)) >= LEAST_SUSPICION:
            yield Issue(result.capture.path, suspicion, f"the model sees it otherwise ({kinds})")

    def _compare_pixels(self, capture: Capture, truth: Label, predicted: Label) -> ImageResult:
        true, called = paint_classes(truth, self.study), paint_classes(predicted, self.study)
        count = len(self.classes)
        marked = (true | called) > 0
        scored = marked & (true != IGNORED)
        matrix = np.bincount(true[scored].astype(int) * count + called[scored], minlength=count**2).reshape(
            count, count
        )
        matrix[0, 0] = marked.size - np.count_nonzero(marked)
        size = matrix[1:].sum() + matrix[:, 1:].sum()
        result = ImageResult(capture, float(2 * np.trace(matrix[1:, 1:]) / size) if size else 1.0)
        if (wrong := Region.of("error", scored & (true != called))).area:
            result.wrong_pixels.append(wrong)
        for row, column in np.argwhere(matrix):
            result.counts["called", self.classes[row], self.classes[column]] = int(matrix[row, column])
        return result


def match_pieces(result: ImageResult, truth: Label, predicted: Label, schema: Schema) -> None:
    """A pixel task has no objects to merge or split, but a whole fruit can still be missed or made up."""
    for name in schema.classes:
        true, found = (
            geometry.union(name, [r for r in label.regions if r.name == name]) for label in (truth, predicted)
        )
        allowed = geometry.union(name, [true, truth.ignore]) if truth.ignore else true
        true_pieces, found_pieces = geometry.pieces(true), geometry.pieces(found)
        least = LEAST_SHARE * max((piece.area for piece in true_pieces + found_pieces), default=0)
        for piece, covered in zip(true_pieces, geometry.overlaps(true_pieces, [found])[:, 0], strict=True):
            if piece.area >= least and (share := covered / piece.area) < GOOD_IOU:
                kind = "missed" if share < LEAST_IOU else "poor outline"
                result.failures.append(Failure(kind, f"{share:.0%} of a {name} was found", piece))
        for piece, right in zip(found_pieces, geometry.overlaps(found_pieces, [allowed])[:, 0], strict=True):
            if piece.area >= least and (share := right / piece.area) < GOOD_IOU:
                kind = "spurious" if share < LEAST_IOU else "poor outline"
                result.failures.append(Failure(kind, f"{share:.0%} of a predicted {name} is labelled so", piece))


def _overlap(name: str, right: np.ndarray, true: np.ndarray, called: np.ndarray) -> Iterator[Figure]:
    yield rate("dice", name, 2 * right, true + called)
    yield rate("iou", name, right, true + called - right)
    yield rate("precision", name, right, called)
    yield rate("recall", name, right, true)
    yield rate("f_measure", name, (1 + BETA_SQUARED) * right, BETA_SQUARED * true + called)


def _mean(metric: str, hits: np.ndarray, sizes: np.ndarray) -> Figure:
    """Over the classes that occur. It is no surer than that of the rarest."""
    values, occurs = ratio(hits, sizes), np.count_nonzero(sizes, axis=1)
    rarest = np.where(occurs, occurs, np.inf).argmin()
    return Figure(metric, "", ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0)), sizes[rarest])


SCORING = Pixels
