"""Classes in FiftyOne."""

from itertools import permutations
from typing import Any

import fiftyone as fo

from pipeline.browse.documents import Document
from pipeline.browse.raw_documents import embedded, packed
from pipeline.browse.views import View
from pipeline.core.records import Capture, Label, Prediction
from pipeline.core.study import Study

OVERLAYS = {"truth": "#00e676", "prediction": "#ff40c8", "heat": None}
FINDING = "decision"
FIELDS = {"truth": fo.Classification, "prediction": fo.Classification, "heat": fo.Heatmap, "decision": fo.StringField}
MOST_CLASSES_PAIRED = 4  # beyond that, only confusions that happened get a view


def views(study: Study) -> list[View]:
    passed = [View(f"{name} passed", {"truth.label": name, "decision": "pass"}) for name in study.line.reject]
    pairs = permutations(study.classes, 2) if len(study.classes) <= MOST_CLASSES_PAIRED else ()
    return passed + [View(kind, {"failure_kinds": kind}) for kind in map(" called ".join, pairs)]


def overlays(
    capture: Capture, label: Label | None, prediction: Prediction | None, found: Any, study: Study
) -> Document:
    document: Document = {"truth": label and embedded("Classification", label=label.choice)}
    if prediction is None:
        return document | {"prediction": None, "heat": None, "decision": None}
    choice = str(prediction.label.choice)
    return document | {
        "prediction": embedded("Classification", label=choice, confidence=prediction.probabilities[choice]),
        "heat": None
        if prediction.heat is None
        else embedded("Heatmap", map=packed(prediction.heat), range=[0.0, 255.0]),
        "decision": prediction.decision,
    }
