"""Label Studio's JSON and JSON-MIN exports, and the results that its server sends and takes."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Answer, Capture, Label, Region, Size
from pipeline.data.captures.decode import opened
from pipeline.data.captures.scan import IMAGE_SUFFIXES, suffix
from pipeline.data.labels.batch import NO_PHOTO, Batch, Found
from pipeline.data.labels.formats import brush
from pipeline.data.labels.objects import separate_regions
from pipeline.data.labels.writing import Export
from pipeline.support.files import write_whole
from pipeline.support.parallel import parallel_map

type Json = dict[str, Any]
IMAGE, BRUSH, BOX, CHOICE = "image", "brush", "box", "choice"  # the names of the tags in our own labelling config
MIN_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
AREA_KEYS = {"rle", "imageDataURL", "points", "vertices", "radiusX", "height"}
BOX_KEYS = ("x", "y", "width", "height")
NOT_SUBMITTED = "in drafts, predictions and skipped tasks"
CURVE_STEPS = np.linspace(0, 1, 16, endpoint=False)[:, None]


def claims(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and ({"data", "annotations"} <= first.keys() or _is_min(document))


def read(batch: Batch, file: str, document: Any) -> Found:
    for number, task in enumerate(document if isinstance(document, list) else [document], 1):
        with batch.checking(where := f"{file}, task {task.get('id', number) if isinstance(task, dict) else number}"):
            capture = batch.capture_named(_image_of(task.get("data", task)), file)
            for other in [*task.get("drafts", ()), *task.get("predictions", ())] if "data" in task else ():
                if isinstance(other, dict):  # or only its id
                    batch.leave_out(where, len(_drawn(other.get("result") or ())), NOT_SUBMITTED)
            for annotation in task["annotations"] if "data" in task else _from_min(batch, task):
                drawn = _drawn(annotation.get("result") or ())
                if capture is None:
                    batch.leave_out(where, len(drawn), NO_PHOTO)
                    continue
                answer = read_answer(annotation, capture.size, where)
                if answer.label is None:
                    batch.leave_out(where, len(drawn), NOT_SUBMITTED)
                else:
                    batch.leave_out(where, len(drawn) - len(answer.label.regions), "drawn as key points")
                    batch.rectangles[where] += sum(map(_is_rectangle, drawn))
                    if batch.schema and batch.schema.only_boxes:
                        _check_boxes(drawn, capture.size)
                    takes_choice = answer.label.choice and not (batch.schema and batch.schema.has_masks)
                    if drawn and not answer.label.regions and not takes_choice:
                        continue
                yield capture, answer


def read_answer(annotation: Json, size: Size, source: str) -> Answer:
    """Only `was_cancelled` tells a skip from a capture that was submitted as empty."""
    label = None if annotation.get("was_cancelled") else read_results(annotation["result"], size)
    by = annotation.get("completed_by") or ""
    by = by.get("email", by.get("id")) if isinstance(by, dict) else by
    at = str(annotation.get("updated_at") or "")
    return Answer(label, str(by), at, trusted=bool(annotation.get("ground_truth")), source=source)


def read_results(results: Sequence[Json], size: Size) -> Label:
    shapes = _merged(results)
    regions = [region for shape in shapes if (region := _region(shape, size)) is not None]
    choices = [str(c) for shape in shapes if not _class_of(shape) for c in shape.get("choices", ())]
    return Label(size, tuple(regions), " + ".join(sorted(set(choices))) or None)


def write(export: Export, out: Path) -> Iterator[str]:
    def task(pair: tuple[Capture, Label]) -> Json:
        capture, label = pair
        export.copy_photo(capture, out / "images" / capture.path)
        apart = replace(label, regions=tuple(separate_regions(label, export.schema)))
        data = {IMAGE: f"/data/local-files/?d=images/{quote(capture.path)}"}
        return {"data": data, "annotations": [{"result": write_results(apart, export.schema.only_boxes)}]}

    write_whole(out / "tasks.json", json.dumps(list(parallel_map(task, export.labelled, "Writing"))))
    export.write_sheet(out, lambda capture: f"images/{capture.path}")
    yield from export.ignored_pixels_lost("Label Studio")


def write_results(label: Label, as_boxes: bool = False) -> list[Json]:
    """One editable brush region, or rectangle, for each of the label's regions."""
    drawn_on = {"original_width": label.size[0], "original_height": label.size[1], "image_rotation": 0}
    tool, kind = (BOX, "rectanglelabels") if as_boxes else (BRUSH, "brushlabels")
    results: list[Json] = []
    for index, region in enumerate(label.regions):
        if as_boxes:
            percents = (100 * np.reshape(region.box, (2, 2)) / label.size).ravel().tolist()
            value: Json = dict(zip(BOX_KEYS, percents, strict=True), rotation=0)
        else:
            value = {"format": "rle", "rle": brush.encode(region, label.size)}
        value[kind] = [region.name]
        results.append({"id": f"r{index}", "from_name": tool, "type": kind, "value": value, **drawn_on})
    if label.choice is not None:
        results.append({"id": "choice", "from_name": CHOICE, "type": "choices", "value": {"choices": [label.choice]}})
    return [{**result, "to_name": IMAGE} for result in results]


