"""Whether a frame is like those that the model learnt from. Networks are often surest about what they never saw."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from pipeline.core.records import Prediction
from pipeline.support.errors import UserError


def light(frame: np.ndarray) -> np.ndarray:
    """Brightness and contrast. A network normalises these away, so its features may not show a dark or blank frame."""
    return np.array(cv2.meanStdDev(frame[::4, ::4])).mean(axis=(1, 2))


def warmth(frame: np.ndarray) -> float:
    """By how much red exceeds blue. It changes sign with the order of the channels."""
    red, _, blue, _ = cv2.mean(frame[::4, ::4])
    return red - blue


def features(prediction: Prediction) -> np.ndarray:
    return prediction.embedding if prediction.texture is None else prediction.texture


@dataclass(frozen=True)
class Familiarity:
    known: np.ndarray  # (N, D) features of training frames, in units of `reach`
    reach: np.ndarray  # (D,) scaled so that a frame further than 1 from every known one is unfamiliar

    def strangeness(self, features: np.ndarray) -> float:
        """Above 1 for a frame that is unfamiliar."""
        return float(np.sqrt(np.square(self.known - features / self.reach).sum(axis=1).min()))

    def save(self, file: Path) -> None:
        np.save(file, np.vstack([self.reach, self.known]))

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            table = np.load(file, allow_pickle=False)
        except ValueError as error:
            raise UserError(f"{file} is not a table of numbers. Copy the folder again.") from error
        return cls(table[1:], table[0])
