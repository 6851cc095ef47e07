"""How each task is judged, and which figures follow from its counts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.core.records import IGNORED, Capture, Label, Prediction, Region
from pipeline.core.study import Schema
from pipeline.data.labels.objects import paint_classes
from pipeline.evaluation.image_result import Failure, ImageResult
from pipeline.evaluation.matching import match_objects, match_pieces

BACKGROUND = "background"
BETA_SQUARED = 0.3  # the tea paper's F-measure, which favours precision
type Total = Callable[..., np.ndarray]  # from the parts of a count's key to its sum in each resample


@dataclass(frozen=True)
class Figure:
    """A share from 0 to 1, in each resample, and the size of what it is a share of."""

    metric: str
    of_class: str
    values: np.ndarray
    sizes: np.ndarray


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(above, below, out=np.full(np.shape(below), np.nan), where=below > 0))


def rate(metric: str, of_class: str, hits: np.ndarray, trials: np.ndarray) -> Figure:
    return Figure(metric, of_class, ratio(hits, trials), trials)


class Scoring(ABC):
    headline: str

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.classes = [BACKGROUND, *schema.classes] if schema.has_masks else schema.classes

    @abstractmethod
    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult: ...

    @abstractmethod
    def figures(self, total: Total) -> Iterator[Figure]: ...

    def headline_of(self, total: Total) -> Figure:
        return next(figure for figure in self.figures(total) if figure.metric == self.headline)

    def confusion(self, total: Total) -> np.ndarray:
        """(true, predicted, resamples) counts of pixels or captures."""
        return np.array([[total("called", true, called) for called in self.classes] for true in self.classes])


class Classes(Scoring):
    headline = "accuracy"

    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult:
        true, called = str(truth.choice), str(prediction.label.choice)
        result = ImageResult(capture, prediction.probabilities.get(true, 0.0))
        result.counts["called", true, called] = 1
        if called != true:
            result.failures.append(
                Failure(f"{true} called {called}", f"confidence {prediction.probabilities[called]:.2f}")
            )
        return result

    def figures(self, total: Total) -> Iterator[Figure]:
        matrix = self.confusion(total)
        yield rate("accuracy", "", np.trace(matrix), matrix.sum(axis=(0, 1)))
        for index, name in enumerate(self.classes):
            right, true, called = matrix[index, index], matrix[index].sum(axis=0), matrix[:, index].sum(axis=0)
            yield rate("precision", name, right, called)
            yield rate("recall", name, right, true)
            yield rate("f1", name, right, (true + called) / 2)


class Pixels(Scoring):
    headline = "dice"

    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult:
        result = self._compare_pixels(capture, truth, prediction.label)
        match_pieces(result, truth, prediction.label, self.schema)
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
        for index, name in enumerate(self.schema.classes, 1):
            yield from _overlap(name, right[index], true[index], called[index])
            yield rate("pixel_accuracy", name, right[index], true[index])

    def _compare_pixels(self, capture: Capture, truth: Label, predicted: Label) -> ImageResult:
        true, called = paint_classes(truth, self.schema), paint_classes(predicted, self.schema)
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


class Objects(Pixels):
    headline = "object_f1"

    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult:
        result = self._compare_pixels(capture, truth, prediction.label)
        match_objects(result, truth, prediction.label, self.schema)
        return result

    def figures(self, total: Total) -> Iterator[Figure]:
        names = [name for name in self.schema.classes if name not in self.schema.parts]
        true, found, right = (
            np.sum([total(kind, name) for name in names], axis=0) for kind in ("true", "predicted", "matched as")
        )
        yield rate("object_f1", "", right, (true + found) / 2)
        yield rate("object_precision", "", right, found)
        yield rate("object_recall", "", right, true)
        yield rate("object_f1_any_class", "", total("matched"), (true + found) / 2)
        yield rate("touching_found", "", total("touching matched"), total("touching"))
        yield rate("merge_rate", "", total("outcome", "merged"), true)
        yield rate("split_rate", "", total("outcome", "split"), true)
        yield rate("touching_merge_rate", "", total("touching outcome", "merged"), total("touching"))
        yield rate("touching_split_rate", "", total("touching outcome", "split"), total("touching"))
        yield rate("dosed", "", total("dosed"), total("dosable"))
        yield from super().figures(total)
        for name in names:
            yield rate(
                "object_f1", name, total("matched as", name), (total("true", name) + total("predicted", name)) / 2
            )


def scoring_for(schema: Schema) -> Scoring:
    tasks: dict[str, type[Scoring]] = {"instances": Objects, "semantic": Pixels, "classification": Classes}
    return tasks[schema.task](schema)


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
