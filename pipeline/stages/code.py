from pipeline.code_hash import code_hash
from pipeline.files import write_whole
from pipeline.progress import log
from pipeline.stages import STAGES
from pipeline.study import is_study_name
from pipeline.template import OUTDATED, is_outdated
from pipeline.workspace import Workspace


def run(workspace: Workspace, _: str) -> None:
    if is_outdated(workspace):
        log.info(OUTDATED)
    for name in filter(is_study_name, workspace.study_names()):
        # DVC wants every dependency to exist, and warns of an empty one. A study that `add` made has its names.
        if not any((names := workspace.root / "annotations" / name / "names").glob("*")):
            write_whole(names / ".keep", "")
    for stage in STAGES:
        write_whole(workspace.root / "build" / ".code" / stage, code_hash(f"pipeline.stages.{stage}"))
