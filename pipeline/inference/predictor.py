"""The one prediction path: evaluation, pre-labels, `predict` and `watch` all run this."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.captures.decode import read_image, resize
from pipeline.errors import UserError
from pipeline.files import file_digest
from pipeline.geometry import fitted
from pipeline.inference.card import FAMILIAR, NETWORK, Card
from pipeline.inference.familiarity import Familiarity, light
from pipeline.inference.measures import Scale, measure, own_scale
from pipeline.inference.readings import READINGS, open_engine
from pipeline.records import Prediction, Size


class Predictor:
    def __init__(self, folder: Path | str, scale: Scale | None = None, many: bool = False) -> None:
        """`folder` is models/STUDY, or a copy of it. Set `many` if several threads will predict at once."""
        folder = Path(folder)
        self.card = Card.load(folder)
        self.scale = scale or own_scale(self.card)
        for name in (FAMILIAR,) if self.card.handling.settings else (NETWORK, FAMILIAR):
            if not (folder / name).is_file() or file_digest(folder / name) != self.card.files.get(name):
                raise UserError(f"{folder / name} is not the file that model.json describes. Copy the folder again.")
        self._engine = open_engine(self.card, folder, many)
        self._familiarity = Familiarity.load(folder / FAMILIAR)

    def predict(self, image: np.ndarray, size: Size | None = None) -> Prediction:
        """`image` is (H, W, 3) uint8 RGB. Regions come at its size, or at `size` if it is a reduced copy."""
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
            raise UserError(f"A frame must be (height, width, 3) uint8 RGB, not {image.shape} {image.dtype}.")
        size = size or (image.shape[1], image.shape[0])
        frame = resize(image, fitted(size, self.card.size))
        found = READINGS[self.card.task](self.card, self._engine, frame, size)
        is_lit = bool((light(frame) >= self.card.least_light).all())
        familiar = is_lit and self._familiarity.strangeness(found.embedding) <= 1
        decision = found.decision if familiar or found.decision is None else "review"
        embedding = found.embedding / max(float(np.linalg.norm(found.embedding)), 1e-9)
        return replace(found, embedding=embedding, familiar=familiar, decision=decision)

    def predict_file(self, file: Path) -> Prediction:
        return self.predict(*read_image(file, self.card.size))

    def describe(self, prediction: Prediction, mm_per_px: float | None = None) -> dict[str, Any]:
        """The prediction in plain values. `mm_per_px` is this very frame's scale, if it has one of its own."""
        answer: dict[str, Any] = {"familiar": prediction.familiar}
        if choice := prediction.label.choice:
            confidence = round(prediction.probabilities[choice], 4)
            return answer | {"label": choice, "confidence": confidence, "decision": prediction.decision}
        mm_per_px = mm_per_px or (self.scale.at(prediction.label.size) if self.scale else None)
        return answer | {"mm_per_px": mm_per_px, "objects": measure(prediction, self.card, mm_per_px)}

    def answer(self, image: np.ndarray) -> dict[str, Any]:
        return self.describe(self.predict(image))
