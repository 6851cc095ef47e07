"""Mask files: class ids, palettes, 0/255 or colours, with object ids beside them where there are any."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import IGNORED, Answer, Capture, Label, Region
from pipeline.data.captures.decode import UnreadableError, opened, upright
from pipeline.data.captures.scan import (
    MASK_ENDING,
    MASK_SUFFIXES,
    OBJECT_MASK_FOLDERS,
    folders_of,
    is_in_mask_folder,
    masks_beside_photos,
    suffix,
)
from pipeline.data.labels.batch import NO_PHOTO, Batch, Found
from pipeline.data.labels.legend import LEGEND_NAME, Legend, is_background, legend_text
from pipeline.data.labels.mask_files import write_masks
from pipeline.data.labels.smoothed import HIGHEST_PLAIN_ID, unsmoothed
from pipeline.data.labels.writing import Export
from pipeline.support.files import write_whole
from pipeline.support.parallel import parallel_map

type Values = dict[str, Region]  # by "1" or "#ff0000"
MOST_COLOURS = 64
VOC_VOID = "#e0e0c0"


def read(batch: Batch) -> Found:
    # A study may hold loosely named masks as photos. They must neither stop it nor change what its other masks mean.
    loose = _loosely_named(batch.files)
    class_files, object_files = _pair_with_captures(batch, loose)
    legends: dict[str, Legend] = {}
    for path, file in class_files.items():
        with batch.checking(file, may_be_held=file in loose):
            legends[path] = batch.legend(file)
    jobs = [(batch.folder / class_files[path], batch.captures[path], legend) for path, legend in legends.items()]
    values = dict(zip(legends, parallel_map(_values_or_fault, jobs, "Reading masks"), strict=True))
    read = {class_files[path]: found for path, found in values.items() if isinstance(found, dict)}
    seen = {value for file in read.keys() - loose for value in read[file]}
    seen_loosely = seen.union(*(read[file] for file in read.keys() & loose))
    for path, found in values.items():
        capture, file = batch.captures[path], class_files[path]
        assert capture is not None
        with batch.checking(file, may_be_held=file in loose):
            if isinstance(found, str):
                raise ValueError(found)
            label = _named(found, legends[path], seen_loosely if file in loose else seen, capture)
            if path in object_files:
                label = _cut_into_objects(label, batch.folder / object_files[path])
            if file not in loose or all(batch.admits(region.name, file) for region in label.regions):
                yield capture, Answer(label, source=file)
    for path in object_files.keys() - class_files.keys():
        batch.faults.append(f"{object_files[path]}: object ids need a class mask too, in a masks folder.")


def write(export: Export, out: Path) -> Iterator[str]:
    list(parallel_map(partial(_write_one, export, out), export.labelled, "Writing masks"))
    write_whole(out / LEGEND_NAME, legend_text(export.schema.classes))
    export.write_sheet(out, lambda capture: f"images/{capture.path}")
    if any(np.triu(geometry.overlaps(label.regions, label.regions), 1).any() for _, label in export.labelled):
        yield "A mask has one value a pixel: where regions overlap, the part or the smaller one is on top."


def _write_one(export: Export, out: Path, pair: tuple[Capture, Label]) -> None:
    export.copy_photo(pair[0], out / "images" / pair[0].path)
    write_masks(pair[1], export.schema, out, pair[0].path)


def _pair_with_captures(batch: Batch, loose: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The class mask and the object mask of each capture, by its path in the batch."""
    paths = {capture.path: path for path, capture in batch.captures.items() if capture}
    class_files: dict[str, str] = {}
    object_files: dict[str, str] = {}
    beside = masks_beside_photos(batch.files)
    for file in sorted(batch.masks, key=loose.__contains__):
        stem, _, ending = file.rpartition(".")
        with batch.checking(file, may_be_held=file in loose):
            photo = stem.removesuffix(MASK_ENDING) if is_in_mask_folder(file) else beside[file]
            if capture := batch.capture_beside(f"{photo}.{ending}"):
                if suffix(file) not in MASK_SUFFIXES:
                    raise ValueError("this kind of file blurs a mask's values. Save masks as PNG")
                files = class_files if OBJECT_MASK_FOLDERS.isdisjoint(folders_of(file)) else object_files
                if files.setdefault(paths[capture.path], file) != file:
                    raise ValueError(f"{files[paths[capture.path]]} is a mask of the same photo. Keep one")
            else:
                batch.leave_out(file, 1, NO_PHOTO)
    return class_files, object_files


