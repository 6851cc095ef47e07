from pipeline.code_hash import code_hash
from pipeline.files import write_whole
from pipeline.progress import log
from pipeline.recipe_versions import pending_change
from pipeline.stages import STAGES
from pipeline.study import is_study_name
from pipeline.template import OUTDATED, is_outdated
from pipeline.workspace import Workspace

# These follow their recipe's version and not their code. A dvc.yaml from the first release still looks for this text.
BY_RECIPE = "7ec8dba9f8bf2140d22e"


def run(workspace: Workspace, _: str) -> None:
    if is_outdated(workspace):
        log.info(OUTDATED)
    for name in filter(is_study_name, workspace.study_names()):
        # DVC wants every dependency to exist, and warns of an empty one. A study that `add` made has its names.
        if not any((names := workspace.root / "annotations" / name / "names").glob("*")):
            write_whole(names / ".keep", "")
        if change := pending_change(workspace.root / "models" / name):
            log.info(f"{name}: {change}")
    for stage in STAGES:
        mark = BY_RECIPE if stage in ("train", "package") else code_hash(f"pipeline.stages.{stage}")
        write_whole(workspace.root / "build" / ".code" / stage, mark)
