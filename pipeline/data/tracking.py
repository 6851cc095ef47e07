"""Keeps each batch's .dvc file in step with its folder."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from pipeline.core.workspace import Workspace
from pipeline.data import git
from pipeline.data.captures.scan import list_files
from pipeline.data.dvc_internals import has_list, track
from pipeline.support.files import write_whole
from pipeline.support.progress import log


def track_when_free(workspace: Workspace, folder: Path) -> None:
    if not track(workspace, folder):
        log.info("Waiting for another DVC command to let go of the study's captures.")
        while not track(workspace, folder):
            time.sleep(1)


def keep_changes_by_hand(workspace: Workspace) -> list[str]:
    """Git ignores a batch's folder, and `dvc pull` would undo a move in it. Returns the .dvc files that changed."""
    git.set_up_clone(workspace.root)
    changed = []
    for pointer in [own for source in workspace.root.glob("data/raw/*/") for own in _touched(workspace, source)]:
        started, before, listing = time.time_ns(), pointer.read_bytes(), _tracked(pointer)["md5"]
        if track(workspace, pointer.with_suffix("")):
            if _tracked(pointer)["md5"] == listing:
                write_whole(pointer, before)
            else:
                changed.append(pointer.relative_to(workspace.root).as_posix())
            os.utime(pointer, ns=(started, started))
    return changed


def _touched(workspace: Workspace, source: Path) -> Iterator[Path]:
    """Batches that changed after their .dvc file. One that is behind a pull, or partly fetched, must not replace it."""
    folders = {pointer: pointer.with_suffix("") for pointer in sorted(source.glob("*.dvc"))}
    files = {pointer: [folder / path for path in list_files(folder)] for pointer, folder in folders.items()}
    for pointer, own in files.items():
        written = pointer.stat().st_mtime_ns
        if any(path.stat().st_ctime_ns >= written for path in {*own, *(file.parent for file in own)}) and (
            tracked := _tracked(pointer)
        ):
            is_whole = len(own) >= tracked.get("nfiles", 0) or (
                sum(len(files[batch]) - _tracked(batch).get("nfiles", 0) for batch in files) >= 0
            )
            if is_whole and has_list(workspace, tracked["md5"]):
                yield pointer


def _tracked(pointer: Path) -> dict[str, Any]:
    try:
        return dict(YAML(typ="safe").load(pointer)["outs"][0])
    except YAMLError, TypeError:  # in the middle of a merge, or of an `add`
        return {}
