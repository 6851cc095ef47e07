"""What each release stored opens whole. freeze.py makes the archives, with the release's own code."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from pipeline.browse import load_dataset
from pipeline.commands.init import create_workspace
from pipeline.core.records import Label
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import read_all_pulled
from pipeline.inference.predictor import Predictor
from pipeline.line.folder import predict_folder
from pipeline.support.errors import UserError
from pipeline.tasks.registry import TASKS
from tests.support import current, rows, run, set_steps, write

ARCHIVES = sorted(Path(__file__).parent.glob("*/*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda file: f"{file.parent.name}-{file.name.partition('.')[0]}")
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path)
    run(tmp_path / "workspace", "git", "init")
    return Workspace(tmp_path / "workspace")


def as_stored(workspace, path):
    return json.loads((workspace.root / path).read_bytes())


def test_the_split_and_the_labels_are_the_same(stored):
    dataset, split, labels = (
        current(stored, "s"),
        *(as_stored(stored, f"build/s/{n}.json") for n in ("split", "labels")),
    )
    assert (dataset.split.sides, dataset.split.excluded) == (split["sides"], split["excluded"])
    assert dataset.labels.by_path == {path: Label.from_json(label) for path, label in labels["labels"].items()}
    assert dataset.labels.skipped == labels["skipped"] and len(labels["skipped"]) == len(split["excluded"]) == 1
    assert "001-first/renamed.jpg" in dataset.labels.by_path and len(dataset.labels.by_path) == 20
    assert sum(own.had_second_look for own in read_all_pulled(stored.annotations(dataset.study)).values()) == 1


def test_the_model_gives_the_same_answers(stored, tmp_path):
    then, now = tmp_path / "expected/answers", tmp_path / "now"
    predict_folder(Predictor(stored.root / "models/s"), tmp_path / "expected/photos", now)
    for table in ("images.csv", "objects.csv"):
        for old, new in zip(rows(then / table), rows(now / table), strict=True):
            if new.get("doubtful"):  # the first release counted these too
                new["objects"] = str(int(new["objects"]) + int(new["doubtful"]))
            for column in old.keys() - {"outline_px"}:
                assert old[column] == new[column] or float(old[column]) == pytest.approx(float(new[column]), rel=0.02)
    for mask in then.glob("*/*.png"):
        assert np.mean(np.asarray(Image.open(mask)) != np.asarray(Image.open(now / mask.relative_to(then)))) < 0.001


def test_a_model_with_a_key_that_is_not_known_is_refused(stored):
    card = as_stored(stored, "models/s/model.json")
    write(stored.root / "models/s/model.json", card | {"thresholds": card["thresholds"] | {"never": True}})
    with pytest.raises(UserError, match="has thresholds.never, which this Packhouse does not know"):
        Predictor(stored.root / "models/s")


@pytest.mark.xdist_group("servers")
def test_the_tags_are_there(stored):
    tags = dict(zip(*load_dataset("s", stored.root).values(["path", "tags"]), strict=True))
    expected = {"001-first/8.jpg": {"excluded"}, "001-first/9.jpg": {"sent", "看"}, "001-first/10.jpg": {"odd"}}
    assert {path: set(own) for path, own in tags.items() if own} == expected


def test_an_upgrade_trains_again_only_for_a_new_recipe_and_says_when_it_replaces_a_model(stored):
    old = Predictor(stored.root / "models/s").card
    if old.task != "semantic":  # which keeps its old dvc.yaml
        create_workspace(stored.root)
    changed = {stage for stage, version in TASKS[old.task].recipe_versions.items() if old.recipes[stage] != version}
    assert (old.id in run(stored.root, "packhouse", "status")) == bool(changed)
    if "train" in changed:
        set_steps(stored, "s", 1)
    said = run(stored.root, "dvc", "repro")
    new = Predictor(stored.root / "models/s").card
    assert ("Running stage 'train@s'" in said) == ("train" in changed)
    assert (new.files["network.onnx"] != old.files["network.onnx"]) == ("train" in changed)
    assert (f"in place of model {old.id}" in said) == (new != old) and new.recipes == TASKS[old.task].recipe_versions
