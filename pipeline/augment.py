"""Offline augmentation: the turned and mirrored copies of the training captures, at the working size."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from pipeline import geometry
from pipeline.captures.decode import encode, read_resized
from pipeline.dataset import Dataset
from pipeline.labels.objects import objects_of, paint
from pipeline.parallel import parallel_map
from pipeline.records import Capture, Label
from pipeline.study import Schema
from pipeline.training_set import Example, TrainingSet

# albumentations' names for the symmetries of a square: as it is, turns, and mirrors.
TURNS = {
    "none": ["e"],
    "x3": ["h", "r90", "r270"],
    "x4": ["e", "r90", "r180", "r270"],
    "x8": ["e", "r90", "r180", "r270", "h", "v", "t", "hvt"],
}
SMALL_OBJECT_PX = 32  # the side of a square with the area of the smaller objects, at the working size
TINY_OBJECT_PX = 12  # and that of the very smallest, which must not be lost
LEAST_SIZE = 256
CLASSIFIER_SIZE = 224
MOST_LABELS_MEASURED = 200


def write_training_set(dataset: Dataset, folder: Path) -> TrainingSet:
    study = dataset.study
    by_side = {side: sorted(dataset.labelled(side), key=lambda pair: pair[0].id) for side in ("train", "val")}
    size = study.input_size or working_size([label for _, label in by_side["train"]], study)
    frame = mode(capture.size for capture, _ in by_side["train"])
    training_set = TrainingSet(folder, study.label_schema(), size, frame, [])
    for side, pairs in by_side.items():
        turns = TURNS[study.augment.copies if side == "train" else "none"]
        write = partial(_write_copies, training_set, dataset.source, side, turns, _turner(turns))
        for examples in list(parallel_map(write, pairs, f"Writing {side}")):
            training_set.examples.extend(examples)
    training_set.save()
    return training_set


def working_size(labels: Sequence[Label], schema: Schema) -> int:
    """The long side at which the smaller objects are still clear. More pixels cost time and add little."""
    if not schema.has_masks:
        return CLASSIFIER_SIZE
    shares = [
        np.sqrt(region.area) / max(label.size)
        for label in labels[:MOST_LABELS_MEASURED]
        for item in objects_of(label, schema)
        for region in (item.whole, *item.parts)
    ]
    native = int(np.median([max(label.size) for label in labels]))
    small, tiny = np.percentile(shares or [1], [25, 3])
    drawn = not any(label.merged for label in labels)  # the smallest pieces of a class mask are crumbs
    wanted = max(SMALL_OBJECT_PX / small, TINY_OBJECT_PX / tiny if drawn else 0)
    return int(max(32, min(native, max(LEAST_SIZE, 64 * round(wanted / 64)))))


def _turner(turns: list[str]) -> Any:
    if turns == ["e"]:
        return None  # spares a slow import
    from albumentations import D4

    return D4(p=1)


def _write_copies(
    target: TrainingSet, source: Path, side: str, turns: list[str], turner: Any, pair: tuple[Capture, Label]
) -> list[Example]:
    capture, label = pair
    layers = {"images": read_resized(source / capture.path, target.size)}
    if target.schema.has_masks:
        size = geometry.fitted(capture.size, target.size)
        painted = zip(("masks", "instances"), paint(label, target.schema), strict=True)
        layers |= {kind: geometry.resize_ids(ids, size) for kind, ids in painted if ids is not None}
    area = int(np.count_nonzero(layers.get("masks", 0)))
    examples = [Example(side, capture.id, turn, label.choice, area) for turn in turns]
    for example in examples:
        for kind, pixels in layers.items():
            turned = turner.apply(pixels, group_element=example.turn) if turner else pixels
            file = target.folder / example.file(kind)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(encode(np.ascontiguousarray(turned), file.suffix))
    return examples
