"""A Dask cluster of two workers, and two training processes under torchrun, each beside the plain run. On loopback."""

import os
import shutil
import sys
from pathlib import Path

from distributed import LocalCluster

from benchmarks.common import LIKE, arguments, head, metrics, row, run, workspace_with
from pipeline.core.workspace import Workspace
from pipeline.data.captures.scan import list_files
from pipeline.support.files import file_digest
from pipeline.support.parallel import CLUSTER
from pipeline.support.services import LOOPBACK, claim_port

BEFORE, AFTER = ("ingest", "labels", "split", "augment"), ("package", "predict", "evaluate")


def stages(workspace: Workspace, *names: str) -> float:
    return sum(run(workspace, "packhouse", "stage", name, "s") for name in names)


def archive(workspace: Workspace, photos: Path) -> float:
    return run(workspace, "packhouse", "predict", "s", photos, "--out", "build/s/answers")


def outputs(workspace: Workspace) -> dict[Path, str]:
    folders = [workspace.root / name for name in ("build", "models", "reports")]
    return {folder / path: file_digest(folder / path) for folder in folders for path in list_files(folder)}


def scores(workspace: Workspace) -> str:
    test = metrics(workspace)["test"]
    return ", ".join(
        f"{title} {test[key]:.3f}" for title, key in (("object F1", "object_f1"), ("Dice", "dice")) if key in test
    )


if __name__ == "__main__":
    given = arguments(__doc__, ["beans"])
    head("set", "run", "seconds", "result")
    for name in given.sets:
        shutil.rmtree(given.work / f"{name}-cluster", ignore_errors=True)
        workspace = workspace_with(given.work / f"{name}-cluster", given.data / name, LIKE[name])
        shutil.rmtree(workspace.cache)
        seconds, training = stages(workspace, *BEFORE), stages(workspace, "train")
        seconds += stages(workspace, *AFTER) + archive(workspace, given.data / name)
        here, alone = outputs(workspace), scores(workspace)
        row(f"`{name}`", "all stages but `train`, and `predict`", round(seconds), f"{len(here):,} files")

        shutil.rmtree(workspace.cache)
        for file in here:
            if {"trained", "training"}.isdisjoint(file.relative_to(workspace.root).parts):
                file.unlink()
        with LocalCluster(n_workers=2, threads_per_worker=1, host=LOOPBACK, dashboard_address=None) as cluster:
            os.environ[CLUSTER] = cluster.scheduler_address
            seconds = stages(workspace, *BEFORE, *AFTER) + archive(workspace, given.data / name)
            del os.environ[CLUSTER]
            tasks = cluster.get_client().run(lambda dask_worker: dask_worker.state.executed_count).values()
        same = len(here.items() & outputs(workspace).items())
        shares = " and ".join(map(str, tasks))
        row("", "the same on two Dask workers", round(seconds), f"{same:,} the same, byte for byte; {shares} tasks")

        row("", "`train`, one process", round(training), alone)
        launch = ("--nproc-per-node", 2, "--master-addr", LOOPBACK, "--master-port", claim_port())
        seconds = run(
            workspace, sys.executable, "-m", "torch.distributed.run", *launch, "-m", "pipeline", "stage", "train", "s"
        )
        stages(workspace, *AFTER)
        row("", "`train`, two under `torchrun`", round(seconds), scores(workspace))
