"""What a machine needs to know about each object: where it is, how large, and its dose."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Prediction, Region, Size
from pipeline.data.labels.objects import Instance, objects_of, touching
from pipeline.inference.card import Card
from pipeline.inference.separation import blobs
from pipeline.support.errors import UserError

PIXEL_COLUMNS = ["x_px", "y_px", "area_px", "part_area_px", "aim_x_px", "aim_y_px"]
COLUMNS = [
    *("object", "class", "confidence", "doubt", "touches", "off_frame"),
    *PIXEL_COLUMNS,
    *(column.replace("_px", "_mm2" if "area" in column else "_mm") for column in PIXEL_COLUMNS),
    *("dose_ml", "no_dose", "outline_px"),
]
DOUBTFUL, OFF_FRAME = "the model is doubtful of it", "it runs off the frame"
SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16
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


def measure(prediction: Prediction, card: Card, mm_per_px: float | None) -> list[dict[str, Any]]:
    """A row of `COLUMNS` for each object. What does not apply, or is not known, is None."""
    items = objects_of(prediction.label, card)
    rows = []
    for number, (item, touches) in enumerate(zip(items, touching([item.whole for item in items]), strict=True), 1):
        whole, has_part = item.whole, item.whole.name in card.parts.values()
        moments = cv2.moments(whole.mask.view(np.uint8), binaryImage=True)
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + whole.box[:2] + 0.5
        target = geometry.union("", item.parts) if has_part else whole
        aim = _deepest_point(target) if target.area else (None, None)
        pixels = dict(
            zip(
                PIXEL_COLUMNS,
                [*centre.round(1).tolist(), whole.area, target.area if has_part else None, *aim],
                strict=True,
            )
        )
        row = {"object": number, "class": whole.name, "confidence": whole.score, "touches": touches}
        row["doubt"] = doubt(item, prediction, card)
        row |= {"off_frame": runs_off(whole, prediction.label.size), **pixels, **_in_millimetres(pixels, mm_per_px)}
        refusal = no_dose(item, prediction, card, mm_per_px) if card.line.dose else None
        dose = dose_ml(item, card, mm_per_px) if mm_per_px and not refusal else None
        rows.append(row | {"dose_ml": dose, "no_dose": refusal, "outline_px": _smooth_outline(whole)})
    return rows


def dose_ml(item: Instance, card: Card, mm_per_px: float) -> float | None:
    """From the part's area, or the object's own in a study without parts."""
    rule = card.line.dose
    if rule is None:
        return None
    area_mm2 = (item.part_area if card.parts else item.whole.area) * mm_per_px**2
    return round(min(max(rule.base_ml + rule.ml_per_mm2 * area_mm2, rule.min_ml), rule.max_ml), 4)


def doubt(item: Instance, prediction: Prediction, card: Card) -> str | None:
    """Why the object may not be there at all, if it may not. It is then neither counted nor dosed."""
    if not prediction.familiar:
        return "the frame is unlike the training data"
    return DOUBTFUL if (item.whole.score or 0) < card.line.min_confidence else None


def no_dose(item: Instance, prediction: Prediction, card: Card, mm_per_px: float | None) -> str | None:
    """Why the object must not be dosed, if it must not."""
    if reason := doubt(item, prediction, card):
        return reason
    if mm_per_px is None:
        return "there is no scale for this size of frame"
    if runs_off(item.whole, prediction.label.size):
        return OFF_FRAME
    if card.parts and not item.parts:
        return "no part was found in it"
    areas = sorted(np.count_nonzero(own) for part in item.parts for _, own in blobs(part.mask))
    return DOUBTFUL if areas[1:] and areas[-2] > SECOND_PART_SHARE * areas[-1] else None


def runs_off(region: Region, size: Size) -> bool:
    x, y, width, height = region.box
    margin = max(size) // 500  # a network's outline may stop just short of the edge
    return min(x, y, size[0] - x - width, size[1] - y - height) <= margin


def _in_millimetres(pixels: dict[str, Any], mm_per_px: float | None) -> dict[str, float | None]:
    converted = {}
    for column, value in pixels.items():
        unit, power = ("_mm2", 2) if "area" in column else ("_mm", 1)
        converted[column.replace("_px", unit)] = (
            None if value is None or not mm_per_px else round(value * mm_per_px**power, 3)
        )
    return converted


def _deepest_point(region: Region) -> tuple[float, float]:
    """Inside, also where a curved cavity's centre is not."""
    bordered = cv2.copyMakeBorder(region.mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depth = cv2.distanceTransform(bordered, cv2.DIST_L2, 3)
    x, y = cv2.minMaxLoc(depth)[3]
    return region.box[0] + x - 0.5, region.box[1] + y - 0.5


def _smooth_outline(region: Region) -> str:
    """The points x y x y round the largest piece, without the pixels' steps."""
    edge = max(geometry.edges(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE), key=len)[::2]
    wrapped = edge.take(np.arange(-2, len(edge) + 2), axis=0, mode="wrap").astype(np.float32)
    smooth = cv2.filter2D(wrapped, -1, SMOOTHING[:, None])[2:-2]
    return " ".join(f"{value:.1f}" for value in cv2.approxPolyDP(smooth, 0.3, True).ravel().tolist())
