"""What evaluation found about each capture, kept so that browsing has nothing to compute."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pipeline.core import storage
from pipeline.core.records import Prediction
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.dataset import Dataset
from pipeline.data.summary import Summary, inputs_digest
from pipeline.evaluation.image_result import TrueObject
from pipeline.evaluation.predictions import load_predictions, predict_captures
from pipeline.evaluation.results import Evaluation
from pipeline.inference.card import Card
from pipeline.support.errors import NotReadyError


def findings(evaluation: Evaluation) -> dict[str, Any]:
    issues = {issue.path: issue for issue in evaluation.label_issues}
    by_path: dict[str, dict[str, Any]] = {}
    for path, row in evaluation.slices.to_dict("index").items():
        slices = {column: value for column, value in row.items() if isinstance(value, str)}
        found: dict[str, Any] = {"slices": slices, "poor": evaluation.poor.get(path)}
        if path in issues:
            found |= {"issue_score": issues[path].score, "issue": issues[path].reason}
        if result := evaluation.results.get(path):
            found["score"] = round(result.score, 4)
            found["failures"] = [[f.kind, f.detail, f.region and f.region.box] for f in result.failures]
            found["objects"] = [_object(item) for item in result.objects]
            found["errors"] = [region.to_json() for region in result.wrong_pixels]
        by_path[path] = found
    return {"captures": by_path, "weak_slices": [asdict(weak) for weak in evaluation.weak_slices]}


def latest_findings(workspace: Workspace, study: Study) -> tuple[Dataset, Mapping[str, Prediction], dict[str, Any]]:
    """What `evaluate` stored, unless the study has changed since; then they are worked out with the model there is."""
    build = workspace.build(study)
    stored = [build / f"{name}.json" for name in ("summary", "findings", "predictions", "captures", "labels", "split")]
    if all(file.is_file() for file in stored) and Summary.load(stored[0]).inputs == inputs_digest(workspace, study):
        return Dataset.built(workspace, study), load_predictions(stored[2]), storage.FINDINGS.read(stored[1])
    dataset, model = Dataset.current(workspace, study), workspace.model(study)
    try:
        usable = Card.load(model).fits(study)
    except NotReadyError:
        usable = False
    predictions = predict_captures(model, dataset.source, dataset.catalog.captures, workspace.cache) if usable else {}
    return dataset, predictions, findings(Evaluation.of(workspace, dataset, predictions))


def _object(item: TrueObject) -> dict[str, Any]:
    facts = {"part_area_px": item.part_area or None, "touches": item.touches, "outcome": item.outcome, "iou": item.iou}
    return {"name": item.region.name, "box": item.region.box, "facts": facts}
