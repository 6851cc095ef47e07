import json
from pathlib import Path

from pipeline.calibration.packaging import package
from pipeline.core.workspace import Workspace
from pipeline.data.dataset import Dataset
from pipeline.data.training_set import TrainingSet
from pipeline.inference.card import check_ready
from pipeline.stages.readiness import reason_kept_in
from pipeline.support.progress import log


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    build = workspace.build(study)
    with reason_kept_in(workspace.model(study)):
        check_ready(build / "trained")
        data = TrainingSet.load(build / "augmented")
        card = package(Dataset.built(workspace, study), build / "trained", data, workspace.model(study))
        scored = _last_scored(workspace.reports(study) / "metrics.json")
        replaced = f", in place of model {scored}" if scored not in ("", card.id) else ""
        log.info(f"{name}: model {card.id} is in models/{name}{replaced}.")


def _last_scored(metrics: Path) -> str:
    """DVC has deleted the old model by now, but not its scores."""
    try:
        return str(json.loads(metrics.read_bytes()).get("model", ""))
    except OSError, ValueError:
        return ""
