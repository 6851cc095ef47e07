"""Keeps each batch's .dvc file in step with its folder. Run as a module, this is git's pre-commit hook."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from pipeline.core.workspace import Workspace
from pipeline.data import git
from pipeline.data.captures.scan import list_files
from pipeline.support.errors import UserError
from pipeline.support.files import write_whole
from pipeline.support.progress import log


def track(workspace: Workspace, folder: Path) -> bool:
    """False while another DVC command, such as a stage of `dvc repro`, holds the folder."""
    from dvc.exceptions import DvcException
    from dvc.lock import LockError
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.WARNING)  # its hints would bury ours
    # DVC writes these in place, and stops at one that a kill or a full disk left empty.
    for file in (workspace.root / ".dvc" / "tmp" / "rwlock", Path(f"{folder}.dvc")):
        if file.is_file() and not file.stat().st_size:
            file.unlink()
    try:
        with Repo(str(workspace.root)) as repo:
            # DVC's relinking deletes each file and puts it back. Without it, `dvc checkout` must be told of the folder.
            repo.add(str(folder), relink=False)
            repo.state.save_link(str(folder), repo.fs)
    except LockError:
        return False
    except (DvcException, sqlite3.Error) as error:
        raise UserError(f"DVC could not track {folder} ({error}). Put that right, and run this again.") from error
    return True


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
            listing = workspace.root / ".dvc/cache/files/md5" / tracked["md5"][:2] / tracked["md5"][2:]
            is_whole = len(own) >= tracked.get("nfiles", 0) or (
                sum(len(files[batch]) - _tracked(batch).get("nfiles", 0) for batch in files) >= 0
            )
            if is_whole and listing.is_file():
                yield pointer


def _tracked(pointer: Path) -> dict[str, Any]:
    try:
        return dict(YAML(typ="safe").load(pointer)["outs"][0])
    except YAMLError, TypeError:  # in the middle of a merge, or of an `add`
        return {}


if __name__ == "__main__":
    here = Workspace(Path.cwd())
    try:
        git.stage(here.root, keep_changes_by_hand(here))
    except UserError as error:
        raise SystemExit(f"Error: {error}") from error
