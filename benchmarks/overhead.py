"""The four samples from nothing, and what it costs to ask when there is nothing to do."""

import shutil
from statistics import median

from benchmarks.common import arguments, head, row, run
from pipeline.commands.init import create_workspace
from pipeline.core.workspace import Workspace


def usual(workspace: Workspace, *command: str, runs: int = 5) -> float:
    return median(run(workspace, *command) for _ in range(runs))


def floor(workspace: Workspace, runs: int = 5) -> float:
    """DVC alone, on the same graph and files: without the one stage that always runs."""
    file = workspace.root / "dvc.yaml"
    graph = file.read_text()
    file.write_text(graph.replace("    always_changed: true\n", ""))
    try:
        return usual(workspace, "dvc", "repro", runs=runs)
    finally:
        file.write_text(graph)


if __name__ == "__main__":
    work = arguments(__doc__).work
    shutil.rmtree(work / "samples", ignore_errors=True)
    workspace = create_workspace(work / "samples", samples=True)
    head("command", "seconds", "beside")
    row("`dvc repro`, from nothing", round(run(workspace, "dvc", "repro")), "")
    ours, theirs = usual(workspace, "dvc", "repro"), floor(workspace)
    row("`dvc repro`, with nothing to do", f"{ours:.2f}", f"{ours / theirs:.2f} times DVC's own {theirs:.2f} s")
    row("`packhouse --help`", f"{usual(workspace, 'packhouse', '--help'):.2f}", "")
    row("`packhouse status`", f"{usual(workspace, 'packhouse', 'status'):.2f}", "")
    create_workspace(workspace.root, remote=str(work / "samples" / ".packhouse" / "remote"))
    row("the same, with data still to be pushed", f"{usual(workspace, 'packhouse', 'status'):.2f}", "")
    run(workspace, "dvc", "push")
    row("the same, with all pushed", f"{usual(workspace, 'packhouse', 'status'):.2f}", "")
