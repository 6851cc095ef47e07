"""The one prediction path: evaluation, pre-labels and `predict` all run this."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from pipeline.captures.decode import read_image, resize
from pipeline.errors import UserError
from pipeline.files import file_digest
from pipeline.geometry import fitted
from pipeline.inference import frames, shapes
from pipeline.inference.card import NETWORK, Card
from pipeline.inference.runtime import Network
from pipeline.records import Label, Prediction, Size

HEAT_SIDE = 14


class Predictor:
    def __init__(self, folder: Path | str, many: bool = False) -> None:
        """`folder` is models/STUDY, or a copy of it. Set `many` if several threads will predict at once."""
        self.card = Card.load(Path(folder))
        file = Path(folder) / NETWORK
        if file_digest(file) != self.card.network:
            raise UserError(f"{file} is not the network that model.json describes. Copy the whole folder again.")
        self._network = Network(file, many)

    def predict(self, image: np.ndarray, size: Size | None = None) -> Prediction:
        """`image` is (H, W, 3) uint8 RGB. Regions come at its size, or at `size` if it is a reduced copy."""
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
            raise UserError(f"A frame must be (height, width, 3) uint8 RGB, not {image.shape} {image.dtype}.")
        size = size or (image.shape[1], image.shape[0])
        return READINGS[self.card.task](self.card, self._network, resize(image, fitted(size, self.card.size)), size)

    def predict_file(self, file: Path) -> Prediction:
        return self.predict(*read_image(file, self.card.size))


def _segment(card: Card, network: Network, frame: np.ndarray, size: Size) -> Prediction:
    outputs = network(frames.padded(frame))
    logits = outputs["logits"][:, : frame.shape[0], : frame.shape[1]]
    regions = (shapes.object_regions if card.has_objects else shapes.class_regions)(logits, card, size)
    doubt = shapes.doubt(logits[: len(card.classes) + 1])
    return Prediction(Label(size, tuple(regions)), round(doubt, 5), _unit(outputs["embedding"]))


def _classify(card: Card, network: Network, frame: np.ndarray, size: Size) -> Prediction:
    square = frames.squared(frame)
    outputs = network(square)
    logits = outputs["logits"].astype(float) / card.temperature
    shares = np.exp(logits - logits.max())
    shares /= shares.sum()
    best = int(shares.argmax())
    top, _, left, _ = frames.square_margins(frame.shape)
    heat = cv2.resize(outputs["heat"][best] - outputs["heat"].mean(axis=0), square.shape[:2])
    heat = resize(heat[top : top + frame.shape[0], left : left + frame.shape[1]], fitted(size, HEAT_SIDE))
    heat = np.maximum(heat - np.median(heat), 0)
    return Prediction(
        Label(size, choice=card.classes[best]),
        doubt=float(1 - shares[best]),
        embedding=_unit(outputs["embedding"]),
        probabilities=dict(zip(card.classes, shares.tolist(), strict=True)),
        heat=(255 * heat / max(heat.max(), 1e-9)).astype(np.uint8),
        decision="reject" if card.classes[best] in card.reject else "pass",
    )


def _unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9), np.float32)


READINGS: dict[str, Callable[[Card, Network, np.ndarray, Size], Prediction]] = {
    "instances": _segment,
    "semantic": _segment,
    "classification": _classify,
}
