"""Nothing is lost, stale, run or sent. PACKHOUSE_CRASHES sets at how many points each command is stopped."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pipeline.commands.export import export_dataset
from pipeline.commands.init import create_workspace
from pipeline.core import storage
from pipeline.core.workspace import Workspace
from pipeline.data.captures import identity, stamps
from pipeline.data.captures.scan import list_files
from pipeline.inference.predictor import Predictor
from pipeline.support.errors import UserError
from pipeline.support.files import file_digest
from tests.support import ENVIRONMENT, add, current, edit_params, run, run_stages, write, write_trays

needs_fork = pytest.mark.skipif(sys.platform == "win32", reason="stopping a command half way needs fork")


def contents(root, *folders):
    return {f"{own}/{path}": file_digest(root / own / path) for own in folders for path in list_files(root / own)}


def crashed(workspace, *command):
    """Copies of the workspace in which the command was stopped, after the one in which it was not."""
    done = subprocess.run(
        [sys.executable, "-m", "tests.crashing", workspace.root, *map(str, command)],
        cwd=Path(__file__).parents[1],
        env={**os.environ, **ENVIRONMENT, "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    copies = dict(line.rsplit(maxsplit=1) for line in done.stdout.splitlines())
    assert {"-9", "1"} <= set(copies.values())
    return Workspace(Path(f"{workspace.root}-0")), [Workspace(Path(folder)) for folder in copies]


@needs_fork
def test_an_add_that_is_stopped_harms_nothing_and_is_completed_by_running_it_again(workspace, tmp_path):
    add(workspace, "s", write_trays(tmp_path / "first", range(3)))
    before, second = contents(workspace.root, "data", "annotations"), write_trays(tmp_path / "second", range(3, 6))
    whole, copies = crashed(workspace, "add", "s", second, "--classes", "nut,stone")
    for copy in copies:
        assert before.items() <= contents(copy.root, "data", "annotations").items()
        assert len(current(copy, "s").labels.by_path) in (3, 6)
        add(copy, "s", second, classes=["nut", "stone"])
        assert contents(copy.root, "data", "annotations") == contents(whole.root, "data", "annotations")
        assert copy.study("s") == whole.study("s")
        assert contents(copy.root, ".dvc/cache").items() >= contents(whole.root, ".dvc/cache").items()
        assert (copy.root / "data/raw/s/002-second.dvc").read_text() == (
            whole.root / "data/raw/s/002-second.dvc"
        ).read_text()


@pytest.mark.parametrize("path", [".dvc/tmp/rwlock", "data/raw/s/001-in.dvc"])
def test_add_completes_after_dvc_left_one_of_its_files_empty(workspace, tmp_path, path):
    add(workspace, "s", write_trays(tmp_path / "in", range(3)))
    tracked = (workspace.root / "data/raw/s/001-in.dvc").read_text()
    write(workspace.root / path, "")
    add(workspace, "s", tmp_path / "in")
    assert (workspace.root / "data/raw/s/001-in.dvc").read_text() == tracked


@needs_fork
@pytest.mark.parametrize("stage", ["ingest", "labels", "split", "augment"])
def test_a_stage_that_is_stopped_gives_the_right_result_when_run_again(workspace, tmp_path, stage):
    add(workspace, "s", write_trays(tmp_path / "in", range(8)))
    edit_params(workspace, "copies: x4", "copies: none")
    stages = ["ingest", "labels", "split", "augment"]
    run_stages(workspace, "s", *stages[: stages.index(stage)])
    shutil.rmtree(workspace.cache)
    whole, copies = crashed(workspace, "stage", stage, "s")
    for copy in copies:
        assert contents(copy.root, "data", "annotations") == contents(workspace.root, "data", "annotations")
        run_stages(copy, "s", stage)
        assert contents(copy.root, "build") == contents(whole.root, "build")


@needs_fork
def test_an_export_that_is_stopped_never_passes_for_a_smaller_set(workspace, tmp_path):
    add(workspace, "s", write_trays(tmp_path / "in", range(4)))
    whole, copies = crashed(workspace, "export", "s", "--format", "yolo", "--out", "out")
    for copy in copies:
        if not (copy.root / "out").exists():
            export_dataset(current(copy, "s"), "yolo", copy.root / "out")
        assert contents(copy.root, "out") == contents(whole.root, "out")


def test_a_second_run_with_no_cache_gives_the_same_files_and_connects_to_nothing(trained, tmp_path):
    def results():
        found = contents(trained.root, "build/nuts", "build/grade", "models")
        return found, [(trained.root / "reports" / name / "scores.csv").read_bytes() for name in ("nuts", "grade")]

    first, calls = results(), tmp_path / "calls"
    spy = f"""
import sys
events = ("socket.connect", "socket.sendto", "socket.getaddrinfo")
sys.addaudithook(lambda event, given: event in events and print(event, given, file=open({str(calls)!r}, "a")))
open({str(calls)!r}, "a").write("")
"""
    write(tmp_path / "spy/sitecustomize.py", spy)
    shutil.rmtree(trained.cache)
    offline = {"PYTHONPATH": str(tmp_path / "spy"), "HF_HUB_OFFLINE": "1"}  # the weights are there by now
    run(trained.root, "dvc", "repro", "--force", "evaluate@nuts", "evaluate@grade", **offline)
    run(trained.root, "packhouse", "status", **offline)
    assert results() == first and calls.read_text() == ""


def test_two_workspaces_draw_the_same_split(workspace, tmp_path):
    folder = write_trays(tmp_path / "in", range(12))
    assert add(workspace, "s", folder).split == add(create_workspace(tmp_path / "other"), "s", folder).split


def test_a_file_replaced_under_its_old_size_and_date_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "SETTLED_SECONDS", 0)
    file = write(tmp_path / "a.jpg", b"first")
    times = file.stat()
    assert identity.digests([file], tmp_path / "cache") == [file_digest(file)]
    write(tmp_path / "b.jpg", b"other").replace(file)
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert identity.digests([file], tmp_path / "cache") == [file_digest(file)]


def test_loading_a_model_runs_no_code(trained_once, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    model = shutil.copytree(trained_once.root / "models/nuts", tmp_path / "model")
    np.save(model / "familiar.npy", np.array([Touch()]), allow_pickle=True)
    card = storage.MODEL.read(model / "model.json")
    card["files"]["familiar.npy"] = file_digest(model / "familiar.npy")
    storage.MODEL.write(model / "model.json", card)
    with pytest.raises(UserError, match="not a table of numbers"):
        Predictor(model)
    assert not (tmp_path / "ran").exists()


def test_every_stored_document_has_a_version_and_a_newer_one_stops_by_name(trained):
    stored = [file for own in ("annotations", "build", "models") for file in (trained.root / own).rglob("*.json")]
    assert len(stored) > 40 and all(json.loads(file.read_bytes())["format"] >= 1 for file in stored)
    for path in trained.root.glob("annotations/nuts/*/001-trays*.json"):
        original = path.read_bytes()
        write(path, json.loads(original) | {"format": 99})
        with pytest.raises(UserError, match=f"{path.name} has format 99"):
            current(trained, "nuts")
        write(path, original)
    write(trained.root / "models/nuts/model.json", {"format": 99})
    with pytest.raises(UserError, match="model.json has format 99"):
        Predictor(trained.root / "models/nuts")
