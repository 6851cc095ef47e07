"""A real Dask cluster and a real torchrun, on loopback."""

import json
import shutil
import sys

import pytest
from distributed import LocalCluster

from pipeline.data.captures.scan import list_files
from pipeline.support.errors import UserError
from pipeline.support.parallel import CLUSTER, parallel_map
from pipeline.support.services import claim_port
from tests.support import run, set_steps


def test_a_cluster_of_two_workers_writes_what_one_machine_does(trained_once, trained, tmp_path):
    def contents(folder):
        return {path: (folder / path).read_bytes() for path in list_files(folder)}

    shutil.rmtree(trained.cache)
    shutil.rmtree(trained.root / "build/nuts/augmented")
    predict = ("packhouse", "predict", "nuts", "data/raw/nuts", "--out")
    run(trained.root, *predict, "here")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, cluster.get_client() as client:
        for stage in ("ingest", "augment", "predict"):
            run(trained.root, "packhouse", "stage", stage, "nuts", **{CLUSTER: cluster.scheduler_address})
        run(trained.root, *predict, "there", **{CLUSTER: cluster.scheduler_address})
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert contents(trained.root / "build/nuts") == contents(trained_once.root / "build/nuts")
    assert contents(trained.root / "there") == contents(trained.root / "here") != {}


def test_a_cluster_that_is_not_there_is_a_clear_error(monkeypatch):
    monkeypatch.setenv(CLUSTER, f"tcp://127.0.0.1:{claim_port()}")
    monkeypatch.setattr("pipeline.support.parallel.SECONDS_TO_CONNECT", 0.2)
    with pytest.raises(UserError, match="no Dask scheduler"):
        list(parallel_map(abs, [1, 2], ""))


def test_two_training_processes_share_the_steps_and_learn(trained):
    set_steps(trained, "nuts", 48)
    launch = ("--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", claim_port())
    command = (sys.executable, "-m", "torch.distributed.run", *launch, "-m", "pipeline", "stage", "train", "nuts")
    assert run(trained.root, *command, GLOO_SOCKET_IFNAME="lo").count("Training for 24 steps") == 1
    first, *_, last = json.loads((trained.root / "build/nuts/trained/trained.json").read_bytes())["history"]
    assert last["train_loss"] < first["train_loss"] / 2 and last["val_dice"] > 0.8
