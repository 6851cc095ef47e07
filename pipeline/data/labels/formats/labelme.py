"""labelme: one JSON file a photo."""

import base64
from collections import defaultdict
from typing import Any

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Answer, Label, Region, Size
from pipeline.data.captures.decode import opened
from pipeline.data.labels.batch import NO_PHOTO, Batch, Found
from pipeline.data.labels.legend import class_name, is_background

IGNORE = "__ignore__"
LINE_WIDTH, POINT_RADIUS = 10, 5  # as labelme's own export draws them


def claims(document: Any) -> bool:
    return (
        isinstance(document, dict) and "shapes" in document and not document.keys().isdisjoint({"imagePath", "flags"})
    )


def read(batch: Batch, file: str, document: Any) -> Found:
    # labelme itself pairs files by name, and `imagePath` goes stale when both are renamed.
    reference = str(document.get("imagePath") or "")
    try:
        capture = batch.capture_beside(file, or_named=reference)
    except ValueError:
        capture = batch.capture_named(reference, file)
    if capture is None:
        batch.leave_out(file, len(document["shapes"]), NO_PHOTO)
        return
    size = capture.size
    drawn_on = (int(document.get("imageWidth") or size[0]), int(document.get("imageHeight") or size[1]))
    scale = geometry.scale_between(drawn_on, size)
    grouped: dict[tuple[str, object], list[Region]] = defaultdict(list)
    outlined = set()
    for number, shape in enumerate(document["shapes"], 1):
        with batch.checking(f"{file}, shape {number}"):
            is_own_box = shape.get("shape_type") == "rectangle" and batch.schema and batch.schema.only_boxes
            group = -number if shape.get("group_id") is None or is_own_box else str(shape["group_id"])
            region = _region(shape, scale, drawn_on, size)
            if region.name == IGNORE or is_background(region.name):
                for members in grouped.values():
                    members[:] = [_without(member, region) for member in members]
            if not is_background(region.name):
                grouped[region.name, group].append(region)
            if shape.get("shape_type") != "rectangle":
                outlined.add((region.name, group))
    batch.rectangles[file] += sum(name != IGNORE for name, _ in grouped.keys() - outlined)
    regions = [geometry.union(name, members) for (name, _), members in grouped.items()]
    ignore = geometry.union("", [region for region in regions if region.name == IGNORE])
    kept = [region for region in regions if region.name != IGNORE]
    flags = [str(name) for name, is_set in (document.get("flags") or {}).items() if is_set and name != IGNORE]
    label = Label(size, tuple(kept), " + ".join(sorted(flags)) or None, ignore if ignore.area else None)
    yield capture, Answer(label, source=file)


def embedded_photo(document: Any) -> bytes | None:
    return base64.b64decode(document["imageData"]) if document.get("imageData") else None


def _without(region: Region, cut_out: Region) -> Region:
    """labelme has no holes, so people draw a background shape over what they drew before."""
    if not region.area:
        return region
    return Region.of(region.name, region.mask & ~geometry.within(cut_out, region.box), *region.box[:2])


def _region(shape: dict[str, Any], scale: np.ndarray, drawn_on: Size, size: Size) -> Region:
    name, kind = class_name(shape["label"]), shape.get("shape_type") or "polygon"
    points = np.array(shape["points"], float).reshape(-1, 2) * scale
    if not (np.abs(points) < geometry.FARTHEST_POINT).all():
        raise ValueError("its points are not ordinary numbers")
    if kind == "rectangle" and len(points) == 2:
        points = geometry.rectangle_points(points[0], points[1] - points[0])
    elif kind == "circle":
        points = geometry.ellipse_points(points[0], np.repeat(np.linalg.norm(points[1] - points[0]), 2))
    elif kind in ("point", "points"):
        dots = [geometry.ellipse_points(point, scale * POINT_RADIUS) for point in points]
        return geometry.union(name, [geometry.polygon(name, dot, size) for dot in dots])
    elif kind in ("line", "linestrip"):
        frame = np.zeros(size[::-1], np.uint8)
        cv2.polylines(frame, [points.astype(np.int32)], False, 1, max(1, round(LINE_WIDTH * scale[0])))
        return Region.of(name, frame > 0)
    elif kind == "mask":
        with opened(base64.b64decode(shape["mask"])) as image:
            patch = np.asarray(image.convert("L")) > 0
        placed = Region.of(name, patch, *(points[0] / scale + 1e-6).astype(int))
        return geometry.rescaled(Region.of(name, geometry.within(placed, (0, 0, *drawn_on))), drawn_on, size)
    elif kind not in ("polygon", "rectangle", "oriented_rectangle", "rotation"):
        raise ValueError(f'"{kind}" is not a labelme shape')
    return geometry.polygon(name, points, size)
