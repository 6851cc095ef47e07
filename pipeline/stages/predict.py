from pipeline.captures.catalog import Catalog
from pipeline.errors import NotReadyError
from pipeline.inference.stored import predict_captures, save_predictions
from pipeline.progress import log
from pipeline.workspace import Workspace


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    captures = Catalog.load(workspace.build(study) / "captures.json").captures
    try:
        predictions = predict_captures(workspace.model(study), workspace.source(study), captures, workspace.cache)
    except NotReadyError as reason:
        predictions = {}
        log.info(reason)
    save_predictions(workspace.build(study) / "predictions.json", predictions)
