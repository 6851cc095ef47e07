"""For each task, how a frame at the working size goes through the network and comes out as a prediction."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from pipeline.core.geometry import fitted
from pipeline.core.records import Label, Prediction, Size
from pipeline.data.captures.decode import resize
from pipeline.inference import frames, grabcut, shapes
from pipeline.inference.card import NETWORK, Card
from pipeline.inference.classical import Classical
from pipeline.inference.logits import Logits
from pipeline.inference.runtime import Network

HEAT_SIDE = 14
type Engine = Callable[[np.ndarray], dict[str, np.ndarray]]


def open_engine(card: Card, folder: Path, many: bool) -> Engine:
    if card.processing.settings is not None:
        return Classical(card.processing.model, card.processing.settings, len(card.classes))
    return Network(folder / NETWORK, card.precision, many)


def read_logits(card: Card, engine: Engine, frame: np.ndarray) -> tuple[Logits, np.ndarray]:
    """With the frame's embedding."""
    image = frame if isinstance(engine, Classical) else frames.padded(frame, card.processing.letterbox)
    outputs, count = engine(image), len(card.classes) + 1
    maps = outputs["logits"]
    core = maps[count] if len(maps) > count else None
    logits = Logits(maps[:count], core, (frame.shape[1], frame.shape[0]), len(image) // maps.shape[1])
    return grabcut.refined(frame, logits) if card.processing.grabcut else logits, outputs["embedding"]


def _segment(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    logits, embedding = read_logits(card, engine, frame)
    if card.has_objects:
        regions = shapes.object_regions(logits, card, card.outlines, size)
    else:
        regions = shapes.class_regions(logits, card, size)
    return Prediction(Label(size, tuple(regions)), round(logits.doubt(), 5), embedding)


def _classify(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    outputs = engine(frames.squared(frame, card.processing.roi))
    logits = outputs["logits"].astype(float) / card.temperature
    shares = np.exp(logits - logits.max())
    probabilities = dict(zip(card.classes, (shares / shares.sum()).tolist(), strict=True))
    best = int(shares.argmax())
    has_heat = "heat" in outputs and not card.processing.roi
    return Prediction(
        Label(size, choice=card.classes[best]),
        doubt=1 - probabilities[card.classes[best]],
        embedding=outputs["embedding"],
        texture=outputs.get("texture"),
        probabilities=probabilities,
        heat=_heat(outputs["heat"], best, frame.shape, size) if has_heat else None,
        decision=card.thresholds.decide(card.risk(probabilities)) if card.line.reject else "review",
    )


def _heat(maps: np.ndarray, best: int, shape: tuple[int, ...], size: Size) -> np.ndarray:
    top, bottom, left, _ = frames.square_margins(shape)
    heat = cv2.resize(maps[best] - maps.mean(axis=0), (top + shape[0] + bottom,) * 2)
    heat = resize(heat[top : top + shape[0], left : left + shape[1]], fitted(size, HEAT_SIDE))
    heat = np.maximum(heat - np.median(heat), 0)
    return np.asarray(255 * heat / max(heat.max(), 1e-9), np.uint8)


READINGS: dict[str, Callable[[Card, Engine, np.ndarray, Size], Prediction]] = {
    "instances": _segment,
    "semantic": _segment,
    "classification": _classify,
}
