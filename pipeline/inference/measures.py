"""What a machine needs to know about each object: where it is, how large, and its dose."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Prediction, Region, Size
from pipeline.data.labels.objects import Instance, objects_of, touching
from pipeline.inference.card import Card
from pipeline.inference.object_verdicts import decision_of, is_unsure
from pipeline.inference.separation import blobs
from pipeline.inference.sizes import band_of, length_and_breadth, runs_off, smooth_outline
from pipeline.support.errors import UserError

POINTS = ["x_px", "y_px", "area_px", "part_area_px", "aim_x_px", "aim_y_px"]
BOX, EXTENT = ["left_px", "top_px", "width_px", "height_px"], ["length_px", "breadth_px"]
IN_MILLIMETRES = {name: name.replace("_px", "_mm2" if "area" in name else "_mm") for name in POINTS + EXTENT}
COLUMNS = [
    *("object", "class", "confidence", "doubt", "risk", "decision", "touches", "off_frame"),
    *(*BOX, *POINTS, *EXTENT, *IN_MILLIMETRES.values()),
    *("band", "dose_ml", "no_dose", "outline_px"),
]
DOUBTFUL, OFF_FRAME = "the model is doubtful of it", "it runs off the frame"
SECOND_PART_SHARE = 0.25  # an object with two parts of like size is probably two objects


@dataclass(frozen=True)
class Scale:
    """It holds for one camera set-up, and so for one size of frame."""

    mm_per_px: float
    frame: Size

    def __post_init__(self) -> None:
        if not 0 < self.mm_per_px < float("inf"):
            raise UserError(f"A scale should be a number of millimetres above 0, not {self.mm_per_px}.")

    def at(self, size: Size) -> float | None:
        return self.mm_per_px if sorted(size) == sorted(self.frame) else None


def own_scale(card: Card) -> Scale | None:
    return Scale(card.line.mm_per_px, card.scaled_frame) if card.line.mm_per_px and card.scaled_frame else None


def share_columns(card: Card) -> dict[str, str]:
    return {f"{name}_share": name for name in card.parts}


def measure(prediction: Prediction, card: Card, mm_per_px: float | None) -> list[dict[str, Any]]:
    """A row for each object. What does not apply, or is not known, is None."""
    items = objects_of(prediction.label, card)
    rows = []
    for number, (item, touches) in enumerate(zip(items, touching([item.whole for item in items]), strict=True), 1):
        whole = item.whole
        row = {"object": number, "class": whole.name, "confidence": whole.score, "touches": touches}
        row |= {"doubt": doubt(item, prediction, card), **sizes_of(item, card, prediction.label.size, mm_per_px)}
        row |= {
            column: round(item.share(name), 5) if card.parts[name] == whole.name else None
            for column, name in share_columns(card).items()
        }
        refusal = no_dose(item, prediction, card, mm_per_px) if card.line.dose else None
        dose = dose_ml(item, card, mm_per_px) if mm_per_px and not refusal else None
        verdict = {"risk": whole.risk, "decision": decision_of(item, prediction)}
        rows.append(row | {"dose_ml": dose, "no_dose": refusal} | verdict)
    return rows


def sizes_of(item: Instance, card: Card, frame: Size, mm_per_px: float | None) -> dict[str, Any]:
    """An object that runs off the frame has no band."""
    row = _of_box(item.whole) if card.only_boxes else _of_outline(item, card)
    row |= zip(BOX, item.whole.box, strict=True)
    for pixels, column in IN_MILLIMETRES.items():
        value, power = row[pixels], 2 if "area" in column else 1
        row[column] = None if value is None or not mm_per_px else round(value * mm_per_px**power, 3)
    off_frame, size = runs_off(item.whole, frame), row[card.line.band_by]
    has_band = card.line.bands and size is not None and not off_frame
    return row | {"off_frame": off_frame, "band": band_of(size, card.line) if has_band else None}


def dose_ml(item: Instance, card: Card, mm_per_px: float) -> float | None:
    """From the part's area, or the object's own where it has no part to dose."""
    rule = card.line.dose
    if rule is None:
        return None
    area_mm2 = _target(item, card).area * mm_per_px**2
    return round(min(max(rule.base_ml + rule.ml_per_mm2 * area_mm2, rule.min_ml), rule.max_ml), 4)


def doubt(item: Instance, prediction: Prediction, card: Card) -> str | None:
    """Why the object may not be there at all, if it may not. It is then neither counted nor dosed."""
    if not prediction.familiar:
        return "the frame is unlike the training data"
    if item.is_stray_part:
        return f"only its {item.parts[0].name} was found"
    return DOUBTFUL if is_unsure(item.whole, card) else None


def no_dose(item: Instance, prediction: Prediction, card: Card, mm_per_px: float | None) -> str | None:
    """Why the object must not be dosed, if it must not."""
    if reason := doubt(item, prediction, card):
        return reason
    if mm_per_px is None:
        return "there is no scale for this size of frame"
    if runs_off(item.whole, prediction.label.size):
        return OFF_FRAME
    target = _target(item, card)
    if not target.area:
        return "no part was found in it"
    areas = sorted(np.count_nonzero(own) for _, own in blobs(target.mask)) if target is not item.whole else []
    return DOUBTFUL if areas[1:] and areas[-2] > SECOND_PART_SHARE * areas[-1] else None


def _target(item: Instance, card: Card) -> Region:
    """What a dose is for and is aimed at. A defect is not, nor is a stem."""
    names = card.parts.keys() - {*card.line.reject, *card.line.harmless}
    return geometry.union("", [part for part in item.parts if part.name in names]) if names else item.whole


def _of_box(region: Region) -> dict[str, Any]:
    """A box tells no area."""
    left, top, width, height = region.box
    x, y = left + width / 2, top + height / 2
    values = [x, y, None, None, x, y, max(width, height), min(width, height), None]
    return dict(zip([*POINTS, *EXTENT, "outline_px"], values, strict=True))


def _of_outline(item: Instance, card: Card) -> dict[str, Any]:
    whole, has_part = item.whole, item.whole.name in card.parts.values()
    moments = cv2.moments(whole.mask.view(np.uint8), binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + whole.box[:2] + 0.5
    target = _target(item, card) if has_part else whole
    aim = _deepest_point(target) if target.area else (None, None)
    outline = smooth_outline(whole)
    body = _without_stalks(item, card)
    extent = length_and_breadth(outline if body is whole else smooth_outline(body))
    values = [*centre.round(1).tolist(), whole.area, item.part_area if has_part else None, *aim]
    values += [*(round(side, 1) for side in extent), " ".join(f"{value:.1f}" for value in outline.ravel().tolist())]
    return dict(zip([*POINTS, *EXTENT, "outline_px"], values, strict=True))


def _without_stalks(item: Instance, card: Card) -> Region:
    stalks, whole = geometry.union("", [part for part in item.parts if part.name in card.line.harmless]), item.whole
    if not 0 < stalks.area < whole.area / 2:
        return whole
    return Region.of("", whole.mask & ~geometry.within(stalks, whole.box), *whole.box[:2])


def _deepest_point(region: Region) -> tuple[float, float]:
    """Inside, also where a curved cavity's centre is not."""
    bordered = cv2.copyMakeBorder(region.mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform(bordered, cv2.DIST_L2, 3)
    x, y = cv2.minMaxLoc(depth)[3]
    return region.box[0] + x - 0.5, region.box[1] + y - 0.5
