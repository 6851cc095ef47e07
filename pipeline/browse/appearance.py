"""The dataset's fields, and how the App shows them."""

from collections.abc import Sequence

import fiftyone as fo
from fiftyone.core.odm.dataset import ActiveFields, SidebarGroupDocument

from pipeline.core.study import Study

TEXTS = ("capture", "path", "split", "group", "photo", "issue", "poor")
NUMBERS = ("score", "issue_score", "doubt")
OBJECT_FACTS = {
    "area_px": fo.IntField,
    "area_mm2": fo.FloatField,
    "part_area_px": fo.IntField,
    "touches": fo.BooleanField,
    "outcome": fo.StringField,
    "iou": fo.FloatField,
}
# The App draws the first on top.
COLOURS = {"failures": "#ff3d00", "errors": "#ffea00", "truth": "#00e676", "prediction": "#ff40c8"}


def declare_fields(dataset: fo.Dataset, study: Study, columns: Sequence[str]) -> None:
    fields = {name: fo.StringField() for name in (*TEXTS, *columns)} | {name: fo.FloatField() for name in NUMBERS}
    fields |= {"labelled": fo.BooleanField(), "failure_kinds": fo.ListField(fo.StringField())}
    if study.has_masks:
        fields |= {name: fo.EmbeddedDocumentField(fo.Detections) for name in COLOURS} | {"touching": fo.IntField()}
        facts = {f"truth.detections.{name}": kind() for name, kind in OBJECT_FACTS.items()}
        facts |= {f"prediction.detections.{name}": OBJECT_FACTS[name]() for name in ("area_px", "area_mm2")}
        facts |= {"errors.detections.area_px": fo.IntField(), "errors.detections.area_mm2": fo.FloatField()}
        facts |= {"failures.detections.detail": fo.StringField()}
    else:
        fields |= {name: fo.EmbeddedDocumentField(fo.Classification) for name in ("truth", "prediction")}
        fields |= {"heat": fo.EmbeddedDocumentField(fo.Heatmap), "decision": fo.StringField()}
        facts = {}
    if dataset.has_sample_field("truth") and dataset.get_field("truth").document_type != fields["truth"].document_type:
        dataset.delete_sample_fields(["truth", "prediction"])  # the study's task was changed
    dataset.media_type = "image"
    dataset._merge_sample_field_schema(fields)
    dataset._merge_sample_field_schema(facts)


def set_appearance(dataset: fo.Dataset, study: Study) -> None:
    shown = list(COLOURS) if study.has_masks else ["truth", "prediction", "heat"]
    groups = {
        "tags": [],
        "labels": shown,
        "findings": [
            "score",
            "failure_kinds",
            "touching" if study.has_masks else "decision",
            "issue",
            "issue_score",
            "poor",
            "doubt",
        ],
        "capture": ["path", "split", "group", "labelled", "photo"],
    }
    config = dataset.app_config
    config.active_fields = ActiveFields(paths=[*shown, "tags"], exclude=False)
    config.sidebar_groups = [SidebarGroupDocument(name=name, paths=paths) for name, paths in groups.items()]
    colours = [{"path": name, "fieldColor": colour} for name, colour in COLOURS.items() if name in shown]
    scales = [] if study.has_masks else [{"path": "heat", "name": "inferno"}]
    config.color_scheme = fo.ColorScheme(color_by="field", opacity=0.45, fields=colours, colorscales=scales)
    dataset.save()
