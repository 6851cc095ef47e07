"""The splits that batches ask for, and those that they must not change."""

import shutil
from collections import Counter

import pytest

from pipeline.core import storage
from tests.support import add, current, noise, save, write, write_classes


def write_photos(folder, **seeds_by_folder):
    for name, seeds in seeds_by_folder.items():
        for seed in seeds:
            save(folder / name / "images" / f"{seed}.png", noise(seed))
    return folder


def sides_by_folder(dataset):
    return {(path.split("/")[-3], side) for path, side in dataset.split.sides.items()}


@pytest.mark.parametrize(
    "text",
    [
        "path: ../datasets/set\ntrain: a/images\nval: b/images\ntest: c/images # optional\n",
        "train: ../a/images\nvalid: ./b\ntest: 'D:\\sets\\v2\\C\\images\\'\n",
        "train: [a/images]\nval: [b/images, a/images]\ntest: c.txt\n",
    ],
)
def test_data_yaml_pins_the_photos_that_it_lists(workspace, tmp_path, text):
    folder = write_photos(tmp_path / "in/set", a=range(4), b=range(4, 8), c=range(8, 12))
    write(folder / "data.yaml", f"{text}names: [nut]\n")
    write(folder / "c.txt", "".join(f"./c/images/{seed}.png\n" for seed in range(8, 12)))
    assert sides_by_folder(add(workspace, "s", folder.parent, like="tea")) == {
        ("a", "train"),
        ("b", "val"),
        ("c", "test"),
    }


def test_a_batch_that_is_all_train_gets_a_test_set_unless_the_study_has_one(workspace, tmp_path):
    first = add(workspace, "s", write_photos(tmp_path / "first", train=range(20)), like="tea")
    assert Counter(first.split.sides.values()) == {"train": 12, "val": 2, "test": 6}
    second = add(workspace, "s", write_photos(tmp_path / "second", train=range(20, 40)))
    assert first.split.sides.items() <= second.split.sides.items()
    assert Counter(second.split.sides.values())["test"] == 6


def test_a_batch_of_train_and_val_keeps_its_val_and_gets_a_test_set(workspace, tmp_path):
    dataset = add(workspace, "s", write_photos(tmp_path / "in", train=range(20), val=range(20, 23)), like="tea")
    assert Counter(dataset.split.sides.values()) == {"train": 14, "val": 3, "test": 6}
    assert sides_by_folder(dataset) == {("train", "train"), ("train", "test"), ("val", "val")}


def test_doubted_frames_give_no_test_set(workspace, tmp_path):
    folder = write_photos(tmp_path / "in", kept=range(10))
    write(folder / "captures.csv", "path,split,kept\n" + "".join(f"{n}.png,train,doubtful\n" for n in range(10)))
    assert set(add(workspace, "s", folder, like="tea").split.sides.values()) == {"train"}


def test_a_batch_of_the_first_release_is_read_as_it_was_then(workspace, tmp_path):
    folder = write_photos(tmp_path / "in", a=range(10))
    before = add(workspace, "s", folder, like="tea")
    write(workspace.root / "data/raw/s/001-in/data.yaml", "test: a/images\n")
    file = workspace.root / "annotations/s/names/001-in.json"
    write(file, {"format": 1, "files": storage.NAMES.read(file)["files"]})
    assert current(workspace, "s").split == before.split


def test_a_group_or_an_item_is_one_whatever_its_case_and_spacing(workspace, tmp_path):
    rows = [f"{n}.png,{('Tray ', 'tray  ', 'TRAY_')[n % 3]}{n // 3},{'Aa'[n % 2]}\n" for n in range(30)]
    write(write_photos(tmp_path / "in", a=range(30)) / "captures.csv", "path,group,item\n" + "".join(rows))
    dataset = add(workspace, "s", tmp_path / "in", like="tea")
    assert len({(dataset.split.groups[path], side) for path, side in dataset.split.sides.items()}) == 10
    assert len(dataset.split.sides) == 30 and {capture.item for capture in dataset.catalog.captures} == {"A"}


def test_adding_an_old_batch_again_after_a_photo_was_put_in_by_hand_moves_nothing(workspace, tmp_path):
    for name, seeds in (("a", range(24)), ("b", range(24, 30))):
        add(workspace, "s", write_classes(tmp_path / name, seeds))
    write_classes(workspace.root / "data/raw/s/002-b", [40])
    before = current(workspace, "s").split
    assert add(workspace, "s", tmp_path / "a").split == before


def test_a_photo_that_comes_again_as_test_stays_where_it_was(workspace, tmp_path, said):
    before = add(workspace, "s", write_classes(tmp_path / "a", range(10)))
    shutil.copytree(tmp_path / "a", tmp_path / "b/test")
    assert add(workspace, "s", tmp_path / "b").split == before.split
    assert "Left in the split that it was in, as a model may have learnt from it: 8 captures" in said.text
