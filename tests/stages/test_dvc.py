"""The graph, under real DVC and git."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pipeline
from pipeline.commands.init import create_workspace
from pipeline.core.records import Label
from pipeline.core.template import template
from pipeline.core.workspace import Workspace
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.stages import STAGES
from tests.support import (
    add,
    commit,
    current,
    edit_params,
    repro,
    rows,
    run,
    run_stages,
    save_turned,
    tray,
    write,
    write_trays,
)

CHECKOUT = Path(__file__).parents[2]


def metrics(workspace, name):
    return json.loads((workspace.root / "reports" / name / "metrics.json").read_bytes())


@pytest.mark.parametrize("name", ["dvc.yaml", "params.yaml"])
def test_the_checkout_is_made_from_the_templates(name):
    assert (CHECKOUT / name).read_text(encoding="utf-8") == template(name)


def test_ready_studies_learn_and_the_other_says_what_to_do(trained_once):
    assert metrics(trained_once, "nuts")["test"]["object_f1"] > 0.9
    assert metrics(trained_once, "grade")["test"]["accuracy"] == 1
    assert "packhouse label push bare" in metrics(trained_once, "bare")["waiting"]
    status = run(trained_once.root, "packhouse", "status")
    for line in (
        "20 captures, 20 labelled, 0 set aside",
        "object f1",
        "the target of 5% is unproven",
        "packhouse label push bare",
        "packhouse browse nuts",
    ):
        assert line in status


def test_metrics_and_plots_show(trained):
    assert "object_f1" in run(trained.root, "dvc", "metrics", "show")
    shown = run(trained.root, "dvc", "plots", "show")
    assert "ERROR" not in shown and "WARNING" not in shown, shown
    page = (trained.root / "dvc_plots/index.html").read_text(encoding="utf-8")
    assert all(name in page for name in ("val_loss", "nuts/confusion.json", "grade/slices.json"))


def test_only_what_depends_on_a_change_reruns(trained, tmp_path):
    assert repro(trained) == set()
    edit_params(trained, "reject: [坏]", "reject: [good]")
    assert repro(trained) == {"check@grade", "package@grade", "predict@grade", "evaluate@grade"}
    add(trained, "nuts", write_trays(tmp_path / "more", range(50, 53), labelled=False))
    write(trained.root / "data/raw/nuts/001-trays/captures.csv", "path,light\n0.png,dim\n")
    ran = repro(trained)
    assert "evaluate@nuts" in ran and "train@nuts" not in ran and all(s.endswith("@nuts") for s in ran)


def test_a_stage_depends_on_its_own_code_and_not_on_line_endings(workspace, tmp_path):
    package = shutil.copytree(Path(pipeline.__file__).parent, tmp_path / "code/pipeline")

    def hashes():
        run(workspace.root, sys.executable, "-m", "pipeline", "stage", "code", PYTHONPATH=str(package.parent))
        return {stage: (workspace.root / "build/.code" / stage).read_text() for stage in STAGES}

    def changed_by(file, edit):
        before = hashes()
        (package / file).write_bytes(edit((package / file).read_bytes()))
        return {stage for stage, value in hashes().items() if value != before[stage]}

    assert changed_by("training/crops.py", lambda text: text + b"# more\n") == set()
    assert changed_by("tasks/semantic/__init__.py", lambda text: text.replace(b'"train": ', b'"train": 9')) >= {"check"}
    assert changed_by("tasks/instances/scoring.py", lambda text: text + b"# more\n") == {"evaluate"}
    assert changed_by("report/page.html", lambda text: text + b"\n") == {"evaluate"}
    assert changed_by("core/records.py", lambda text: text.replace(b"\n", b"\r\n")) == set()


def test_bad_params_stop_their_own_study_alone(trained):
    edit_params(trained, "copies: x3", "copies: x5")
    assert "studies.bare.augment.copies" in run(trained.root, "dvc", "repro", ok=False)
    assert repro(trained, "evaluate@nuts") == set()


def test_a_clone_trains_nothing_and_history_comes_back(trained, tmp_path):
    def state(workspace):
        files = [
            "build/nuts/split.csv",
            "build/nuts/labels.json",
            "models/nuts/network.onnx",
            "reports/nuts/metrics.json",
        ]
        photos = sorted(file.name for file in (workspace.root / "data/raw/nuts").rglob("*.png"))
        return photos, [(workspace.root / file).read_bytes() for file in files]

    create_workspace(trained.root, remote=str(tmp_path / "store"))
    commit(trained)
    assert "`dvc push`" in run(trained.root, "packhouse", "status")
    run(trained.root, "dvc", "push")
    assert "Not " not in run(trained.root, "packhouse", "status")
    run(tmp_path, "git", "-c", "core.autocrlf=true", "clone", "-c", "core.autocrlf=true", trained.root, "clone")
    clone = Workspace(tmp_path / "clone")
    assert "`dvc pull`" in run(clone.root, "packhouse", "status")
    run(clone.root, "dvc", "pull")
    assert state(clone) == state(trained) and repro(clone) == set()
    assert "`dvc push`" not in run(clone.root, "packhouse", "status")

    add(clone, "nuts", write_trays(tmp_path / "more", range(60, 70)))
    assert "train@nuts" in repro(clone)
    status = run(clone.root, "packhouse", "status")
    assert "newest batch, 002-more" in status and "`dvc push`" in status
    assert "on 6 test captures" in run(clone.root, "packhouse", "diff", "nuts", "HEAD", "--split", "test")
    commit(clone)
    assert state(clone) != state(trained)
    run(clone.root, "git", "checkout", "HEAD~1")
    run(clone.root, "dvc", "checkout")
    assert state(clone) == state(trained)


def test_an_experiment_runs_and_can_be_compared(trained):
    said = run(trained.root, "dvc", "exp", "run", "--temp", "-n", "short", "-S", "studies.nuts.train.steps=1")
    assert " in val." in said and " in test." not in said
    assert "short" in run(trained.root, "dvc", "exp", "show", "--csv")
    said = run(trained.root, "packhouse", "diff", "nuts", "short")
    assert "object f1 went from 0.000 to " in said and "Fixed: nothing" not in said and " val captures" in said
    assert "cannot be had" in run(trained.root, "packhouse", "diff", "nuts", "no-such", ok=False)


def test_predict_writes_upright_masks_without_torch(trained_once, tmp_path):

    image = np.asarray(Image.fromarray(tray(77)[0]).resize((256, 192)))
    save_turned(tmp_path / "in/x/枣 1.jpg", image, 6)
    write(tmp_path / "in/broken.jpg", b"no")
    blocked = "import sys; sys.modules.update(torch=None, dvc=None); from pipeline.cli.main import main; main()"
    run(trained_once.root, sys.executable, "-c", blocked, "predict", "nuts", tmp_path / "in", "--out", tmp_path / "out")
    mask, ids = (np.asarray(Image.open(tmp_path / "out" / kind / "x/枣 1.jpg.png")) for kind in ("masks", "instances"))
    assert ((mask == 1) != (image[..., 1] < 100)).mean() < 0.03 and ids.dtype == np.uint16
    assert [int(row["area_px"]) for row in rows(tmp_path / "out/objects.csv")] == np.bincount(ids.ravel())[1:].tolist()
    assert [(row["path"], row["objects"]) for row in rows(tmp_path / "out/images.csv")] == [
        ("broken.jpg", ""),
        ("x/枣 1.jpg", "3"),
    ]


def test_predict_gives_each_photo_a_class_and_a_decision(trained_once, tmp_path):
    run(trained_once.root, "packhouse", "predict", "grade", "data/raw/grade/001-classes/坏", "--out", tmp_path)
    assert {(row["label"], row["decision"]) for row in rows(tmp_path / "images.csv")} == {("坏", "reject")}
    assert "no labels yet" in run(
        trained_once.root, "packhouse", "predict", "bare", "data", "--out", tmp_path, ok=False
    )


def test_test_labels_that_change_by_any_route_are_counted_and_never_listed_by_the_models_doubt(trained, tmp_path):
    dataset = current(trained, "grade")
    moved, relabelled = [capture for capture, label in dataset.labelled("test") if label.choice == "good"][:2]
    dataset.file(moved).rename(dataset.file(moved).parent.with_name("坏") / Path(moved.path).name)
    choice = write_results(Label(relabelled.size, choice="坏"))
    write(tmp_path / "labels/a.json", [{"data": {"image": relabelled.path}, "annotations": [{"result": choice}]}])
    add(trained, "grade", tmp_path / "labels")
    for _ in range(2):
        run_stages(trained, "grade", "ingest", "labels", "split", "evaluate")
        assert metrics(trained, "grade")["test_labels_changed"] == 2
    assert metrics(trained, "grade")["test"]["accuracy"] < 1
    assert not [row for row in rows(trained.root / "reports/grade/label_issues.csv") if "may be" in row["reason"]]
