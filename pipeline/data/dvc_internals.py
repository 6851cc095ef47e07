"""All that we use of DVC beyond its commands, which cannot do these without risk to a batch."""

import json
import logging
import sqlite3
from pathlib import Path

from pipeline.core.workspace import Workspace
from pipeline.support.errors import UserError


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


def has_list(workspace: Workspace, md5: str) -> bool:
    """Whether the cache holds the list of a folder's files."""
    return (workspace.root / ".dvc/cache/files/md5" / md5[:2] / md5[2:]).is_file()


def listed_files(md5: str) -> dict[str, str]:
    """The hash of each file of a folder, from the cache or the remote."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            store = repo.cache.local if repo.cache.local.exists(md5) else repo.cloud.get_remote_odb()
            return {entry["relpath"]: entry["md5"] for entry in json.loads(store.fs.read_bytes(store.oid_to_path(md5)))}
    except (DvcException, OSError) as error:
        raise UserError("the other side's files are not in the DVC remote; `dvc push` sends them") from error


def store_list(files: dict[str, str]) -> str:
    """Puts a folder's list of files into the cache, and gives its hash."""
    from dvc.repo import Repo
    from dvc_data.hashfile.hash_info import HashInfo
    from dvc_data.hashfile.tree import Tree

    tree = Tree()
    for path, md5 in files.items():
        tree.add(tuple(path.split("/")), None, HashInfo("md5", md5))
    tree.digest()
    with Repo() as repo:
        repo.cache.local.add(tree.path, tree.fs, tree.oid)
    return str(tree.oid)
