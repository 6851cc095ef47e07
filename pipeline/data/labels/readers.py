"""The label formats. A new one is a module in `formats/` and a line here."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.core.records import Answer
from pipeline.core.study import Schema
from pipeline.data.captures.scan import suffix
from pipeline.data.labels.batch import Batch, Found
from pipeline.data.labels.formats import coco, folders, label_studio_json, labelme, masks, voc, yolo
from pipeline.data.labels.usable import is_usable, regions_of
from pipeline.data.labels.writing import Export
from pipeline.support.files import read_text

MOST_JSON_BYTES = 2 << 30


@dataclass(frozen=True)
class Format:
    read: Callable[..., Found]  # takes the batch and, with `claims`, the name and content of each JSON file claimed
    claims: Callable[[Any], bool] | None = None
    write: Callable[[Export, Path], Iterator[str]] | None = None  # yields what the format could not hold
    masks: bool = True
    choices: bool = False
    outlines: bool = True  # it can be written for a study of these,
    boxes: bool = True  # and of these

    def suits(self, schema: Schema | None) -> bool:
        return schema is None or (self.masks if schema.has_masks else self.choices)

    def holds(self, schema: Schema) -> bool:
        return self.suits(schema) and (self.boxes if schema.only_boxes else self.outlines)


# Where a photo has labels in several formats, the one listed first counts: it keeps the most.
FORMATS = {
    "label-studio": Format(label_studio_json.read, label_studio_json.claims, label_studio_json.write, choices=True),
    "labelme": Format(labelme.read, labelme.claims, choices=True),
    "coco": Format(coco.read, coco.claims, coco.write),
    "yolo": Format(yolo.read, write=yolo.write),
    "masks": Format(masks.read, write=masks.write, boxes=False),
    "voc": Format(voc.read, write=voc.write, outlines=False),
    "label-column": Format(folders.read_column, masks=False, choices=True),
    "folders": Format(folders.read, write=folders.write, masks=False, choices=True),
}


def read_batch(batch: Batch) -> dict[str, tuple[str, list[Answer]]]:
    """By capture path: the format's name and its answers. Faults are left in `batch.faults`."""
    formats = {name: own for name, own in FORMATS.items() if own.suits(batch.schema)}
    found: dict[str, dict[str, list[Answer]]] = {name: defaultdict(list) for name in formats}
    needs_choice = batch.schema is not None and not batch.schema.has_masks

    def keep(name: str, answers: Found) -> None:
        for capture, answer in answers:
            if is_usable(answer, batch):
                found[name][capture.path].append(answer)

    for file, document in json_documents(batch):
        with batch.checking(file):
            claimed = [name for name, own in FORMATS.items() if own.claims and own.claims(document)]
            for name in filter(formats.__contains__, claimed):
                keep(name, formats[name].read(batch, file, document))
            if not claimed:
                batch.unread.append(file)
    for name, own in formats.items():
        # Where the task is still open, folders are classes only if nothing else labels the photos.
        if not own.claims and (own.masks or needs_choice or not any(found.values())):
            keep(name, own.read(batch))
    chosen: dict[str, tuple[str, list[Answer]]] = {}
    for name, by_path in found.items():
        for path, answers in by_path.items():
            if chosen.setdefault(path, (name, answers))[0] != name:
                for answer in answers:
                    batch.leave_out(answer.source, len(regions_of(answer)), "whose photo is labelled in another format")
    return chosen


def json_documents(batch: Batch) -> Iterator[tuple[str, Any]]:
    for file in batch.files:
        if suffix(file) == ".json":
            with batch.checking(file):
                yield file, _parse(batch.folder / file)


def _parse(file: Path) -> Any:
    if file.stat().st_size > MOST_JSON_BYTES:
        raise ValueError(f"it is over the limit of {MOST_JSON_BYTES >> 30} GB. Export in parts")
    try:
        return json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON: {error}") from error
