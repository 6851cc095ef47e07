"""`packhouse init`."""

import logging
import shutil
import subprocess
from pathlib import Path

from dvc.config import ConfigError
from dvc.repo import Repo

from pipeline.core.study import Study
from pipeline.core.template import is_outdated, template
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import GUIDELINES
from pipeline.data.git import add_lines, set_up_clone
from pipeline.support.errors import UserError
from pipeline.support.files import write_whole
from pipeline.support.progress import log
from pipeline.tasks.registry import task_of

logging.getLogger("dvc").setLevel(logging.WARNING)  # its hints would bury ours


def create_workspace(folder: Path, samples: bool = False, remote: str | None = None) -> Workspace:
    """Run again on a workspace, this refreshes dvc.yaml and leaves all else as it is."""
    workspace = Workspace(folder.resolve())
    root = workspace.root
    if shutil.which("git") is None:
        raise UserError("A workspace is a git repository, and git is not installed. Install it, and try again.")
    if workspace.params_file.exists():
        workspace.params()  # someone else's params.yaml is refused before anything is touched
    root.mkdir(parents=True, exist_ok=True)
    if not (root / ".git").exists():
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=root, check=True)
    _set_up_dvc(root, remote)
    for name in ("gitignore", "gitattributes"):
        add_lines(root / f".{name}", template(name))
    set_up_clone(root)
    _write_graph(workspace)
    if not workspace.params_file.exists():
        params = template("params.yaml")
        write_whole(
            workspace.params_file, params if samples else params.partition("studies:")[0] + "studies: {}\nsamples: {}\n"
        )
        for name in workspace.study_names():
            write_guidelines(workspace, workspace.study(name))
    return workspace


def write_guidelines(workspace: Workspace, study: Study) -> None:
    file = workspace.annotations(study) / GUIDELINES
    if not file.exists():
        write_whole(file, template(GUIDELINES) + task_of(study).editor.GUIDELINES)


def _set_up_dvc(root: Path, remote: str | None) -> None:
    if remote and "://" not in remote:
        remote = str(Path(remote).expanduser().resolve())
    with Repo(str(root)) if (root / ".dvc").is_dir() else Repo.init(str(root)) as repo:
        try:
            with repo.config.edit() as config:
                config["core"].update(analytics=False, check_update=False)
                if remote:
                    config["remote"]["storage"] = {"url": remote}
                    config["core"]["remote"] = "storage"
        except ConfigError as error:
            raise UserError(f"DVC cannot use {remote} as a remote ({error}).") from error


def _write_graph(workspace: Workspace) -> None:
    file = workspace.root / "dvc.yaml"
    if file.exists():
        if not is_outdated(workspace):
            return
        write_whole(file.with_name("dvc.yaml.old"), file.read_bytes())
        log.info("Refreshed dvc.yaml. If the old one had stages of your own, copy them from dvc.yaml.old.")
    write_whole(file, template("dvc.yaml"))
