"""The dataset's fields, and how the App shows them."""

from collections.abc import Sequence
from typing import Any

import fiftyone as fo
from fiftyone.core.odm.dataset import ActiveFields, SidebarGroupDocument

from pipeline.core.study import Study
from pipeline.tasks.registry import task_of

TEXTS = ("capture", "path", "split", "group", "photo", "issue", "poor")
NUMBERS = ("score", "issue_score", "doubt")


def declare_fields(dataset: fo.Dataset, study: Study, columns: Sequence[str]) -> None:
    fields: dict[str, Any] = dict.fromkeys((*TEXTS, *columns), fo.StringField) | dict.fromkeys(NUMBERS, fo.FloatField)
    fields |= {"labelled": fo.BooleanField, **task_of(study).browsing.FIELDS}
    if dataset.has_sample_field("truth") and dataset.get_field("truth").document_type != fields["truth"]:
        dataset.delete_sample_fields(["truth", "prediction"])  # the study's task was changed
    dataset.media_type = "image"
    dataset.add_sample_field("failure_kinds", fo.ListField, subfield=fo.StringField)
    present = dataset.get_field_schema(flat=True)
    for name, kind in fields.items():
        if name not in present:
            dataset.add_sample_field(name, *([fo.EmbeddedDocumentField] if issubclass(kind, fo.Label) else []), kind)


def set_appearance(dataset: fo.Dataset, study: Study) -> None:
    browsing = task_of(study).browsing
    shown = list(browsing.OVERLAYS)
    groups = {
        "tags": [],
        "labels": shown,
        "findings": ["score", "failure_kinds", browsing.FINDING, "issue", "issue_score", "poor", "doubt"],
        "capture": ["path", "split", "group", "labelled", "photo"],
    }
    config = dataset.app_config
    config.active_fields = ActiveFields(paths=[*shown, "tags"], exclude=False)
    config.sidebar_groups = [SidebarGroupDocument(name=name, paths=paths) for name, paths in groups.items()]
    colours = [{"path": name, "fieldColor": colour} for name, colour in browsing.OVERLAYS.items() if colour]
    scales = [{"path": name, "name": "inferno"} for name, colour in browsing.OVERLAYS.items() if not colour]
    config.color_scheme = fo.ColorScheme(color_by="field", opacity=0.45, fields=colours, colorscales=scales)
    dataset.save()
