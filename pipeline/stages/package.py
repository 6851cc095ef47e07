import json
from pathlib import Path

from pipeline.captures.catalog import Catalog
from pipeline.inference.card import check_ready
from pipeline.inference.packaging import package
from pipeline.progress import log
from pipeline.splits import Split
from pipeline.stages.readiness import reason_kept_in
from pipeline.training_set import TrainingSet
from pipeline.workspace import Workspace


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    build = workspace.build(study)
    with reason_kept_in(workspace.model(study)):
        check_ready(build / "trained")
        by_path = Split.load(build / "split.json").groups
        groups = {capture.id: by_path[capture.path] for capture in Catalog.load(build / "captures.json").captures}
        card = package(study, build / "trained", TrainingSet.load(build / "augmented"), groups, workspace.model(study))
        scored = _last_scored(workspace.reports(study) / "metrics.json")
        replaced = f", in place of model {scored}" if scored not in ("", card.id) else ""
        log.info(f"{name}: model {card.id} is in models/{name}{replaced}.")


def _last_scored(metrics: Path) -> str:
    """DVC has deleted the old model by now, but not its scores."""
    try:
        return str(json.loads(metrics.read_bytes()).get("model", ""))
    except OSError, ValueError:
        return ""
