"""Small pictures of failures, for the page."""

import base64
from pathlib import Path

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Label, Prediction, Region
from pipeline.data.captures.decode import encode, read_image, read_resized, resize
from pipeline.inference.overlays import draw_outline

SIDE = 260
TRUTH, PREDICTED = (0, 230, 118), (255, 64, 200)


def failure_picture(file: Path, truth: Label | None, prediction: Prediction | None, focus: Region | None = None) -> str:
    """A data address: the capture, or the part of it around `focus`, with both sets of outlines."""
    if focus is None:
        picture = read_resized(file, SIDE).copy()
        corner, scale = np.zeros(2), SIDE / max(truth.size) if truth else 1
    else:
        picture, corner, scale = _around(read_image(file)[0], focus)
    for label, colour, width in ((truth, TRUTH, 2), (prediction and prediction.label, PREDICTED, 1)):
        for region in label.regions if label else ():
            draw_outline(picture, region, colour, width, scale, corner)
    if prediction is not None and prediction.heat is not None:
        picture = np.hstack([picture, _heated(picture, prediction.heat)])
    return "data:image/jpeg;base64," + base64.b64encode(encode(picture, ".jpg", quality=82)).decode()


def _around(pixels: np.ndarray, focus: Region) -> tuple[np.ndarray, np.ndarray, float]:
    frame, box = np.array(pixels.shape[1::-1]), np.array(focus.box)
    extent = np.minimum(max(2.2 * box[2:].max(), frame.max() / 8), frame).astype(int).clip(1)
    x, y = corner = np.clip(box[:2] + box[2:] // 2 - extent // 2, 0, frame - extent)
    crop = pixels[y : y + extent[1], x : x + extent[0]]
    return resize(crop, geometry.fitted((extent[0], extent[1]), SIDE)).copy(), corner, SIDE / extent.max()


def _heated(picture: np.ndarray, heat: np.ndarray) -> np.ndarray:
    large = cv2.resize(heat, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    colours = cv2.cvtColor(cv2.applyColorMap(large, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    return cv2.addWeighted(picture, 0.45, colours, 0.55, 0)
