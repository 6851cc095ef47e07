"""The label formats. A new one is a module in `formats/` and a line here."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pipeline.captures.scan import suffix
from pipeline.files import read_text
from pipeline.labels.batch import Batch, Found
from pipeline.labels.export import Export
from pipeline.labels.formats import coco, folders, label_studio, labelme, masks, yolo
from pipeline.records import Answer

MOST_JSON_BYTES = 2 << 30

# Where a photo has labels in several formats, the one listed first counts: it keeps the most.
JSON_FORMATS = {"Label Studio": label_studio, "labelme": labelme, "COCO": coco}
MASK_READERS: dict[str, Callable[[Batch], Found]] = {"YOLO": yolo.read, "masks": masks.read}
CLASS_READERS: dict[str, Callable[[Batch], Found]] = {"label column": folders.read_column, "folders": folders.read}
MASK_WRITERS: dict[str, Callable[[Export, Path], Iterator[str]]] = {
    "masks": masks.write,
    "coco": coco.write,
    "yolo": yolo.write,
}
CLASS_WRITERS: dict[str, Callable[[Export, Path], Iterator[str]]] = {"folders": folders.write}


def read_batch(batch: Batch) -> dict[str, tuple[str, list[Answer]]]:
    """By capture path: the format's name and its answers. Faults are left in `batch.faults`."""
    found: dict[str, dict[str, list[Answer]]] = {
        name: defaultdict(list) for name in [*JSON_FORMATS, *MASK_READERS, *CLASS_READERS]
    }

    def keep(name: str, answers: Found) -> None:
        for capture, answer in answers:
            if not (needs_choice and answer.label is not None and answer.label.choice is None):
                found[name][capture.path].append(answer)

    needs_choice = batch.schema is not None and not batch.schema.has_masks
    for file, document in json_documents(batch):
        for name, module in JSON_FORMATS.items():
            with batch.checking(file):
                if module.claims(document) and not (needs_choice and module is coco):
                    keep(name, module.read(batch, file, document))
    if not needs_choice:
        for name, read in MASK_READERS.items():
            keep(name, read(batch))
    if needs_choice or (batch.schema is None and not any(found.values())):
        for name, read in CLASS_READERS.items():
            keep(name, read(batch))
    return {path: (name, answers) for name in reversed(found) for path, answers in found[name].items()}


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
