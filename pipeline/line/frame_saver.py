"""Keeps frames from the line as a batch for `packhouse add`: the doubtful ones, and a random few."""

from pathlib import Path

import numpy as np

from pipeline.data.captures.decode import encode
from pipeline.data.captures.sheet import SHEET_NAME
from pipeline.support.files import digest, write_whole
from pipeline.support.tables import write_table

RANDOM_SHARE = 0.01
ROOM = {"doubtful": 0.8, "random": 0.2}  # of the limit, so that a bad hour cannot crowd out the random ones


class FrameSaver:
    def __init__(self, folder: Path, limit: int, rng: np.random.Generator) -> None:
        self._folder, self._limit, self._rng = folder, limit, rng

    def wants(self, doubtful: bool) -> bool:
        return doubtful or self._rng.random() < RANDOM_SHARE

    def keep(self, pixels: np.ndarray, doubtful: bool) -> None:
        """If there is room."""
        why = "doubtful" if doubtful else "random"
        names = [file.name for file in self._folder.glob("*.jpg")]  # people empty the folder as we run
        if len(names) >= self._limit or sum(name.startswith(why) for name in names) >= ROOM[why] * self._limit:
            return
        photo = encode(pixels, ".jpg")
        name = f"{why}-{digest(photo)}.jpg"
        # Frames chosen for being hard would make `test` unlike the line. The pin is written before its photo.
        kinds = {kept: kept.partition("-")[0] for kept in sorted([*names, name])}
        rows = [
            {"path": kept, "kept": kind, "split": "train" if kind == "doubtful" else ""} for kept, kind in kinds.items()
        ]
        write_table(self._folder / SHEET_NAME, ["path", "split", "kept"], rows)
        write_whole(self._folder / name, photo)
