"""COCO's average precision, with a weight for each photo so that it has an interval like any other figure."""

from collections.abc import Sequence

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Label, Prediction, Region
from pipeline.evaluation.image_result import Ranked
from pipeline.evaluation.matching import match, not_ignored

IOUS, RECALLS = np.linspace(0.5, 0.95, 10), np.linspace(0, 1, 101)


def ranked_boxes(truth: Label, prediction: Prediction) -> dict[str, Ranked]:
    """By class, for all the boxes of one photo, faint ones included."""
    found = not_ignored([*prediction.label.regions, *prediction.faint], truth)

    def of_class(name: str) -> Ranked:
        true, own = (list[Region](box for box in boxes if box.name == name) for boxes in (truth.regions, found))
        ious, scores = geometry.ious(true, own), [box.score or 0 for box in own]
        hits = np.zeros((len(IOUS), len(own)), bool)
        for row, least in zip(hits, IOUS, strict=True):
            row[list(match(ious, scores, least).values())] = True
        return Ranked(len(true), np.array(scores), hits)

    return {name: of_class(name) for name in {box.name for box in (*truth.regions, *found)}}


def average_precision(photos: Sequence[Ranked], weights: np.ndarray) -> np.ndarray:
    """(draws, IoUs) for one class, from (draws, photos) weights."""
    order = np.argsort(-np.concatenate([own.scores for own in photos]), kind="stable")
    hits = np.hstack([own.hits for own in photos])[:, order]
    owner = np.repeat(np.arange(len(photos)), [len(own.scores) for own in photos])[order]
    figures = np.zeros((len(weights), len(IOUS)))
    for row, weight, true in zip(figures, weights, weights @ [own.true for own in photos], strict=True):
        each = weight[owner]
        found = each.cumsum()
        for index, is_hit in enumerate(hits):
            right = each[is_hit].cumsum()
            best_from_here = np.maximum.accumulate(np.append(right / found[is_hit], 0)[::-1])[::-1]
            row[index] = best_from_here[np.searchsorted(right / true, RECALLS)].mean()
    return figures
