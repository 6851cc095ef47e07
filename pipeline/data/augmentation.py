"""Offline augmentation: the turned and mirrored copies of the training captures, at the working size."""

import json
import sys
from functools import cache, partial
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Capture, Label
from pipeline.core.study import Schema
from pipeline.data.captures.decode import encode, read_resized
from pipeline.data.dataset import Dataset
from pipeline.data.training_set import BOXES, SUFFIXES, Example, TrainingSet
from pipeline.support.cache import Cache
from pipeline.support.files import digest
from pipeline.tasks.registry import task_of

# albumentations' names for the symmetries of a square: as it is, turns, and mirrors.
TURNS = {
    "none": ["e"],
    "x3": ["h", "r90", "r270"],
    "x4": ["e", "r90", "r180", "r270"],
    "x8": ["e", "r90", "r180", "r270", "h", "v", "t", "hvt"],
}


def write_training_set(dataset: Dataset, folder: Path, cache_folder: Path) -> TrainingSet:
    study, schema = dataset.study, dataset.study.label_schema()
    by_side = {side: sorted(dataset.to_learn_from(side), key=lambda pair: pair[0].id) for side in ("train", "val")}
    size = study.input_size or task_of(study).label_rules.working_size([label for _, label in by_side["train"]], study)
    training_set = TrainingSet(folder, schema, size, mode(capture.size for capture, _ in by_side["train"]), [])
    kept = Cache(cache_folder, __name__, version=digest(repr([schema, size, study.augment.copies])))
    for side, pairs in by_side.items():
        turns = TURNS[study.augment.copies if side == "train" else "none"]
        keys = [digest(repr([capture.id, label, turns])) for capture, label in pairs]
        bundles = kept.map(partial(_bundle, schema, size, dataset.source, turns), pairs, keys, f"Writing {side}")
        for (capture, label), bundle in zip(pairs, bundles, strict=True):
            training_set.examples.extend(_unpack(bundle, folder, side, capture, label))
    training_set.save()
    return training_set


def _bundle(schema: Schema, size: int, source: Path, turns: list[str], pair: tuple[Capture, Label]) -> bytes:
    """All of one capture's files, after a line of JSON that lists them."""
    capture, label = pair
    layers = {"images": read_resized(source / capture.path, size)}
    painted, small = task_of(schema).label_rules.layers(label, schema), geometry.fitted(capture.size, size)
    layers |= {kind: geometry.resize_ids(ids, small) for kind, ids in painted.items() if kind != BOXES}
    files = {
        (turn, kind): encode(_turned(pixels, turn), SUFFIXES[kind]) for turn in turns for kind, pixels in layers.items()
    }
    files |= {(turn, BOXES): _turned_boxes(painted[BOXES], turn) for turn in turns if BOXES in painted}
    listed = [(*key, len(content)) for key, content in files.items()]
    header = json.dumps({"area": int(np.count_nonzero(layers.get("masks", 0))), "files": listed})
    return b"".join([header.encode(), b"\n", *files.values()])


def _unpack(bundle: bytes, folder: Path, side: str, capture: Capture, label: Label) -> list[Example]:
    start = bundle.index(b"\n") + 1
    header = json.loads(bundle[:start])
    examples: dict[str, Example] = {}
    for turn, kind, length in header["files"]:
        example = examples.setdefault(turn, Example(side, capture.id, turn, label.choice, header["area"]))
        file = folder / example.file(kind)
        if example is next(iter(examples.values())):
            file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bundle[start : start + length])
        start += length
    return list(examples.values())


def _turned(pixels: np.ndarray, turn: str) -> np.ndarray:
    if turn == "e":
        return pixels
    view = _turner().apply(pixels, group_element=turn)
    # NumPy copies a turned view far quicker plane by plane than three bytes at a time.
    return np.ascontiguousarray(view) if view.ndim == 2 else np.stack(list(view.transpose(2, 0, 1)), axis=2)


def _turned_boxes(boxes: np.ndarray, turn: str) -> bytes:
    rows = boxes if turn == "e" else _turner().apply_to_bboxes(boxes, group_element=turn)
    return "".join("{:.6f} {:.6f} {:.6f} {:.6f} {:g}\n".format(*row) for row in rows.tolist()).encode()


@cache
def _turner() -> Any:
    """albumentations is slow to import, most of all for its bridge to torch, which it can do without."""
    sys.modules.setdefault("albumentations.pytorch", None)  # type: ignore[arg-type]
    from albumentations import D4

    return D4(p=1)
