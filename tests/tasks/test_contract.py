"""What every task in the registry must do, and what shared code must not."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

import pipeline
from pipeline.browse import load_dataset
from pipeline.commands.export import export_dataset
from pipeline.core.records import Label, Region
from pipeline.data.labels.readers import FORMATS
from pipeline.inference.predictor import Predictor
from pipeline.label_studio.pull import pull
from pipeline.label_studio.push import push
from pipeline.line.folder import predict_folder
from pipeline.tasks.interface import ROLES
from pipeline.tasks.registry import TASKS
from tests.stages.test_dvc import metrics
from tests.support import add, current, edit_params, noise, rows, run_stages, save, set_steps, tray

PACKAGE = Path(pipeline.__file__).parent
SHARED = [file for file in PACKAGE.rglob("*.py") if file.parent.parent.name != "tasks" != file.parent.name]


@pytest.mark.parametrize("task", TASKS)
def test_a_task_fills_every_role(task):
    missing = [
        (r, name)
        for r, names in ROLES.items()
        for name in names.split(", ")
        if not hasattr(getattr(TASKS[task], r), name)
    ]
    assert not missing


@pytest.mark.parametrize("task", TASKS)
def test_a_task_goes_through_add_label_train_predict_evaluate_browse_and_export(remote, workspace, tmp_path, task):
    truth = {}
    for seed in range(16):
        image, label = tray(seed) if seed % 2 else (noise(seed, (128, 96)) // 4 + 150, Label((128, 96)))
        save(tmp_path / f"in/{seed}.png", image)
        choice = Label(label.size, choice="nut" if seed % 2 else "none")
        if TASKS[task].only_boxes:
            label = Label(label.size, tuple(Region.filled(region.name, region.box) for region in label.regions))
        truth[f"001-in/{seed}.png"] = label if TASKS[task].has_masks else choice
    study = add(workspace, "s", tmp_path / "in", task=task, classes=["nut", "none"]).study
    push(workspace, study)
    for sent in remote.tasks(workspace, "s"):
        remote.submit(sent, truth[sent["data"]["path"]])
    pull(workspace, study)
    dataset = current(workspace, "s")
    assert study.task == task and dataset.labels.by_path == truth

    set_steps(workspace, "s", 2)
    edit_params(workspace, "size: auto", "size: 64")
    run_stages(
        workspace, "s", "check", "ingest", "labels", "split", "augment", "train", "package", "predict", "evaluate"
    )
    assert 0 <= metrics(workspace, "s")["test"][TASKS[task].scoring.SCORING.headline] <= 1
    predict_folder(Predictor(workspace.model(study)), tmp_path / "in", tmp_path / "answers", overlays=True)
    assert [row["error"] for row in rows(tmp_path / "answers/images.csv")] == [""] * 16
    assert load_dataset("s", workspace.root).count("prediction") == 16

    def content(label):
        return label.choice, sum(region.area for region in label.regions)

    for name in [name for name, own in FORMATS.items() if own.write and own.holds(study)]:
        export_dataset(dataset, name, tmp_path / name)
        again = add(workspace, name, tmp_path / name, task=task, classes=study.classes)
        assert sorted(map(content, again.labels.by_path.values())) == sorted(map(content, truth.values()))


def test_no_shared_module_names_a_task():
    """`instances` is also the usual folder for object ids."""
    folders_of_ids = {"scan.py", "training_set.py", "answers_folder.py"}
    named = [
        (file.name, node.value)
        for file in SHARED
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in TASKS
    ]
    assert len(SHARED) > 100 and set(named) <= {(name, "instances") for name in folders_of_ids}


def test_the_package_has_no_loose_module_and_no_name_twice_but_for_the_tasks_roles():
    assert {file.stem for file in PACKAGE.glob("*.py")} == {"__init__", "__main__"}
    places = defaultdict(set)
    for file in PACKAGE.rglob("[!_]*.py"):
        places[file.stem].add("a role" if file.parent.parent.name == "tasks" else file)
    assert not {name: own for name, own in places.items() if len(own) > 1}
