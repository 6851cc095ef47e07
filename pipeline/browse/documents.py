"""A capture as FiftyOne stores it. Writing its documents directly is many times faster than building its objects."""

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from bson import ObjectId

from pipeline.core import geometry
from pipeline.core.records import Box, Capture, Label, Prediction, Region, Size
from pipeline.data.captures.decode import for_browser
from pipeline.data.dataset import Dataset
from pipeline.data.labels.objects import separate_regions
from pipeline.support.files import write_whole

type Document = dict[str, Any]
MOST_MASK_SIDE = 1024  # larger masks are only shown, and at screen size
OWN_FIELDS = {
    *("id", "filepath", "tags", "metadata", "created_at", "last_modified_at", "capture", "path", "split", "group"),
    *("labelled", "score", "doubt", "decision", "touching", "failure_kinds", "issue", "issue_score", "poor", "photo"),
    *("truth", "prediction", "errors", "failures", "heat"),
}


def field_name(column: str) -> str:
    name = re.sub(r"\W", "_", column)
    return f"column_{name}" if name in OWN_FIELDS or not name[0].isalpha() else name


class Documents:
    def __init__(
        self, dataset: Dataset, predictions: Mapping[str, Prediction], findings: Mapping[str, Any], pictures: Path
    ) -> None:
        """`pictures` is where captures that a browser cannot show get a copy that it can."""
        self._dataset, self._predictions, self._findings, self._pictures = dataset, predictions, findings, pictures
        self._copies = Counter(dataset.catalog.photo_of[capture.id] for capture in dataset.catalog.captures)

    def identified(self) -> Iterator[tuple[ObjectId, Capture]]:
        """Sample ids follow from content, so a sample keeps its tags through renames and new models."""
        seen: Counter[str] = Counter()
        for capture in self._dataset.catalog.captures:
            seen[capture.id] += 1
            yield ObjectId(f"{capture.id}{seen[capture.id]:04x}"), capture

    def of(self, capture: Capture) -> Document:
        dataset, found = self._dataset, self._findings[capture.path]
        label, prediction = dataset.labels.by_path.get(capture.path), self._predictions.get(capture.id)
        photo = dataset.catalog.photo_of[capture.id]
        aside = "excluded" if capture.path in dataset.split.excluded else "set aside"
        document = {
            "filepath": str(self._picture(capture)),
            "metadata": {"_cls": "ImageMetadata", "width": capture.size[0], "height": capture.size[1]},
            "capture": capture.id,
            "path": capture.path,
            "split": dataset.split.sides.get(capture.path, aside),
            "group": dataset.split.groups[capture.path],
            "photo": photo if self._copies[photo] > 1 else None,
            "labelled": label is not None,
            "doubt": prediction and prediction.doubt,
            "failure_kinds": sorted({kind for kind, _, _ in found.get("failures", ())}),
            **{name: found.get(name) for name in ("score", "issue", "issue_score", "poor")},
            **{field_name(column): value for column, value in found["slices"].items()},
        }
        overlays = self._masks if dataset.study.has_masks else self._classes
        return document | overlays(capture, label, prediction, found)

    def _picture(self, capture: Capture) -> Path:
        if capture.browsable:
            return self._dataset.file(capture)
        copy = self._pictures / f"{capture.id}.jpg"
        if not copy.exists():
            write_whole(copy, for_browser(self._dataset.file(capture))[0])
        return copy

    def _classes(self, _: Capture, label: Label | None, prediction: Prediction | None, __: Any) -> Document:
        document: Document = {"truth": label and _embedded("Classification", label=label.choice)}
        if prediction is None:
            return document | {"prediction": None, "heat": None, "decision": None}
        choice = str(prediction.label.choice)
        return document | {
            "prediction": _embedded("Classification", label=choice, confidence=prediction.probabilities[choice]),
            "heat": None
            if prediction.heat is None
            else _embedded("Heatmap", map=_packed(prediction.heat), range=[0, 255]),
            "decision": prediction.decision,
        }

    def _masks(self, capture: Capture, label: Label | None, prediction: Prediction | None, found: Any) -> Document:
        objects = found.get("objects", [])
        about = {(item["name"], tuple(item["box"])): item["facts"] for item in objects}
        true = separate_regions(label, self._dataset.study) if label else []
        wrong = [Region.from_json(region) for region in found.get("errors", ())]
        failures = [
            _embedded("Detection", label=kind, detail=detail, bounding_box=_relative(box, capture.size))
            for kind, detail, box in found.get("failures", ())
        ]
        return {
            "truth": label and _detections([_detection(r, capture, **about.get((r.name, r.box), {})) for r in true]),
            "prediction": prediction and _detections([_detection(r, capture) for r in prediction.label.regions]),
            "errors": _detections([_detection(region, capture) for region in wrong]),
            "failures": _detections(failures),
            "touching": sum(item["facts"]["touches"] for item in objects),
        }


def _embedded(kind: str, **fields: Any) -> Document:
    return {"_id": ObjectId(), "_cls": kind, "tags": [], **fields}


def _detections(detections: list[Document]) -> Document:
    return {"_cls": "Detections", "detections": detections}


def _detection(region: Region, capture: Capture, **facts: Any) -> Document:
    mask = region.mask
    if max(mask.shape) > MOST_MASK_SIDE:
        mask = geometry.resize_ids(mask.view(np.uint8), geometry.fitted(region.box[2:], MOST_MASK_SIDE)).view(bool)
    if capture.mm_per_px:
        facts["area_mm2"] = region.area * capture.mm_per_px**2
    shape = {"bounding_box": _relative(region.box, capture.size), "mask": _packed(mask)}
    return _embedded("Detection", label=region.name, confidence=region.score, area_px=region.area, **shape, **facts)


def _relative(box: Box, size: Size) -> list[float]:
    return [box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]]


def _packed(array: np.ndarray) -> bytes:
    """A compressed .npy file, as FiftyOne keeps arrays, at the quickest level."""
    return zlib.compress(_npy_header(array.shape, array.dtype.str) + array.tobytes(), 1)


@lru_cache(maxsize=1 << 14)
def _npy_header(shape: tuple[int, ...], dtype: str) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()
