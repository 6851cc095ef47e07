"""Decoded training frames, kept in memory until there is no more room."""

from collections.abc import Callable, Iterable

import numpy as np

from pipeline.data.training_set import Example

MOST_BYTES = 1 << 30


class KeptFrames[Frame: Iterable[np.ndarray]]:
    def __init__(self, read: Callable[[Example], Frame]) -> None:
        self._read, self._bytes = read, 0
        self._kept: dict[Example, Frame] = {}

    def __call__(self, example: Example) -> Frame:
        if example in self._kept:
            return self._kept[example]
        frame = self._read(example)
        if self._bytes < MOST_BYTES:
            self._kept[example] = frame
            self._bytes += sum(array.nbytes for array in frame)
        return frame
