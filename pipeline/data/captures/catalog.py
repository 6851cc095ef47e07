"""Every capture of a study: identified, measured, joined to its sheet, and matched with its copies."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from pipeline.core import storage
from pipeline.core.geometry import fitted
from pipeline.core.records import Capture
from pipeline.data.captures import quality
from pipeline.data.captures.copies import SIDE, find_copies, thumbnail
from pipeline.data.captures.decode import UnreadableError, browser_suffix, read_image, resize
from pipeline.data.captures.identity import Names, digests, former_names
from pipeline.data.captures.pins import leave_to_us, listed_pins
from pipeline.data.captures.scan import (
    IMAGE_SUFFIXES,
    is_litter,
    list_files,
    photos_and_masks,
    split_folder,
    suffix,
    walk_files,
)
from pipeline.data.captures.sheet import SHEET_NAME, is_sheet, read_later_sheets, read_sheet
from pipeline.support.cache import Cache
from pipeline.support.errors import UserError
from pipeline.support.names import plain


@dataclass(frozen=True)
class Catalog:
    captures: list[Capture]  # in the order of their batches
    unreadable: dict[str, str]  # path: reason
    copies: list[list[str]]  # ids of different files that are one photo
    renamed: dict[str, str] = field(default_factory=dict)  # from the path at adding to the present one
    repeats: list[Capture] = field(default_factory=list)  # files of earlier captures, as later batches hold them
    corrects: dict[str, dict[str, str]] = field(default_factory=dict)  # by batch, as in `Added`

    @cached_property
    def photo_of(self) -> dict[str, str]:
        """From each capture's id to that of the first of its copies."""
        return {c.id: c.id for c in self.captures} | {capture_id: ids[0] for ids in self.copies for capture_id in ids}

    @cached_property
    def ids_by_name(self) -> dict[str, str]:
        """By every path that a capture has, or was added under."""
        ids = {capture.path: capture.id for capture in self.captures + self.repeats}
        return ids | {path: ids[now] for path, now in self.renamed.items() if now in ids}

    def save(self, file: Path) -> None:
        listed = {key: [vars(capture) for capture in getattr(self, key)] for key in ("captures", "repeats")}
        storage.CATALOG.write(file, {own.name: getattr(self, own.name) for own in fields(self)} | listed)

    @classmethod
    def load(cls, file: Path) -> Self:
        data = storage.CATALOG.read(file)
        captures, repeats = (
            [Capture(**{**own, "size": tuple(own["size"])}) for own in data[key]] for key in ("captures", "repeats")
        )
        return cls(captures, data["unreadable"], data["copies"], data["renamed"], repeats, data["corrects"])


def batches_in(source: Path) -> dict[str, Path]:
    """Each folder in a study's source is a batch. A source that `add` did not make may be one batch itself."""
    if not source.is_dir():
        return {}
    entries = sorted(entry for entry in source.iterdir() if not is_litter(entry.name))
    loose = [entry.name for entry in entries if not entry.is_dir()]
    if loose and not any(source.glob("*.dvc")):
        return {"": source}
    if strays := [path for path in loose if suffix(path) in IMAGE_SUFFIXES | {".json", ".csv"}]:
        raise UserError(f"{source / strays[0]} is in no batch. Move it out, and bring it in with `packhouse add`.")
    names = [entry.name for entry in entries if entry.is_dir() and next(walk_files(entry), None)]
    return {name: source / name for name in sorted(names, key=batch_order)}


def batch_order(name: str) -> tuple[int, str]:
    """`add` starts each batch's name with its number."""
    number = name.partition("-")[0]
    return int(number) if number.isdecimal() else 0, name


def below(batch: str, path: str) -> str:
    return f"{batch}/{path}" if batch else path


