"""The folder that `augment` writes and `train` reads: pixels and labels at the working size, and nothing else."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.core import storage
from pipeline.core.records import Size
from pipeline.core.study import Schema
from pipeline.data.captures.decode import read_ids, read_image

MANIFEST = "manifest.json"
BOXES = "corners"  # a row a box: left, top, right and bottom as shares of the frame, and the class from 0
SUFFIXES = {"images": ".jpg", "masks": ".png", "instances": ".png", BOXES: ".txt"}


@dataclass(frozen=True)
class Example:
    side: str
    capture: str  # the id, so that renaming a file retrains nothing
    turn: str
    choice: str | None = None
    area: int = 0  # labelled pixels

    def file(self, kind: str) -> str:
        return f"{self.side}/{kind}/{self.capture}-{self.turn}{SUFFIXES[kind]}"


@dataclass(frozen=True)
class TrainingSet:
    folder: Path
    schema: Schema
    size: int  # the long side of every image
    frame: Size  # the usual size of the captures that they came from
    examples: list[Example]

    def side(self, name: str) -> list[Example]:
        return [example for example in self.examples if example.side == name]

    def one_turn_each(self) -> list[Example]:
        """Each training capture once."""
        return list({example.capture: example for example in reversed(self.side("train"))}.values())

    def image(self, example: Example) -> np.ndarray:
        return read_image(self.folder / example.file("images"))[0]

    def ids(self, example: Example, kind: str) -> np.ndarray:
        return read_ids(self.folder / example.file(kind))

    def boxes(self, example: Example) -> np.ndarray:
        return np.array((self.folder / example.file(BOXES)).read_bytes().split(), np.float32).reshape(-1, 5)

    def save(self) -> None:
        examples = [vars(example) for example in self.examples]
        storage.TRAINING_SET.write(
            self.folder / MANIFEST,
            {"schema": self.schema.model_dump(), "size": self.size, "frame": self.frame, "examples": examples},
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        data = storage.TRAINING_SET.read(folder / MANIFEST)
        return cls(
            folder,
            Schema(**data["schema"]),
            data["size"],
            tuple(data["frame"]),
            [Example(**e) for e in data["examples"]],
        )
