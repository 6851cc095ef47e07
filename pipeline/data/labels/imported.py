"""The answers that came in a batch's own files. A batch is read once, and again only when it changes."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.core.records import Answer, Capture, Region
from pipeline.core.study import Schema, Study
from pipeline.data.captures.catalog import Catalog, batch_order, photo_names
from pipeline.data.captures.identity import digests
from pipeline.data.captures.scan import list_files, photos_and_masks
from pipeline.data.captures.sheet import read_later_sheets
from pipeline.data.labels.batch import Batch
from pipeline.data.labels.fitting import fit_to_study
from pipeline.data.labels.marks import read_marks
from pipeline.data.labels.objects import label_digest
from pipeline.data.labels.readers import read_batch
from pipeline.support.cache import Cache
from pipeline.support.files import digest


def open_batch(name: str, folder: Path, catalog: Catalog, schema: Schema | None) -> Batch:
    """A batch without photos holds labels for those that came before it."""
    files = list_files(folder)
    known = {capture.path: capture for capture in catalog.captures + catalog.repeats}
    captures = {photo: known.get(path) for photo, path in photo_names(name, files, catalog.renamed).items()}
    return Batch(folder, files, captures or _earlier_captures(name, folder, files, catalog), schema)


def answers_in(batch: Batch, study: Study, cache: Path) -> tuple[dict[str, list[Answer]], list[str]]:
    """By capture path; and the faults."""
    found, faults = _once(_read, batch, study, cache)
    return {path: [Answer.from_json(answer) for answer in own] for path, own in found.items()}, faults


def marks_in(batch: Batch, study: Study, cache: Path) -> dict[str, list[Region]]:
    """By capture path. Only a study of whole photos has any."""
    found = {} if study.has_masks else _once(_read_marks, batch, study, cache)
    return {path: list(map(Region.from_json, own)) for path, own in found.items()}


def _once(read: Callable[[Batch, Study], object], batch: Batch, study: Study, cache: Path) -> Any:
    others = [file for file in batch.files if file not in batch.captures]
    key = [
        *(read.__name__, study.name, study.label_schema()),
        *(others, digests([batch.folder / file for file in others], cache)),
        [(name, c and (c.path, c.id, c.label)) for name, c in batch.captures.items()],
    ]
    return json.loads(Cache(cache, __name__).once(lambda: json.dumps(read(batch, study)).encode(), digest(ascii(key))))


def _earlier_captures(name: str, folder: Path, files: list[str], catalog: Catalog) -> dict[str, Capture | None]:
    """By the paths that they had when the batch was added, and with no `label` but the one that its own sheet gives."""
    by_id = {capture.id: capture for capture in reversed(catalog.captures)}
    if name in catalog.corrects:
        ids = catalog.corrects[name]
    else:
        ids = {
            path: own for path, own in catalog.ids_by_name.items() if batch_order(by_id[own].batch) < batch_order(name)
        }
    said = read_later_sheets(folder, files, catalog.corrects.get(name, {}))
    return {
        path: replace(by_id[own], label=said.get(own, {}).get("label", "")) if own in by_id else None
        for path, own in ids.items()
    }


def _read_marks(batch: Batch, study: Study) -> object:
    return {path: [shape.to_json() for shape in own] for path, own in read_marks(batch).items()}


def _read(batch: Batch, study: Study) -> object:
    # The folders of earlier photos have had their say.
    unread = "" if photos_and_masks(batch.files)[0] else "folders"
    found = {
        path: [fit_to_study(a, study, batch.faults) for a in own]
        for path, (kind, own) in read_batch(batch).items()
        if kind != unread
    }
    faults = [*batch.faults, *(fault for path, own in found.items() for fault in _clashes(path, own, study))]
    return {path: [answer.to_json() for answer in own] for path, own in found.items()}, faults


def _clashes(path: str, answers: list[Answer], schema: Schema) -> Iterator[str]:
    """People's answers are weighed against each other; files that just differ cannot be."""
    first, *others = answers
    for other in others:
        if other.by or other.at or other.label is None or first.label is None:
            continue
        if label_digest(other.label, schema) != label_digest(first.label, schema):
            yield f"{other.source}: {first.source} labels {path} too, and differently. Keep one."
