"""COCO instance files: boxes, polygons, and plain or compressed RLE."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco

from pipeline.core import geometry
from pipeline.core.records import Answer, Capture, Label, Region, Size
from pipeline.data.labels.batch import NO_PHOTO, NOT_MASKS, Batch, Found
from pipeline.data.labels.legend import class_name
from pipeline.data.labels.objects import separate_regions
from pipeline.data.labels.writing import Export
from pipeline.support.files import write_whole
from pipeline.support.parallel import parallel_map


def claims(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "annotations", "categories"} <= document.keys()


def read(batch: Batch, file: str, document: Any) -> Found:
    names = {str(category["id"]): class_name(category["name"]) for category in document["categories"]}
    batch.declare(list(names.values()))
    by_image = defaultdict(list)
    for annotation in document["annotations"]:
        by_image[str(annotation["image_id"])].append(annotation)
    ids = [str(image["id"]) for image in document["images"]]
    if len(set(ids)) < len(ids):
        raise ValueError("two of its images have one id, so their annotations cannot be told apart")
    if unknown := by_image.keys() - ids:
        raise ValueError(f"it has annotations for image {min(unknown)}, which it does not list")
    # Where nothing else is drawn, `iscrowd` only says that a shape is in RLE.
    has_crowds = not all(map(_says_crowd, document["annotations"]))
    for image_id, image in zip(ids, document["images"], strict=True):
        where, annotations = f"{file}, image {image_id}", by_image[image_id]
        with batch.checking(where):
            if capture := batch.capture_named(image["file_name"], file):
                batch.rectangles[where] += sum(not own.get("segmentation") for own in annotations)
                label = _label(batch, file, image, annotations, names, capture, has_crowds)
                if label.regions or not annotations:
                    yield capture, Answer(label, source=where)
            else:
                batch.leave_out(where, len(annotations), NO_PHOTO)


def write(export: Export, out: Path) -> Iterator[str]:
    """A file for each split. RLE throughout, as polygons cannot hold holes."""
    categories = [{"id": index, "name": name} for index, name in enumerate(export.schema.classes, 1)]
    documents: dict[str, Any] = defaultdict(
        lambda: {"info": {}, "images": [], "annotations": [], "categories": categories}
    )
    written = zip(
        export.labelled, parallel_map(partial(_write_one, export, out), export.labelled, "Writing"), strict=True
    )
    numbers = count(1)
    for image_id, ((capture, label), own) in enumerate(written, 1):
        document, (width, height) = documents[export.sides[capture.path]], label.size
        document["images"].append({"id": image_id, "file_name": capture.path, "width": width, "height": height})
        document["annotations"] += [{"id": next(numbers), "image_id": image_id, **shape} for shape in own]
    for side, document in documents.items():
        write_whole(out / f"{side}.json", json.dumps(document))
    export.write_sheet(out, lambda capture: f"images/{capture.path}")
    yield from export.ignored_pixels_lost("COCO")


def _write_one(export: Export, out: Path, pair: tuple[Capture, Label]) -> list[dict[str, Any]]:
    capture, label = pair
    export.copy_photo(capture, out / "images" / capture.path)
    frame, annotations = np.zeros(label.size[::-1], np.uint8, order="F"), []
    for region in separate_regions(label, export.schema):
        shape: dict[str, Any] = {
            "category_id": export.schema.class_id(region.name),
            "bbox": region.box,
            "area": region.area,
        }
        if export.schema.has_outlines:
            frame[region.window] = region.mask
            shape["segmentation"] = {"size": frame.shape, "counts": coco.encode(frame)["counts"].decode()}
            frame[region.window] = 0
        annotations.append(shape | {"iscrowd": 0})
    return annotations


def _says_crowd(annotation: Any) -> bool:
    return str(annotation.get("iscrowd")).strip().lower() in ("1", "1.0", "true")


def _label(
    batch: Batch,
    file: str,
    image: dict[str, Any],
    annotations: list[Any],
    names: dict[str, str],
    capture: Capture,
    has_crowds: bool,
) -> Label:
    size = capture.size
    scale = geometry.scale_between((int(image.get("width") or size[0]), int(image.get("height") or size[1])), size)
    regions: list[Region] = []
    crowds: list[Region] = []
    for annotation in annotations:
        with batch.checking(where := f"{file}, annotation {annotation.get('id')}"):
            if str(annotation["category_id"]) not in names:
                raise ValueError(f"its category {annotation['category_id']} is not listed")
            name, outline = names[str(annotation["category_id"])], annotation.get("segmentation")
            if outline and not (batch.schema and batch.schema.only_boxes and annotation.get("bbox")):
                region = _region(name, outline, scale, size)
            elif batch.takes_boxes:
                corners = np.array(annotation["bbox"], float).reshape(2, 2).cumsum(axis=0) * scale
                region = geometry.upright_box(name, corners.ravel(), size)
            else:
                raise ValueError(f"it has no outline, and {NOT_MASKS}")
            if not annotation.get("iscrowd") or (batch.schema is not None and not batch.schema.has_objects):
                regions.append(region)
            # A crowd is many objects in one region: right as pixels, wrong as an object.
            # CVAT, which alone writes `attributes`, calls every painted mask one.
            elif has_crowds and _says_crowd(annotation) and "attributes" not in annotation:
                crowds.append(region)
                batch.leave_out(where, 1, "marked as a crowd, whose pixels are neither trained on nor scored")
            elif batch.admits(region.name, where):
                regions.append(region)
    return Label(size, tuple(regions), ignore=geometry.union("", crowds) if crowds else None)


def _region(name: str, segmentation: Any, scale: np.ndarray, size: Size) -> Region:
    if isinstance(segmentation, list):
        rings = segmentation if isinstance(segmentation[0], list) else [segmentation]
        points = [np.array(ring, float).reshape(-1, 2) * scale for ring in rings]
        return geometry.union(name, [geometry.polygon(name, ring, size) for ring in points])
    height, width = map(int, segmentation["size"])
    geometry.scale_between((width, height), size)
    counts = segmentation["counts"]
    runs = np.array(_uncompressed(counts) if isinstance(counts, str) else counts, np.int64)
    if runs.ndim != 1 or (runs < 0).any() or sum(runs.tolist()) != width * height:
        raise ValueError(f"its RLE does not add up to {width}x{height} pixels")
    mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
    return geometry.rescaled(Region.of(name, mask), (width, height), size)


def _uncompressed(text: str) -> list[int]:
    """pycocotools does this in C without checks, where a damaged string reads stray memory."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - 48
        if not 0 <= bits < 64 or shift > 35:
            raise ValueError("its compressed RLE is damaged")
        value, shift = value | (bits & 0x1F) << shift, shift + 5
        if not bits & 0x20:
            value -= 1 << shift if bits & 0x10 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
