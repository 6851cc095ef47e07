"""The few types that every layer passes. Sizes are (width, height) of the upright capture, in pixels."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from statistics import mode
from typing import Any, Self

import cv2
import numpy as np
from pycocotools import mask as coco

type Size = tuple[int, int]
type Box = tuple[int, int, int, int]  # x, y, width, height

IGNORED = 255  # in a class mask: neither trained on nor scored
MOST_PIXELS_REMEMBERED = 1 << 17


@dataclass(frozen=True)
class Capture:
    path: str  # POSIX, below the study's source folder
    id: str  # from the file's content
    size: Size
    group: str = ""
    pin: str = ""  # the split that the user asked for, or one of captures.pins, which leave a choice to us
    label: str = ""  # the `label` column of captures.csv
    mm_per_px: float | None = None
    slices: dict[str, str] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    browsable: bool = True  # a browser shows the file just as we decode it
    item: str = ""  # shared by the views of one fruit, within a group

    @property
    def batch(self) -> str:
        return self.path.partition("/")[0] if "/" in self.path else ""


def _decode(rle: str, width: int, height: int) -> np.ndarray:
    return cv2.transpose(coco.decode({"size": [height, width], "counts": rle.encode()}).T).view(bool)


_decode_small = lru_cache(maxsize=256)(_decode)  # measuring an object reads its mask a dozen times


@dataclass(frozen=True)
class Region:
    """Pixels of one class, perhaps in pieces or with holes, run-length coded within their box."""

    name: str
    box: Box = (0, 0, 0, 0)
    rle: str = ""
    area: int = 0
    score: float | None = None
    risk: float | None = None  # that a predicted object is one to reject
    decision: str | None = None

    @classmethod
    def filled(cls, name: str, box: Box, score: float | None = None) -> Self:
        width, height = box[2:]
        rle = coco.frPyObjects({"size": [height, width], "counts": [0, width * height]}, height, width)
        return cls(name, box, rle["counts"].decode(), width * height, score)

    @classmethod
    def of(cls, name: str, mask: np.ndarray, x: int = 0, y: int = 0, score: float | None = None) -> Self:
        """`mask` is (H, W) bool, with its corner at (x, y) of the frame."""
        pixels = np.ascontiguousarray(mask, bool).view(np.uint8)
        left, top, width, height = cv2.boundingRect(pixels) if pixels.size else (0, 0, 0, 0)
        if not width:
            return cls(name)
        crop = cv2.transpose(pixels[top : top + height, left : left + width]).T  # COCO counts down the columns
        box = (int(x + left), int(y + top), width, height)
        return cls(name, box, coco.encode(crop)["counts"].decode(), int(np.count_nonzero(crop)), score)

    @property
    def mask(self) -> np.ndarray:
        """(box height, box width) bool."""
        if not self.area:
            return np.zeros((0, 0), bool)
        width, height = self.box[2:]
        decode = _decode_small if width * height <= MOST_PIXELS_REMEMBERED else _decode
        return decode(self.rle, width, height).copy()

    @property
    def is_box(self) -> bool:
        return self.area == self.box[2] * self.box[3]

    @property
    def window(self) -> tuple[slice, slice]:
        x, y, width, height = self.box
        return slice(y, y + height), slice(x, x + width)

    def in_frame(self, size: Size) -> np.ndarray:
        frame = np.zeros(size[::-1], bool)
        frame[self.window] = self.mask
        return frame

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(**{**data, "box": tuple(data["box"])})


@dataclass(frozen=True)
class Label:
    """What is in a capture, by a person or a model. With no regions it is labelled as empty."""

    size: Size
    regions: tuple[Region, ...] = ()
    choice: str | None = None
    ignore: Region | None = None
    merged: bool = False  # a region is a whole class, as in a mask file, and not one object

    @property
    def main_class(self) -> str:
        """The choice, or the class with the most regions."""
        return self.choice or mode(sorted(region.name for region in self.regions) or [""])

    def to_json(self) -> dict[str, Any]:
        regions = [region.to_json() for region in self.regions]
        data = {**vars(self), "regions": regions, "ignore": self.ignore and self.ignore.to_json()}
        return {key: value for key, value in data.items() if value}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        regions = tuple(Region.from_json(region) for region in data.get("regions", ()))
        ignore = Region.from_json(data["ignore"]) if "ignore" in data else None
        return cls(tuple(data["size"]), regions, data.get("choice"), ignore, data.get("merged", False))


@dataclass(frozen=True)
class Answer:
    """One person's or one file's word on a capture. A skip has no label."""

    label: Label | None
    by: str = ""
    at: str = ""  # ISO time
    round: int = 0  # each request to relabel starts a new one, which outranks those before
    trusted: bool = False  # starred as ground truth in Label Studio
    source: str = ""  # where it came from: a file and place, or a project and annotation

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"label": self.label and self.label.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(**{**data, "label": data["label"] and Label.from_json(data["label"])})


@dataclass(frozen=True)
class Issue:
    """A reason to look at a capture's label again. Scores run from 0 to 1, the worst."""

    path: str
    score: float
    reason: str
    shared: bool = False  # with another capture, and only one of the two need be wrong


@dataclass(frozen=True)
class Prediction:
    label: Label
    doubt: float  # from 0, for a model that is sure, to 1
    embedding: np.ndarray  # (D,) float32, of unit length
    probabilities: dict[str, float] = field(default_factory=dict)
    heat: np.ndarray | None = None  # (h, w) uint8 over the whole frame: what drove a classifier's choice
    decision: str | None = None  # a classifier's "pass", "review" or "reject"
    familiar: bool = True  # the frame is like those of the training set
    texture: np.ndarray | None = None  # (D,) what that is judged by, if not the embedding. It is not stored
    faint: tuple[Region, ...] = ()  # boxes that scored below the threshold

    def to_json(self) -> dict[str, Any]:
        return {
            "label": self.label.to_json(),
            "doubt": self.doubt,
            "embedding": self.embedding.astype("<f2").tobytes().hex(),
            "probabilities": self.probabilities,
            "heat": None if self.heat is None else self.heat.tolist(),
            "decision": self.decision,
            "familiar": self.familiar,
        } | ({"faint": [[own.name, own.box, own.score] for own in self.faint]} if self.faint else {})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        embedding = np.frombuffer(bytes.fromhex(data["embedding"]), "<f2").astype(np.float32)
        heat = None if data["heat"] is None else np.array(data["heat"], np.uint8)
        return cls(
            Label.from_json(data["label"]),
            data["doubt"],
            embedding,
            data["probabilities"],
            heat,
            data["decision"],
            data["familiar"],
            faint=tuple(Region.filled(name, tuple(box), score) for name, box, score in data.get("faint", ())),
        )