def read_catalog(batches: dict[str, Path], cache: Path, names: Names | None = None) -> Catalog:
    names = names or {}
    recent = {batch: names[batch] for batch in batches if batch in names and not names[batch].first_release}
    listed = {batch: list_files(folder) for batch, folder in batches.items()}
    files = {below(b, photo): batches[b] / photo for b in batches for photo in photos_and_masks(listed[b])[0]}
    paths = list(files.values())
    ids = digests(paths, cache)
    renamed = _renamed(batches, dict(zip(files, ids, strict=True)), names, cache)
    stated: dict[str, dict[str, Any]] = {}
    for batch, folder in batches.items():
        photos = photo_names(batch, listed[batch], renamed)
        pins = listed_pins(folder, listed[batch], photos) if batch in recent else {}
        for path, said in _stated_in(folder, listed[batch], photos, pins):
            stated.setdefault(path, {}).update({key: value for key, value in said.items() if value})
    results = Cache(cache, __name__).map(_inspect, paths, ids, "Reading captures")

    captures, unreadable = [], {}
    rows: dict[str, int] = {}
    thumbnails = np.empty((len(ids), SIDE, SIDE, 3), np.uint8)
    for path, capture_id, result in zip(files, ids, results, strict=True):
        header, _, pixels = result.partition(b"\n")
        facts = json.loads(header)
        if "reason" in facts:
            unreadable[path] = facts["reason"]
            continue
        captures.append(Capture(path, capture_id, tuple(facts.pop("size")), **facts, **stated.get(path, {})))
        thumbnails[rows.setdefault(capture_id, len(rows))] = np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE, 3)
    copies = find_copies(list(rows), thumbnails[: len(rows)], cache)
    captures = leave_to_us(captures, [batch for batch in recent if recent[batch].test_from_train])
    captures, repeats = _first_and_repeats(captures, recent)
    later = defaultdict(list)
    for batch, added in recent.items():
        for repeat in (repeat for repeat in repeats if repeat.batch == batch):
            later[repeat.id].append(vars(repeat) | {"group": ""})  # it joins both groups
        if not photo_names(batch, listed[batch], renamed):
            for capture_id, said in read_later_sheets(batches[batch], listed[batch], added.corrects).items():
                later[capture_id].append(said)
    captures = _items_spelt_alike([_updated(capture, later[capture.id]) for capture in captures])
    return Catalog(captures, unreadable, copies, renamed, repeats, {b: added.corrects for b, added in recent.items()})


def photo_names(batch: str, files: Sequence[str], renamed: Mapping[str, str]) -> dict[str, str]:
    """From each name by which a batch's sheets and labels may mean a photo, to that photo's path in the study."""
    prefix = below(batch, "")
    former = {path.removeprefix(prefix): now for path, now in renamed.items() if path.startswith(prefix)}
    return former | {photo: below(batch, photo) for photo in photos_and_masks(files)[0] if photo not in former}


def _renamed(batches: Mapping[str, Path], ids: Mapping[str, str], names: Names, cache: Path) -> dict[str, str]:
    then: dict[str, str] = {}
    labels: dict[Path, str] = {}
    for batch in batches.keys() & names.keys():
        files = names[batch].files
        photos = set(photos_and_masks(list(files))[0])
        then |= {below(batch, path): own for path, own in files.items() if path in photos}
        labels |= {batches[batch] / path: own for path, own in files.items() if path not in photos}
    if not any(ids.get(path, own) != own for path, own in then.items()):
        return former_names(then, ids, labels_changed=False)
    are_kept = all(file.is_file() for file in labels) and digests(list(labels), cache) == list(labels.values())
    return former_names(then, ids, labels_changed=not are_kept)


def _stated_in(
    folder: Path, files: Sequence[str], photos: Mapping[str, str], pins: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """What the folders, then data.yaml and then the sheets of a batch say about its photos."""
    yield from ((path, {"pin": pins.get(name) or split_folder(name)}) for name, path in photos.items())
    for sheet in files:
        if is_sheet(sheet):
            prefix = sheet[: -len(SHEET_NAME)]
            covered = {name.removeprefix(prefix): path for name, path in photos.items() if name.startswith(prefix)}
            yield from read_sheet(folder / sheet, covered).items()


def _inspect(file: Path) -> bytes:
    try:
        pixels, size = read_image(file, quality.MEASURED_AT)
    except UnreadableError as error:
        return json.dumps({"reason": error.reason}).encode()
    small = resize(pixels, fitted(size, min(quality.MEASURED_AT, max(size))))
    facts = {"size": size, "measures": quality.measure(small), "browsable": browser_suffix(file) is not None}
    return json.dumps(facts).encode() + b"\n" + thumbnail(pixels).tobytes()


def _first_and_repeats(captures: list[Capture], recent: Collection[str]) -> tuple[list[Capture], list[Capture]]:
    """A file that an earlier batch holds too is the same capture."""
    first_batch: dict[str, str] = {}
    first, repeats = [], []
    for capture in captures:
        if first_batch.setdefault(capture.id, capture.batch) != capture.batch and capture.batch in recent:
            repeats.append(capture)
        else:
            first.append(capture)
    return first, repeats


def _updated(capture: Capture, later: Sequence[Mapping[str, Any]]) -> Capture:
    """With what later batches say about it. They change neither its split nor why it was kept."""
    for said in later:
        slices = {column: value for column, value in said.get("slices", {}).items() if column != "kept"}
        changes = {key: said[key] for key in ("group", "item", "mm_per_px") if said.get(key)}
        capture = replace(capture, slices=capture.slices | slices, **changes)
    return capture


def _items_spelt_alike(captures: list[Capture]) -> list[Capture]:
    spellings: dict[str, str] = {}
    return [replace(c, item=spellings.setdefault(plain(c.item), c.item)) if c.item else c for c in captures]