def _loosely_named(files: Sequence[str]) -> set[str]:
    """The masks that are neither in a folder of masks nor NAME_mask beside NAME."""
    beside = masks_beside_photos(files)
    return {
        f for f, photo in beside.items() if f.rpartition(".")[0] != photo + MASK_ENDING and not is_in_mask_folder(f)
    }


def _pixels(file: Path) -> np.ndarray:
    """(H, W) values, or (H, W, 3) colours where they are not all grey."""
    with opened(file) as stored:
        image = upright(stored)
        if len(image.getbands()) == 1:
            return np.asarray(image.convert("L") if image.mode == "1" else image)
        rgba = np.asarray(image.convert("RGBA"))
    visible = rgba[..., 3] > 127
    colours = rgba[..., :3] * visible[..., None]
    if not colours.any() and not visible.all():
        return np.asarray(visible.astype(np.uint8) * 255)  # drawn in black on nothing
    return np.asarray(colours[..., 0] if (colours == colours[..., :1]).all() else colours)


def _values_or_fault(job: tuple[Path, Capture | None, Legend]) -> Values | str:
    file, capture, legend = job
    assert capture is not None
    try:
        pixels = _pixels(file)
        geometry.scale_between((pixels.shape[1], pixels.shape[0]), capture.size)
        pixels = unsmoothed(pixels, legend)
        return _values(geometry.resize_ids(pixels, capture.size))
    except UnreadableError as error:
        return error.reason
    except ValueError as error:
        return str(error)


def _values(pixels: np.ndarray) -> Values:
    if pixels.ndim == 3:
        packed = pixels.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
        colours = np.unique(packed)
        if len(colours) > MOST_COLOURS:
            raise ValueError(f"it has {len(colours)} colours, so it is a picture or was smoothed. Give a class one")
        return {f"#{colour:06x}": Region.of("", packed == colour) for colour in colours if colour}
    if pixels.dtype.kind == "f" or pixels.min() < 0:
        raise ValueError("its values are not whole numbers from 0 up")
    levels = np.unique(pixels)
    if levels[-1] == 255 and len(levels) > 16 and np.isin(pixels, (0, 255)).mean() > 0.8 and levels[-2] > 191:
        return {"255": Region.of("", pixels > 127)}  # black and white with smoothed edges
    if len(levels) > 256:
        raise ValueError(f"it has {len(levels)} different values, which is too many for classes")
    return {str(level): Region.of("", pixels == level) for level in levels if level}


def _named(values: Values, legend: Legend, seen: set[str], capture: Capture) -> Label:
    """`seen` holds the values of the whole batch, since one mask cannot tell what 255 means."""
    listed = list(legend.listed.values())
    classes = listed[1:] if listed and is_background(listed[0]) else listed
    ids = sorted(int(value) for value in seen if value.isdigit() and int(value) != IGNORED)
    are_ids = bool(ids) and ids[-1] <= max(HIGHEST_PLAIN_ID, len(classes), len(legend.stated))
    if are_ids and classes == listed and ids[-1] == len(classes) - 1:
        raise ValueError(f'{LEGEND_NAME} leaves open whether "{listed[0]}" is 0 or 1. Make "background" its first line')
    levels = sorted(seen - {VOC_VOID}, key=lambda value: (len(value), value))
    regions, ignored = [], []
    for value, region in values.items():
        is_void = value == VOC_VOID or (value == str(IGNORED) and are_ids)
        if is_void and value not in legend.stated:
            ignored.append(region)
            continue
        if are_ids and value.isdigit():
            position = int(value) - 1
        else:  # grey levels follow the legend's order; colours have none
            position = (
                levels.index(value) if len(levels) == len(classes) and (value.isdigit() or not levels[1:]) else -1
            )
        name = Legend(dict(enumerate(classes)), legend.stated).name(value, position)
        if not is_background(name):
            regions.append(region.named(name))
    return Label(capture.size, tuple(regions), ignore=geometry.union("", ignored) if ignored else None, merged=True)


def _cut_into_objects(label: Label, file: Path) -> Label:
    ids = _pixels(file)
    if ids.ndim == 3 or ids.dtype.kind == "f" or ids.max() > 65535:
        raise ValueError(f"{file.name} should hold one object id a pixel, up to 65535")
    geometry.scale_between((ids.shape[1], ids.shape[0]), label.size)
    ids = geometry.resize_ids(ids, label.size).astype(np.int32) + 1  # what has a class and no object is kept too
    regions = []
    for whole in label.regions:
        cut = geometry.regions_by_id(ids[whole.window] * whole.mask, *whole.box[:2])
        regions += [region.named(whole.name) for region in cut.values()]
    return replace(label, regions=tuple(regions), merged=False)
