"""What Packhouse asks of a workspace's git repository."""

import os
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

from pipeline.support.files import write_whole

MERGED_BY_US = ("/params.yaml", "/annotations/**/*.json", "/data/**/*.dvc")
HOOK_START = "#!/bin/sh\n# Written by Packhouse: a commit also keeps photos that were moved by hand.\n"


def git(root: Path, *arguments: str, given: str = "") -> str:
    """What it prints, which is nothing where it fails."""
    done = subprocess.run(["git", *arguments], cwd=root, input=os.fsencode(given), capture_output=True)
    return os.fsdecode(done.stdout)


def unknown_records(root: Path) -> list[str]:
    """Batches and annotations that git has not been told of."""
    listed = git(
        root, "ls-files", "-zo", "--exclude-standard", "annotations/*/*/*.json", "data/*.dvc", "data/*.gitignore"
    )
    return listed.split("\0")[:-1]


def stage(root: Path, paths: list[str]) -> None:
    git(root, "update-index", "--add", "-z", "--stdin", given="".join(f"{path}\0" for path in paths))


def stage_new_records(root: Path) -> None:
    """`dvc exp run --temp` and `--queue` see only the files that git knows."""
    if is_in_git(root):
        stage(root, unknown_records(root))


def is_in_git(root: Path) -> bool:
    config = root / ".dvc" / "config"
    return (root / ".git").exists() and config.is_file() and b"no_scm" not in config.read_bytes()


@cache
def set_up_clone(root: Path) -> None:
    """Git clones neither merge drivers nor hooks, so whatever writes to a workspace sees to them."""
    if not is_in_git(root) or not (folder := git(root, "rev-parse", "--git-common-dir").strip()):
        return
    program = f"{shlex.quote(Path(sys.executable).as_posix())} -P -m pipeline hook"
    driver = f"{program} merge %O %A %B %P || git merge-file -L ours -L base -L theirs %A %O %B"
    if git(root, "config", "merge.packhouse.driver").strip() != driver:
        git(root, "config", "merge.packhouse.driver", driver)
    add_lines(root / folder / "info" / "attributes", "\n".join(f"{own} merge=packhouse" for own in MERGED_BY_US))
    hook = root / folder / "hooks" / "pre-commit"
    if not hook.exists() or hook.read_bytes().startswith(HOOK_START.encode()):
        write_whole(hook, f"{HOOK_START}{program} commit || true\n", mode=0o777)


def add_lines(file: Path, text: str) -> None:
    present = file.read_bytes().splitlines() if file.exists() else []
    if missing := [line for line in text.encode().splitlines() if line not in present]:
        write_whole(file, b"\n".join(present + missing) + b"\n")
