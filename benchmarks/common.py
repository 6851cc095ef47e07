"""What the benchmarks share. They run the product through its commands, in a folder of their own."""

import argparse
import json
import os
import platform
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen
from typing import Any, NamedTuple

import psutil

from pipeline.commands.init import create_workspace
from pipeline.core.workspace import Workspace
from pipeline.data.dataset import Dataset
from pipeline.samples.writer import write_batch

LIKE = {"waxberry": "apple", "tea": "tea"}
LIKE |= dict.fromkeys(["beans", "coffee-trays", "nuts", "rings", "areca-sample"], "areca")
LIKE |= dict.fromkeys(["lemons", "tiles", "coffee-defects", "lemon-stems", "jujube-sample"], "jujube")
OPTIONS = {
    "apple-defects": "--reject bruise,cut,puncture --harmless stem",
    "lemon-outlines": "--part pedicel:name,illness:name,blemish:name --reject illness,blemish --harmless pedicel",
}
SAMPLES = {"areca-sample": 100, "jujube-sample": 240}
SMALL = ("nuts", "rings", "areca-sample")


def arguments(description: str | None, sets: Sequence[str] = (), **flags: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sets", nargs="*", default=list(sets))
    parser.add_argument("--shared", type=Path, default=Path("../shared"), help="the folder that holds data/")
    parser.add_argument("--work", type=Path, help="where to put the workspaces, if not in a temporary folder")
    for flag, meaning in flags.items():
        parser.add_argument(f"--{flag}", action="store_true", help=meaning)
    given = parser.parse_args()
    given.data = given.shared.resolve() / "data"
    given.work = (given.work or Path(tempfile.mkdtemp(prefix="packhouse-"))).resolve()
    print(f"{platform.platform()}, {os.cpu_count()} cores; working in {given.work}", flush=True)
    return given


class Cost(NamedTuple):
    seconds: float
    gb: float  # the peak of resident memory, over the command and all that it started


@contextmanager
def started(workspace: Workspace, *command: object, until: str | None = None) -> Iterator[Cost]:
    """Runs a command to its end. With `until`, it runs until it says that, and is stopped when the block is left."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": workspace.root, "env": {**os.environ, "PATH": path}, "stdout": PIPE, "stderr": STDOUT}
    began, done = time.perf_counter(), threading.Event()
    with (
        (workspace.root.parent / f"{workspace.root.name}.log").open("ab", buffering=0) as log,
        Popen(list(map(str, command)), **options) as process,
        ThreadPoolExecutor(1) as watcher,
    ):
        peak = watcher.submit(_peak_bytes, psutil.Process(process.pid), done)
        is_up = any(log.write(line) and until and until.encode() in line for line in process.stdout)
        failed = not is_up and (process.wait() or until)
        seconds = time.perf_counter() - began
        done.set()
        if failed:
            raise RuntimeError(f"{command} failed; see {log.name}")
        try:
            yield Cost(seconds, peak.result() / 1e9)
        finally:
            process.terminate()
            log.writelines(process.stdout)


def _peak_bytes(process: psutil.Process, done: threading.Event) -> int:
    peak = 0
    while not done.wait(0.25):
        with suppress(psutil.Error):
            peak = max(peak, sum(own.memory_info().rss for own in [process, *process.children(recursive=True)]))
    return peak


def cost(workspace: Workspace, *command: object, until: str | None = None) -> Cost:
    with started(workspace, *command, until=until) as taken:
        return taken


def run(workspace: Workspace, *command: object) -> float:
    """Seconds taken."""
    return cost(workspace, *command).seconds


def workspace_with(folder: Path, data: Path, like: str | None, *options: str) -> Workspace:
    """A new workspace whose one study, `s`, holds the set."""
    workspace = create_workspace(folder)
    run(workspace, "packhouse", "add", "s", data, *(["--like", like] if like else []), *options)
    return workspace


def metrics(workspace: Workspace) -> dict[str, Any]:
    return dict(json.loads((workspace.root / "reports/s/metrics.json").read_bytes()))


def head(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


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
        workspace = workspace_with(folder, data, LIKE.get(name), *OPTIONS.get(name, "").split())
        if name in SMALL:  # a tenth of them would be one photo
            workspace.params_file.write_text(workspace.params_file.read_text().replace("test: 0.1", "test: 0.3"))
        run(workspace, "dvc", "repro", "labels@s", "split@s")
    return Dataset.current(Workspace(folder), Workspace(folder).study("s"))
