from pipeline.code_hash import code_hash
from pipeline.files import write_whole
from pipeline.progress import log
from pipeline.stages import STAGES
from pipeline.template import OUTDATED, is_outdated
from pipeline.workspace import Workspace


def run(workspace: Workspace, _: str) -> None:
    if is_outdated(workspace):
        log.info(OUTDATED)
    for stage in STAGES:
        write_whole(workspace.root / "build" / ".code" / stage, code_hash(f"pipeline.stages.{stage}"))
