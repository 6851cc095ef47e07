"""Pairs predicted objects with true ones, and names what went wrong with each."""

from collections.abc import Sequence

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Label, Region
from pipeline.core.study import Schema
from pipeline.data.labels.objects import Instance, objects_of, touching
from pipeline.evaluation.image_result import Failure, ImageResult, TrueObject

KINDS = ("merged", "split", "missed", "spurious", "wrong class", "poor outline", "wrong part area")
MATCH_IOU = 0.5
GOOD_IOU = 0.75
LEAST_IOU = 0.1  # below it, an object was missed and not badly outlined
MOST_PART_ERROR = 0.15


def match(ious: np.ndarray, scores: Sequence[float], least: float = MATCH_IOU) -> dict[int, int]:
    """True index to predicted index, as COCO does it: surest first, each takes the best true object still free."""
    pairs: dict[int, int] = {}
    free = ious.copy()
    order = np.argsort(-np.array(scores), kind="stable")
    for found in order[ious.max(axis=0, initial=0)[order] >= least]:
        best = int(free[:, found].argmax())
        if free[best, found] >= least:
            pairs[best] = int(found)
            free[best] = 0
    return pairs


def not_ignored(found: Sequence[Region], truth: Label) -> list[Region]:
    ignored = geometry.overlaps(found, [truth.ignore or Region("")])[:, 0]
    return [region for region, pixels in zip(found, ignored, strict=True) if pixels < region.area / 2]


def match_objects(result: ImageResult, truth: Label, predicted: Label, schema: Schema) -> None:
    true, found = objects_of(truth, schema), objects_of(predicted, schema)
    true_regions = [item.whole for item in true]
    counted = set(not_ignored([item.whole for item in found], truth))
    found = [item for item in found if item.whole in counted]
    shared = geometry.overlaps(true_regions, [item.whole for item in found])
    true_areas, found_areas = np.array([i.whole.area for i in true])[:, None], np.array([i.whole.area for i in found])
    ious = shared / np.maximum(true_areas + found_areas - shared, 1)
    pairs = match(ious, [item.whole.score or 0 for item in found])

    holds = shared >= true_areas / 2
    merged = (holds & (holds.sum(axis=0) > 1)).any(axis=1)
    fragments = (shared >= found_areas / 2) & (shared >= true_areas / 10)
    for index, (item, touches) in enumerate(zip(true, touching(true_regions), strict=True)):
        partner = found[pairs[index]] if index in pairs else None
        iou = float(ious[index].max(initial=0))
        kind, detail = _outcome(item, partner, iou, bool(merged[index]), int(fragments[index].sum()))
        result.objects.append(TrueObject(item.whole, item.part_area, touches, kind, round(iou, 4)))
        if kind != "found":
            result.failures.append(Failure(kind, detail, item.whole))
        _count(result, item, partner, touches, kind)
    explained = (fragments | holds | (ious >= LEAST_IOU)).any(axis=0)
    for item, has_cause in zip(found, explained, strict=True):
        result.counts["predicted", item.whole.name] += 1
        if not has_cause:
            result.failures.append(Failure("spurious", f"a {item.whole.name} where none is labelled", item.whole))
    matched = sum(ious[own, other] for own, other in pairs.items() if true[own].whole.name == found[other].whole.name)
    result.score = float(2 * matched / (len(true) + len(found))) if true or found else 1.0


def _outcome(item: Instance, partner: Instance | None, iou: float, merged: bool, fragments: int) -> tuple[str, str]:
    name = item.whole.name
    if merged:
        return "merged", f"a {name} was joined to its neighbour"
    if fragments > 1:
        return "split", f"a {name} came out in {fragments} pieces"
    if iou < LEAST_IOU:
        return "missed", f"a {name} was not found"
    if partner is not None and partner.whole.name != name:
        return "wrong class", f"a {name} was called {partner.whole.name}"
    if partner is None or iou < GOOD_IOU:
        return "poor outline", f"a {name} has an IoU of {iou:.2f}"
    if abs(partner.part_area - item.part_area) > MOST_PART_ERROR * item.part_area:
        return "wrong part area", f"a {name}'s part has {partner.part_area:,} pixels, not {item.part_area:,}"
    return "found", ""


def _count(result: ImageResult, item: Instance, partner: Instance | None, touches: bool, kind: str) -> None:
    counts, name = result.counts, item.whole.name
    counts["true", name] += 1
    counts["touching",] += touches
    counts["outcome", kind] += 1
    counts["touching outcome", kind] += touches
    if partner is not None:
        counts["matched",] += 1
        counts["touching matched",] += touches
        counts["matched as", name] += partner.whole.name == name
        result.pairs.append((item, partner, touches))
        result.add_error("area", partner.whole.area / item.whole.area - 1, touches)
        if item.part_area:
            result.add_error("part_area", partner.part_area / item.part_area - 1, touches)
