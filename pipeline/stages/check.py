from pipeline.errors import UserError
from pipeline.files import write_document
from pipeline.workspace import Workspace

SCHEMA = {"task", "classes", "parts"}
READ_BY = {
    "ingest": {"source"},
    "labels": SCHEMA,
    "split": {"split"},
    "augment": SCHEMA | {"augment"},
    "train": {"train"},
    "package": {"line", "split"},
    "evaluate": None,  # all of them
}


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    if not workspace.source(study).is_dir() and name not in (workspace.params().get("samples") or {}):
        raise UserError(f"params.yaml: studies.{name}.source: there is no folder {study.source}.")
    workspace.annotations(study).mkdir(parents=True, exist_ok=True)  # DVC wants every dependency to exist
    for stage, keys in READ_BY.items():
        write_document(workspace.build(study) / "params" / f"{stage}.json", study.model_dump(include=keys))
