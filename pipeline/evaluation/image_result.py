"""One prediction held against one label."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from pipeline.core.records import Capture, Region
from pipeline.data.labels.objects import Instance

type Key = tuple[str, ...]


@dataclass(frozen=True)
class Failure:
    kind: str
    detail: str
    region: Region | None = None  # where to look


@dataclass(frozen=True)
class TrueObject:
    region: Region
    part_area: int
    touches: bool
    outcome: str  # "found", or the kind of failure
    iou: float  # with the predicted object that fits it best


@dataclass(frozen=True)
class Ranked:
    """The boxes of one class in one photo."""

    true: int
    scores: np.ndarray  # (found,)
    hits: np.ndarray  # (IoUs, found) bool


@dataclass
class ImageResult:
    capture: Capture
    score: float = 1.0  # this capture's own, from 0 to 1, for sorting the worst first
    counts: Counter[Key] = field(default_factory=Counter)  # these add up over captures
    errors: dict[str, list[float]] = field(default_factory=dict)  # signed; relative unless the name has a unit
    failures: list[Failure] = field(default_factory=list)
    wrong_pixels: list[Region] = field(default_factory=list)
    objects: list[TrueObject] = field(default_factory=list)
    # True, found, and whether the true one touches.
    pairs: list[tuple[Instance, Instance, bool]] = field(default_factory=list)
    ranked: dict[str, Ranked] = field(default_factory=dict)

    def add_error(self, name: str, error: float, touches: bool) -> None:
        for key in (name, f"touching_{name}") if touches else (name,):
            self.errors.setdefault(key, []).append(error)