def _merged(results: Sequence[Json]) -> list[Json]:
    """One region may be several results that share an id: its shape, its class, choices about it."""
    shapes: dict[object, Json] = {}
    for index, result in enumerate(results):
        if "value" in result:  # relations have none
            drawn_on = {key: result[key] for key in ("original_width", "original_height") if result.get(key)}
            shapes.setdefault(result.get("id") or index, {}).update(result["value"], **drawn_on)
    return list(shapes.values())


def _drawn(results: Sequence[Json]) -> list[Json]:
    return [shape for shape in _merged(results) if "x" in shape or not AREA_KEYS.isdisjoint(shape)]


def _is_rectangle(shape: Json) -> bool:
    return AREA_KEYS & shape.keys() == {"height"}


def _check_boxes(shapes: Sequence[Json], size: Size) -> None:
    for shape in shapes:
        if _is_rectangle(shape) and not shape.get("rotation"):
            corners = np.array([shape[key] for key in BOX_KEYS], float).reshape(2, 2).cumsum(axis=0)
            geometry.upright_box("", (corners * size / 100).ravel(), size)


def _is_min(document: Any) -> bool:
    return isinstance(document, list) and any(isinstance(row, dict) and "annotation_id" in row for row in document)


def _image_of(data: Json) -> str:
    texts = [value for value in data.values() if isinstance(value, str)]
    photos = [text for text in texts if IMAGE_SUFFIXES & {suffix(text), suffix(text.partition("?")[0])}]
    if isinstance(data.get(IMAGE), str):
        return str(data[IMAGE])
    if len(photos) != 1:
        raise ValueError(f'its data names {len(photos)} photos. Put the labelled one under "{IMAGE}"')
    return photos[0]


def _from_min(batch: Batch, row: Json) -> Iterator[Json]:
    """JSON-MIN has a row an annotation, and writes a choice just as it writes the task's own data."""
    if not row.get("annotation_id"):
        return
    fields = {key: value for key, value in row.items() if key not in MIN_KEYS}
    lists = (value if isinstance(value, list) else [value] for value in fields.values())
    results = [{"value": item} for items in lists for item in items if isinstance(item, dict)]
    texts = {key: value for key, value in fields.items() if isinstance(value, str) and value != _image_of(row)}
    if batch.schema is not None and batch.schema.classes:
        texts = {key: text for key, text in texts.items() if key == CHOICE or batch.schema.class_named(text)}
    if len(texts) > 1 and not results and (batch.schema is None or not batch.schema.has_masks):
        raise ValueError(f"any of {', '.join(texts)} could be its class. Give --classes, or export as JSON")
    results += [{"value": {"choices": [text]}} for text in texts.values() if len(texts) == 1]
    yield {"result": results, "completed_by": row.get("annotator"), "updated_at": row.get("updated_at")}


def _class_of(shape: Json) -> str | None:
    return next((str(names[0]) for key, names in shape.items() if key.endswith("labels") and names), None)


def _region(shape: Json, size: Size) -> Region | None:
    if AREA_KEYS.isdisjoint(shape):
        return None  # a choice, a key point or a note
    name = _class_of(shape)
    if name is None:
        raise ValueError("a region has no class. Select it in Label Studio and give it one")
    drawn_on = (int(shape.get("original_width", size[0])), int(shape.get("original_height", size[1])))
    geometry.scale_between(drawn_on, size)
    if "rle" in shape:
        return geometry.rescaled(brush.decode(name, shape["rle"], drawn_on), drawn_on, size)
    if "imageDataURL" in shape:
        with opened(base64.b64decode(shape["imageDataURL"].rpartition(",")[2])) as image:
            alpha = np.asarray(image.convert("RGBA"))[..., 3]
        return geometry.rescaled(Region.of(name, alpha > brush.OPAQUE_ABOVE), image.size, size)
    return geometry.polygon(name, _outline(shape, np.array(size) / 100), size)


def _outline(shape: Json, pixels_a_percent: np.ndarray) -> np.ndarray:
    def pair(data: Json, first: str = "x", second: str = "y") -> np.ndarray:
        return np.asarray(np.array([data[first], data[second]], float) * pixels_a_percent)

    if "points" in shape:
        return np.asarray(np.array(shape["points"], float).reshape(-1, 2) * pixels_a_percent)
    if "radiusX" in shape:
        return geometry.ellipse_points(pair(shape), pair(shape, "radiusX", "radiusY"), float(shape.get("rotation", 0)))
    if "height" in shape:
        return geometry.rectangle_points(pair(shape), pair(shape, "width", "height"), float(shape.get("rotation", 0)))
    if not shape.get("closed", True):
        raise ValueError("a vector region is an open line. Close it")
    vertices, t = shape["vertices"], CURVE_STEPS
    curves = []
    for start, end in zip(vertices, vertices[1:] + vertices[:1], strict=True):
        leaving = pair(start.get("isBezier") and start.get("controlPoint2") or start)
        arriving = pair(end.get("isBezier") and end.get("controlPoint1") or end)
        ends = (1 - t) ** 3 * pair(start) + t**3 * pair(end)
        curves.append(ends + 3 * t * (1 - t) * ((1 - t) * leaving + t * arriving))
    return np.concatenate(curves) if curves else np.zeros((0, 2))
