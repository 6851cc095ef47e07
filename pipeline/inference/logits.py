"""A segmenter's answer. It may be coarser than the frame, and only the maps that are read get enlarged."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from pipeline.core.records import Size


@dataclass(frozen=True)
class Logits:
    classes: np.ndarray  # (classes + 1, h, w) float32, background first. It may cover padding beyond the frame
    core: np.ndarray | None  # (h, w), from a network that learnt the cores of objects
    frame: Size
    stride: int = 1

    def margin(self, *chosen: int) -> np.ndarray:
        """At the frame's size: how far the best chosen class is ahead of the best other one."""
        return self.enlarged(self._coarse_margin(chosen))

    def foreground(self) -> np.ndarray:
        return self.margin(*range(1, len(self.classes)))

    def enlarged(self, coarse: np.ndarray) -> np.ndarray:
        fine = coarse if self.stride == 1 else cv2.resize(coarse, None, fx=self.stride, fy=self.stride)
        return fine[: self.frame[1], : self.frame[0]]

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(classes + 1, N), for pixels of the frame."""
        return np.asarray(self.classes[:, rows // self.stride, columns // self.stride])

    def doubt(self) -> float:
        """The share of the predicted area that the model would expect to be wrong."""
        margin = self._coarse_margin(tuple(range(1, len(self.classes))))
        shares = sigmoid(margin[: self.frame[1] // self.stride + 1 : 2, : self.frame[0] // self.stride + 1 : 2])
        return round(float(np.minimum(shares, 1 - shares).sum() / (shares.sum() + 1)), 5)

    def _coarse_margin(self, chosen: tuple[int, ...]) -> np.ndarray:
        others = [own for number, own in enumerate(self.classes) if number not in chosen]
        return np.asarray(reduce(np.maximum, [self.classes[number] for number in chosen]) - reduce(np.maximum, others))


def sigmoid(values: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))
