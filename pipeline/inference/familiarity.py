"""Whether a frame is like those that the model learnt from. Networks are often surest about what they never saw."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from pipeline.errors import UserError

USUAL_QUANTILE = 0.95
MARGIN = 1.5
LEAST_LIGHT_SHARE = 0.5  # of the dimmest and of the flattest training frame


def light(frame: np.ndarray) -> np.ndarray:
    """Brightness and contrast. A network normalises these away, so its features may not show a dark or blank frame."""
    return np.array(cv2.meanStdDev(frame[::4, ::4])).mean(axis=(1, 2))


def least_light(frames: Iterable[np.ndarray]) -> list[float]:
    return list((LEAST_LIGHT_SHARE * np.min([light(frame) for frame in frames], axis=0)).round(2).tolist())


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
        among_known = np.sort(cdist(train / spread, train / spread), axis=1)[:, 1]
        usual = [np.quantile(d, USUAL_QUANTILE) for d in (among_known, cdist(val / spread, train / spread).min(axis=1))]
        reach = spread * MARGIN * max(*usual, 1e-6)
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
