"""Predictions as pictures: drawn over the photo, or cut out of it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pipeline.core.records import Prediction, Region
from pipeline.core.study import Schema
from pipeline.data.labels.objects import objects_of
from pipeline.inference.object_verdicts import decision_of

# Hues that produce, trays and leaves seldom have.
COLOURS = ("#00b8ff", "#ff3dd8", "#ffd500", "#7c4dff", "#00e5b0", "#ff7a00", "#2962ff", "#c6ff00", "#ff1744")
LEAST_NAMED_PX = 24  # words would hide a smaller object, and its neighbours
# The systems' own fonts that have Chinese characters.
FONTS = (
    "msyh.ttc",
    "simhei.ttf",
    "PingFang.ttc",
    "Hiragino Sans GB.ttc",
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
)


def overlay(pixels: np.ndarray, prediction: Prediction, schema: Schema) -> np.ndarray:
    """`pixels` is the capture, at any size."""
    scale, side = pixels.shape[1] / prediction.label.size[0], max(pixels.shape)
    drawn = pixels.copy()
    for region in prediction.label.regions:
        colour = COLOURS[schema.classes.index(region.name) % len(COLOURS)]
        draw_outline(drawn, region, tuple(bytes.fromhex(colour[1:])), max(1, side // 500), scale)
    words = [((4.0, 4.0), "lt", f"{prediction.label.choice}: {prediction.decision}")] if prediction.label.choice else []
    for number, item in enumerate(objects_of(prediction.label, schema) if schema.has_objects else (), 1):
        x, y, width, height = item.whole.box  # on the object: beside it, the words could lie on its neighbour
        middle, decision = ((x + width / 2) * scale, (y + height / 2) * scale), decision_of(item, prediction)
        if max(width, height) * scale >= LEAST_NAMED_PX:
            words.append((middle, "md" if decision else "mm", f"{number} {item.whole.name}"))
            words += [(middle, "ma", decision)] if decision else []
    picture = Image.fromarray(drawn)
    for place, anchor, text in words:
        style: dict[str, Any] = {"anchor": anchor, "stroke_width": 2, "stroke_fill": "black"}
        ImageDraw.Draw(picture).text(place, " ".join(text.split()), "white", font(max(12, side // 60)), **style)
    return np.asarray(picture)


def draw_outline(
    picture: np.ndarray,
    region: Region,
    colour: tuple[int, ...],
    width: int,
    scale: float,
    corner: np.ndarray | float = 0,
) -> None:
    """`picture` shows the capture from `corner` on, enlarged by `scale`."""
    if region.area:
        contours = cv2.findContours(region.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        rings = [(((c[:, 0] + region.box[:2] + 0.5 - corner) * scale - 0.5) * 16).astype(np.int32) for c in contours]
        cv2.polylines(picture, rings, True, colour, width, cv2.LINE_AA, shift=4)


def cutouts(pixels: np.ndarray, prediction: Prediction, schema: Schema) -> Iterator[np.ndarray]:
    """Each object as RGBA on a transparent ground. `pixels` is the capture at full size."""
    for item in objects_of(prediction.label, schema):
        mask = item.whole.mask[..., None]
        yield np.dstack([pixels[item.whole.window] * mask, mask * np.uint8(255)])


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
