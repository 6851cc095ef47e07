"""Masks in FiftyOne."""

from typing import Any

import fiftyone as fo
import numpy as np

from pipeline.browse.documents import Document
from pipeline.browse.raw_documents import embedded, packed
from pipeline.browse.views import View
from pipeline.core import geometry
from pipeline.core.records import Box, Capture, Label, Prediction, Region, Size
from pipeline.core.study import Study
from pipeline.data.labels.objects import Instance, separate_regions
from pipeline.inference.object_verdicts import decision_of

MOST_MASK_SIDE = 1024  # larger masks are only shown, and at screen size
OVERLAYS = {"failures": "#ff3d00", "errors": "#ffea00", "truth": "#00e676", "prediction": "#ff40c8"}  # topmost first
FINDING = "touching"
AREAS = {"area_px": fo.IntField, "area_mm2": fo.FloatField}
FACTS = {"part_area_px": fo.IntField, "touches": fo.BooleanField, "outcome": fo.StringField, "iou": fo.FloatField}
FIELDS = {
    **dict.fromkeys(OVERLAYS, fo.Detections),
    "touching": fo.IntField,
    **{f"{own}.detections.{name}": kind for own in ("truth", "prediction", "errors") for name, kind in AREAS.items()},
    **{f"truth.detections.{name}": kind for name, kind in FACTS.items()},
    "prediction.detections.risk": fo.FloatField,
    "prediction.detections.decision": fo.StringField,
    "failures.detections.detail": fo.StringField,
}


def views(study: Study) -> list[View]:
    """Beside those of every study, and one for each kind of failure that happened."""
    return []


def overlays(
    capture: Capture, label: Label | None, prediction: Prediction | None, found: Any, study: Study
) -> Document:
    objects = found.get("objects", [])
    about = {(item["name"], tuple(item["box"])): item["facts"] for item in objects}
    true = separate_regions(label, study) if label else []
    wrong = [Region.from_json(region) for region in found.get("errors", ())]
    failures = [
        embedded("Detection", label=kind, detail=detail, bounding_box=_relative(box, capture.size))
        for kind, detail, box in found.get("failures", ())
    ]
    return {
        "truth": label and _detections([_detection(r, capture, study, **about.get((r.name, r.box), {})) for r in true]),
        "prediction": prediction
        and _detections([_detection(r, capture, study, **_verdict(r, prediction)) for r in prediction.label.regions]),
        "errors": _detections([_detection(region, capture, study) for region in wrong]),
        "failures": _detections(failures),
        "touching": sum(item["facts"]["touches"] for item in objects),
    }


def _detections(detections: list[Document]) -> Document:
    return {"_cls": "Detections", "detections": detections}


def _verdict(region: Region, prediction: Prediction) -> dict[str, Any]:
    return {"risk": region.risk, "decision": decision_of(Instance(region), prediction)} if region.decision else {}


def _detection(region: Region, capture: Capture, study: Study, **facts: Any) -> Document:
    facts |= {"label": region.name, "confidence": region.score, "bounding_box": _relative(region.box, capture.size)}
    if study.only_boxes:
        return embedded("Detection", **facts)
    mask = region.mask
    if max(mask.shape) > MOST_MASK_SIDE:
        mask = geometry.resize_ids(mask.view(np.uint8), geometry.fitted(region.box[2:], MOST_MASK_SIDE)).view(bool)
    if capture.mm_per_px:
        facts["area_mm2"] = region.area * capture.mm_per_px**2
    return embedded("Detection", area_px=region.area, mask=packed(mask), **facts)


def _relative(box: Box, size: Size) -> list[float]:
    return [box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]]
