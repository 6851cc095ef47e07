"""Whether a frame is like those that the model learnt from. Networks are often surest about what they never saw."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from pipeline.core.records import Prediction
from pipeline.support.errors import UserError

USUAL_QUANTILE = 0.95
MARGIN = 1.5
LEAST_LIGHT_SHARE = 0.5  # of the dimmest and of the flattest training frame
BLANK_SHARES = np.array([0.25, 0.1])  # of the usual brightness and contrast
USUAL_LEAN = 0.95


def light(frame: np.ndarray) -> np.ndarray:
    """Brightness and contrast. A network normalises these away, so its features may not show a dark or blank frame."""
    return np.array(cv2.meanStdDev(frame[::4, ::4])).mean(axis=(1, 2))


def are_lit(lights: np.ndarray) -> np.ndarray:
    """Which of (N, 2) frames are not black or blank. One that slipped into training must not make such frames usual."""
    return np.asarray((lights >= BLANK_SHARES * np.median(lights, axis=0)).all(axis=1))


def least_light(lights: np.ndarray) -> list[float]:
    return list((LEAST_LIGHT_SHARE * lights[are_lit(lights)].min(axis=0)).round(2).tolist())


def warmth(frame: np.ndarray) -> float:
    """By how much red exceeds blue. It changes sign with the order of the channels."""
    red, _, blue, _ = cv2.mean(frame[::4, ::4])
    return red - blue


def usual_warmth(warmths: np.ndarray) -> float:
    usual = float(np.median(warmths))
    return round(usual, 2) if np.mean(warmths * usual > 0) >= USUAL_LEAN else 0


def features(prediction: Prediction) -> np.ndarray:
    return prediction.embedding if prediction.texture is None else prediction.texture


@dataclass(frozen=True)
class Familiarity:
    known: np.ndarray  # (N, D) features of training frames, in units of `reach`
    reach: np.ndarray  # (D,) scaled so that a frame further than 1 from every known one is unfamiliar

    @classmethod
    def fit(cls, train: np.ndarray, val: np.ndarray) -> Self:
        """From (N, D) features. How far a new frame usually lies shows in `val`, and in each frame's neighbour."""
        from scipy.spatial.distance import cdist

        spread = train.std(axis=0)
        spread = spread + 0.5 * spread.mean() + 1e-6
        among_known = np.sort(cdist(train / spread, train / spread), axis=1)[:, 1:2].ravel()
        distances = among_known, cdist(val / spread, train / spread).min(axis=1)
        reach = spread * MARGIN * max([1e-6, *(np.quantile(own, USUAL_QUANTILE) for own in distances if len(own))])
        return cls((train / reach).astype(np.float32), reach.astype(np.float32))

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
