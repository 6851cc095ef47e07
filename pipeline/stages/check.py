from pipeline.core import storage
from pipeline.core.workspace import Workspace
from pipeline.support.errors import UserError
from pipeline.tasks.registry import task_of

SCHEMA = {"task", "classes", "parts"}
READ_BY = {
    "ingest": {"source"},
    "labels": SCHEMA,
    "split": {"split"},
    "augment": SCHEMA | {"augment"},
    "train": {"train"},
    "package": {"line", "split", "train"},
    "evaluate": None,  # all of them
}


def run(workspace: Workspace, name: str) -> None:
    study = workspace.study(name)
    if not workspace.source(study).is_dir() and name not in (workspace.params().get("samples") or {}):
        raise UserError(f"params.yaml: studies.{name}.source: there is no folder {study.source}.")
    if study.line.mm_per_px and not study.line.frame and workspace.source(study).is_dir():
        from pipeline.data.dataset import Dataset

        Dataset.current(workspace, study).scaled_frames()  # or it would fail after training, with the model removed
    dealt = {stage: study.model_dump(include=keys) for stage, keys in READ_BY.items()}
    dealt["augment"]["augment"]["size"] = study.input_size
    dealt["train"]["train"] = study.train.for_the_network()
    del dealt["package"]["train"]["device"]
    for stage, version in task_of(study).recipe_versions.items():
        dealt[stage] |= {"recipe": version} if version > 1 else {}  # the first release wrote none
    for stage, params in dealt.items():
        storage.STAGE_PARAMS.write(workspace.build(study) / "params" / f"{stage}.json", params)
