"""What the benchmarks share. They run the product through its commands, in a folder of their own."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeline.dataset import Dataset
from pipeline.intake.create import create_workspace
from pipeline.samples.batch import write_batch
from pipeline.workspace import Workspace

LIKE = {"waxberry": "apple", "tea": "tea"}
LIKE |= dict.fromkeys(["beans", "nuts", "rings", "areca-sample"], "areca")
LIKE |= dict.fromkeys(["lemons", "lemon-stems", "jujube-sample"], "jujube")
SAMPLES = {"areca-sample": 100, "jujube-sample": 240}
SMALL = ("nuts", "rings", "areca-sample")


def arguments(description: str | None, sets: Sequence[str] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sets", nargs="*", default=list(sets))
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder that holds data/")
    parser.add_argument("--work", type=Path, help="where to put the workspaces, if not in a temporary folder")
    given = parser.parse_args()
    given.data = given.shared.resolve() / "data"
    given.work = (given.work or Path(tempfile.mkdtemp(prefix="packhouse-"))).resolve()
    print(f"{platform.platform()}, {os.cpu_count()} cores; working in {given.work}", flush=True)
    return given


def run(workspace: Workspace, *command: object) -> float:
    """Seconds taken."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    started = time.perf_counter()
    with (workspace.root.parent / f"{workspace.root.name}.log").open("ab") as log:
        words = list(map(str, command))
        subprocess.run(words, cwd=workspace.root, env={**os.environ, "PATH": path}, stdout=log, stderr=log, check=True)
    return time.perf_counter() - started


def workspace_with(folder: Path, data: Path, like: str) -> Workspace:
    """A new workspace whose one study, `s`, holds the set."""
    workspace = create_workspace(folder)
    run(workspace, "packhouse", "add", "s", data, "--like", like)
    return workspace


def metrics(workspace: Workspace) -> dict[str, Any]:
    return dict(json.loads((workspace.root / "reports/s/metrics.json").read_bytes()))


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def study_of(name: str, given: argparse.Namespace) -> Dataset:
    """A public set or a rendered sample, with its preset. Made once in the work folder."""
    folder, data = given.work / name, given.data / name
    if not (folder / "build/s/split.json").is_file():
        if name.endswith("-sample"):
            data = given.work / f"{name}-batch"
            write_batch(LIKE[name], SAMPLES[name], 0, data)
        workspace = workspace_with(folder, data, LIKE[name])
        if name in SMALL:  # a tenth of them would be one photo
            workspace.params_file.write_text(workspace.params_file.read_text().replace("test: 0.1", "test: 0.3"))
        run(workspace, "dvc", "repro", "labels@s", "split@s")
    return Dataset.current(Workspace(folder), Workspace(folder).study("s"))
