from pipeline.core.workspace import Workspace
from pipeline.data.captures.catalog import Catalog
from pipeline.evaluation.predictions import predict_captures, save_predictions
from pipeline.support.errors import NotReadyError
from pipeline.support.progress import log


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    captures = Catalog.load(workspace.build(study) / "captures.json").captures
    try:
        predictions = predict_captures(workspace.model(study), workspace.source(study), captures, workspace.cache)
    except NotReadyError as reason:
        predictions = {}
        log.info(reason)
    save_predictions(workspace.build(study) / "predictions.json", predictions)
