"""Boxes are matched at an IoU of 0.5, and a wrong class is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Capture, Issue, Label, Prediction, Region
from pipeline.core.study import Study
from pipeline.evaluation.figures import Figure, Scoring, Total, rate
from pipeline.evaluation.harmless import count_harmless, harmless_figures
from pipeline.evaluation.image_result import Failure, ImageResult, TrueObject
from pipeline.evaluation.matching import LEAST_IOU, MATCH_IOU, match, not_ignored
from pipeline.tasks.boxes.ranking import average_precision, ranked_boxes
from pipeline.tasks.semantic.scoring import BACKGROUND

KINDS = ("missed", "false", "doubled", "confused", "misplaced")
SURE = 0.8
LEAST_SHARE_WITHIN = 0.7  # of a second box on an object


class Boxes(Scoring):
    headline = "box_f1"
    hard_cases: ClassVar = {"box_f1": "boxes of"}

    def __init__(self, study: Study) -> None:
        self.study, self.classes = study, [BACKGROUND, *study.classes]

    def score_image(self, capture: Capture, truth: Label, prediction: Prediction) -> ImageResult:
        true, found = truth.regions, not_ignored(prediction.label.regions, truth)
        ious, scores = geometry.ious(true, found), [box.score or 0 for box in found]
        pairs = match(
            ious * np.equal.outer(*(np.array([box.name for box in own], str) for own in (true, found))), scores
        )
        result = ImageResult(capture, 2 * len(pairs) / (len(true) + len(found)) if true or found else 1.0)
        for least in (MATCH_IOU, LEAST_IOU):  # what is left over is paired too, so that one slip is one failure
            free = ious.copy()
            free[list(pairs)] = free[:, list(pairs.values())] = 0
            pairs |= match(free, scores, least)
        neighbours = np.count_nonzero(geometry.overlaps(true, true), axis=1)
        for index, box in enumerate(true):
            partner = (found[pairs[index]], float(ious[index, pairs[index]])) if index in pairs else (None, 0.0)
            _judge_true(result, box, bool(neighbours[index] > 1), *partner)
        within = geometry.overlaps(found, true).max(axis=1, initial=0)
        for index in sorted(set(range(len(found))) - set(pairs.values())):
            box = found[index]
            result.counts["called", BACKGROUND, box.name] += 1
            on_same = any(true[own].name == box.name for own in np.flatnonzero(ious[:, index] >= LEAST_IOU))
            if on_same and (within[index] >= LEAST_SHARE_WITHIN * box.area or ious[:, index].max() >= MATCH_IOU):
                result.failures.append(Failure("doubled", f"a second box on one {box.name}", box))
            else:
                result.failures.append(Failure("false", f"a {box.name} where none is labelled", box))
        result.errors["count"] = [len(found) - len(true)]
        result.ranked = ranked_boxes(truth, prediction)
        count_harmless(result, truth, prediction.label, self.study)
        return result

    def figures(self, total: Total) -> Iterator[Figure]:
        matrix = self.confusion(total)
        right, true, found = np.diagonal(matrix).T[1:], matrix.sum(axis=1)[1:], matrix.sum(axis=0)[1:]
        either = (true + found).sum(axis=0) / 2
        yield rate("box_f1", "", right.sum(axis=0), either)
        yield rate("box_precision", "", right.sum(axis=0), found.sum(axis=0))
        yield rate("box_recall", "", right.sum(axis=0), true.sum(axis=0))
        yield rate("box_f1_any_class", "", matrix[1:, 1:].sum(axis=(0, 1)), either)
        yield from harmless_figures(total, self.study)
        for index, name in enumerate(self.study.classes):
            yield rate("box_f1", name, right[index], (true[index] + found[index]) / 2)

    def ranked_figures(self, results: Sequence[ImageResult], weights: np.ndarray) -> dict[str, np.ndarray]:
        by_class = []
        for name in self.study.classes:
            photos = {index: own.ranked[name] for index, own in enumerate(results) if name in own.ranked}
            if any(own.true for own in photos.values()):
                by_class.append(average_precision(list(photos.values()), weights[:, list(photos)]))
        return {"ap50": np.mean(by_class, axis=0)[:, 0], "ap": np.mean(by_class, axis=(0, 2))} if by_class else {}

    def doubts(
        self, result: ImageResult, truth: Label, prediction: Prediction, trained: Mapping[str, Any]
    ) -> Iterator[Issue]:
        sure = [box for box in not_ignored(prediction.label.regions, truth) if (box.score or 0) >= SURE]
        for box, ious in zip(sure, geometry.ious(sure, truth.regions), strict=True):
            if ious.max(initial=0) < LEAST_IOU:
                yield Issue(result.capture.path, 0.7 * (box.score or 0), f"a {box.name} at {_place(box)} has no box")
            elif (name := truth.regions[ious.argmax()].name) != box.name and ious.max() >= MATCH_IOU:
                yield Issue(
                    result.capture.path, 0.8 * (box.score or 0), f"the {name} at {_place(box)} may be {box.name}"
                )
        seen = geometry.ious(truth.regions, [*prediction.label.regions, *prediction.faint]).max(axis=1, initial=0)
        if unseen := [box for box, iou in zip(truth.regions, seen, strict=True) if iou < LEAST_IOU]:
            suspicion = 0.3 + 0.3 * len(unseen) / len(truth.regions)
            yield Issue(result.capture.path, suspicion, f"the model sees no {unseen[0].name} at {_place(unseen[0])}")


def _judge_true(result: ImageResult, box: Region, touches: bool, partner: Region | None, iou: float) -> None:
    if partner is None:
        kind, detail = "missed", f"a {box.name} was not found"
    elif iou < MATCH_IOU:
        kind, detail = "misplaced", f"the box on a {box.name} has an IoU of {iou:.2f}"
        result.counts["called", BACKGROUND, partner.name] += 1
    elif partner.name != box.name:
        kind, detail = "confused", f"a {box.name} was called {partner.name}"
    else:
        kind, detail = "found", ""
    result.counts["called", box.name, partner.name if partner and iou >= MATCH_IOU else BACKGROUND] += 1
    result.objects.append(TrueObject(box, 0, touches, kind, round(iou, 4)))
    result.failures += [Failure(kind, detail, box)] * (kind != "found")


def _place(box: Region) -> str:
    return f"x {box.box[0] + box.box[2] // 2}, y {box.box[1] + box.box[3] // 2}"


SCORING = Boxes
