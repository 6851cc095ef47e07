"""For each task, how a frame at the working size goes through the network and comes out as a prediction."""

from collections.abc import Callable

import cv2
import numpy as np

from pipeline.captures.decode import resize
from pipeline.geometry import fitted
from pipeline.inference import frames, shapes
from pipeline.inference.card import Card
from pipeline.inference.runtime import Network
from pipeline.records import Label, Prediction, Size

HEAT_SIDE = 14


def _segment(card: Card, network: Network, frame: np.ndarray, size: Size) -> Prediction:
    outputs = network(frames.padded(frame))
    logits = outputs["logits"][:, : frame.shape[0], : frame.shape[1]]
    regions = (shapes.object_regions if card.has_objects else shapes.class_regions)(logits, card, size)
    doubt = shapes.doubt(logits[: len(card.classes) + 1])
    return Prediction(Label(size, tuple(regions)), round(doubt, 5), outputs["embedding"])


def _classify(card: Card, network: Network, frame: np.ndarray, size: Size) -> Prediction:
    square = frames.squared(frame)
    outputs = network(square)
    logits = outputs["logits"].astype(float) / card.temperature
    shares = np.exp(logits - logits.max())
    probabilities = dict(zip(card.classes, (shares / shares.sum()).tolist(), strict=True))
    best = int(shares.argmax())
    top, _, left, _ = frames.square_margins(frame.shape)
    heat = cv2.resize(outputs["heat"][best] - outputs["heat"].mean(axis=0), square.shape[:2])
    heat = resize(heat[top : top + frame.shape[0], left : left + frame.shape[1]], fitted(size, HEAT_SIDE))
    heat = np.maximum(heat - np.median(heat), 0)
    return Prediction(
        Label(size, choice=card.classes[best]),
        doubt=1 - probabilities[card.classes[best]],
        embedding=outputs["embedding"],
        probabilities=probabilities,
        heat=(255 * heat / max(heat.max(), 1e-9)).astype(np.uint8),
        decision=card.thresholds.decide(card.risk(probabilities)),
    )


READINGS: dict[str, Callable[[Card, Network, np.ndarray, Size], Prediction]] = {
    "instances": _segment,
    "semantic": _segment,
    "classification": _classify,
}
