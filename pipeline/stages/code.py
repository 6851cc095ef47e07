import os
from contextlib import suppress
from pathlib import Path

from pipeline.core.study import is_study_name
from pipeline.core.template import OUTDATED, is_outdated
from pipeline.core.upgrades import pending_change
from pipeline.core.workspace import Workspace
from pipeline.data.captures.stamps import folder_digest
from pipeline.data.git import set_up_clone, unknown_records
from pipeline.data.summary import annotations_digest
from pipeline.stages import STAGES
from pipeline.support.code_hash import code_hash
from pipeline.support.errors import UserError
from pipeline.support.files import digest, write_whole
from pipeline.support.progress import log

# These follow their recipe's version and not their code. A dvc.yaml from the first release still looks for this text.
BY_RECIPE = "7ec8dba9f8bf2140d22e"
READ_INPUTS = ("ingest", "labels", "split", "evaluate")


def run(workspace: Workspace, _: str) -> None:
    set_up_clone(workspace.root)
    _check_experiment(workspace)
    inputs: dict[str, str] = {}
    for name in filter(is_study_name, workspace.study_names()):
        # DVC wants every dependency to exist, and warns of an empty one. A study that `add` made has its names.
        if not any((names := workspace.root / "annotations" / name / "names").glob("*")):
            write_whole(names / ".keep", "")
        if change := pending_change(workspace.root / "models" / name):
            log.info(f"{name}: {change}")
        inputs |= _inputs(workspace, name)
    marks = {
        stage: BY_RECIPE if stage in ("train", "package") else code_hash(f"pipeline.stages.{stage}") for stage in STAGES
    }
    if is_outdated(workspace):
        log.info(OUTDATED)
        marks |= {stage: digest(marks[stage] + repr(inputs)) for stage in READ_INPUTS}  # it depends on these alone
    for file, mark in (marks | inputs).items():
        write_whole(workspace.root / "build" / ".code" / file, mark)


def _inputs(workspace: Workspace, name: str) -> dict[str, str]:
    """DVC hashes what a stage depends on after the stage has run, and so takes a change meanwhile as dealt with."""
    annotations, captures = workspace.root / "annotations" / name, ""
    if name not in (workspace.params().get("samples") or {}):  # those are rendered later
        with suppress(UserError):  # `check` reports it, and stops this study alone
            captures = folder_digest(workspace.source(workspace.study(name)), workspace.cache)
    return {f"{name}.captures": digest(captures), f"{name}.annotations": annotations_digest(annotations)}


def _check_experiment(workspace: Workspace) -> None:
    """One that runs apart has only the files that git knew of."""
    home = Path(os.environ.get("DVC_ROOT", workspace.root)).resolve()
    if home != workspace.root and (unknown := unknown_records(home)):
        raise UserError(
            f"This experiment lacks {unknown[0]}, which git does not know. Run `git add -A`, and try again."
        )
