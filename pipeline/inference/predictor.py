"""The one prediction path: evaluation, pre-labels, `predict` and `watch` all run this."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from pipeline.core.geometry import fitted
from pipeline.core.records import Prediction, Size
from pipeline.data.captures.decode import pixels_of, read_image, resize
from pipeline.inference.card import FAMILIAR, NETWORK, Card
from pipeline.inference.currency import check_model_is_current, check_params_are_in_force
from pipeline.inference.engine import open_engine
from pipeline.inference.familiarity import Familiarity, features, light, warmth
from pipeline.inference.measures import Scale, own_scale
from pipeline.support.errors import UserError
from pipeline.support.files import file_digest
from pipeline.tasks.registry import task_of

type Photo = Path | str | Image.Image | np.ndarray
type Channels = Literal["rgb", "bgr"]
CLEARLY_NEARER = 0.8


class Predictor:
    def __init__(self, folder: Path | str, scale: Scale | None = None, many: bool = False, check: bool = True) -> None:
        """`folder` is models/STUDY, or a copy of it. Set `many` if several threads will predict at once.

        In a workspace, a model that is behind dvc.lock or params.yaml is refused, unless `check` is off.
        """
        folder = Path(folder)
        self.card = Card.load(folder)
        if check:
            check_model_is_current(folder)
            check_params_are_in_force(folder, self.card)
        self.scale = scale or own_scale(self.card)
        for name in (FAMILIAR,) if self.card.processing.settings else (NETWORK, FAMILIAR):
            if not (folder / name).is_file() or file_digest(folder / name) != self.card.files.get(name):
                raise UserError(f"{folder / name} is not the file that model.json describes. Copy the folder again.")
        self._engine = open_engine(self.card, folder, many)
        self._familiarity = Familiarity.load(folder / FAMILIAR)

    def predict(self, photo: Photo, size: Size | None = None, *, channels: Channels | None = None) -> Prediction:
        """An array is (H, W, 3) uint8, in the order of `channels`; it may be a reduced copy of a frame of `size`."""
        if isinstance(photo, Image.Image):
            photo, channels = pixels_of(photo), "rgb"
        elif isinstance(photo, Path | str):
            (photo, size), channels = read_image(Path(photo), self.card.size), "rgb"
        if not isinstance(photo, np.ndarray) or photo.shape[2:] != (3,) or photo.dtype != np.uint8 or not photo.size:
            given = f"{photo.shape} {photo.dtype}" if isinstance(photo, np.ndarray) else repr(photo)[:40]
            raise UserError(f"A frame must be a path, a Pillow image or (height, width, 3) uint8, not {given}.")
        if channels not in ("rgb", "bgr", None):
            raise UserError(f'channels should be "rgb" or "bgr", not {channels!r}.')
        size = size or (photo.shape[1], photo.shape[0])
        frame = resize(photo, fitted(size, self.card.size))
        if channels is None:
            return self._predict_if_rgb(frame, size)
        return self._predict(_swapped(frame) if channels == "bgr" else frame, size)[0]

    @property
    def decoder(self) -> Any:
        return task_of(self.card).decoder

    def describe(self, prediction: Prediction, mm_per_px: float | None = None) -> dict[str, Any]:
        """The prediction in plain values. `mm_per_px` is this very frame's scale, if it has one of its own."""
        mm_per_px = mm_per_px or (self.scale.at(prediction.label.size) if self.scale else None)
        about = {"model": self.card.id, "familiar": prediction.familiar}
        return about | dict(self.decoder.describe(prediction, self.card, mm_per_px))

    def answer(self, photo: Photo, *, channels: Channels | None = None) -> dict[str, Any]:
        return self.describe(self.predict(photo, channels=channels))

    def _predict(self, frame: np.ndarray, size: Size) -> tuple[Prediction, float]:
        """With the frame's strangeness."""
        found = self.decoder.decode(self.card, self._engine, frame, size)
        strangeness = self._familiarity.strangeness(features(found))
        familiar = strangeness <= 1 and bool((light(frame) >= self.card.least_light).all())
        decision = found.decision if familiar or found.decision is None else "review"
        embedding = found.embedding / max(float(np.linalg.norm(found.embedding)), 1e-9)
        return replace(found, embedding=embedding, familiar=familiar, decision=decision), strangeness

    def _predict_if_rgb(self, frame: np.ndarray, size: Size) -> Prediction:
        """An array does not say its order, and OpenCV's is BGR. It is taken as RGB only where that is safe."""
        found, strangeness = self._predict(frame, size)
        if found.familiar and warmth(frame) * self.card.warmth >= max(self.card.warmth**2 / 2, 1):
            return found
        other, as_bgr = self._predict(_swapped(frame), size)
        gists = [
            (p.familiar, p.decision, p.label.choice, sorted(r.name for r in p.label.regions)) for p in (found, other)
        ]
        is_rgb = found.familiar and strangeness < CLEARLY_NEARER * as_bgr
        may_be_bgr = as_bgr < CLEARLY_NEARER * strangeness or (gists[0] != gists[1] and not is_rgb)
        if other.familiar and may_be_bgr:
            raise UserError(
                "This array may be in OpenCV's order, which changes the answer. Say which it is: "
                'channels="bgr" for what cv2 gives, or channels="rgb".'
            )
        return found


def _swapped(frame: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(frame[..., ::-1])
