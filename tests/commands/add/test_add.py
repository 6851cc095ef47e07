import base64
import shutil
import zipfile

import numpy as np
import pytest

from pipeline.commands.init import create_workspace
from pipeline.core.template import is_outdated
from pipeline.data.captures.scan import list_files
from pipeline.support.errors import UserError
from tests.support import (
    add,
    current,
    edit_params,
    noise,
    rows,
    run,
    run_stages,
    save,
    write,
    write_classes,
    write_trays,
)


def sides(dataset):
    return {capture.id: dataset.split.sides[capture.path] for capture in dataset.catalog.captures}


def test_a_second_batch_with_the_same_names_gets_in_whole_and_moves_nothing(workspace, tmp_path):
    first = add(workspace, "s", write_trays(tmp_path / "day", range(10)))
    shutil.rmtree(tmp_path / "day")
    for number in range(10):
        save(tmp_path / "day" / f"{number}.png", noise(50 + number))
    second = add(workspace, "s", tmp_path / "day")
    assert len(second.catalog.captures) == 20 and len(second.labels.by_path) == 10
    assert sides(first).items() <= sides(second).items()


def test_adding_twice_changes_nothing(workspace, tmp_path, said):
    first = add(workspace, "s", write_trays(tmp_path / "day", range(5)))
    assert add(workspace, "s", tmp_path / "day") == first
    assert "already in s" in said.text


def test_add_says_what_it_set_and_what_did_not_fit(workspace, tmp_path, said):
    study = add(workspace, "s", write_trays(tmp_path / "day", range(5)), like="areca").study
    assert (study.classes, study.parts, study.split.test, study.augment.copies) == (["nut"], {}, 0.1, "x4")
    assert "classes: [nut]" in said.text and "Left out: parts" in said.text and "studies.s.parts" in said.text
    assert workspace.params_file.read_text(encoding="utf-8").startswith("# One block a study")


def test_a_batch_with_faults_leaves_the_workspace_as_it_was(workspace, tmp_path):
    write(write_trays(tmp_path / "day", range(3)) / "broken.json", "[")
    before = workspace.params_file.read_bytes(), list_files(workspace.root)
    with pytest.raises(UserError, match="broken.json"):
        add(workspace, "s", tmp_path / "day")
    assert (workspace.params_file.read_bytes(), list_files(workspace.root)) == before


def test_a_new_class_in_a_later_batch_must_be_asked_for(workspace, tmp_path):
    add(workspace, "s", write_classes(tmp_path / "first", range(6)))
    save(write_classes(tmp_path / "later", range(6, 8)) / "goood/a.png", noise(40))
    with pytest.raises(UserError, match='"goood" is not one of good, 坏'):
        add(workspace, "s", tmp_path / "later")
    assert add(workspace, "s", tmp_path / "later", classes=["goood"]).study.classes == ["good", "坏", "goood"]


def test_labels_can_follow_their_photos_in_a_later_batch(workspace, tmp_path):
    add(workspace, "s", write_trays(tmp_path / "photos", range(4), labelled=False), like="areca", classes=["nut"])
    assert len(add(workspace, "s", write_trays(tmp_path / "all", range(4)) / "export.json").labels.by_path) == 4


def test_reordering_the_classes_never_relabels_unnamed_masks(workspace, tmp_path):
    save(tmp_path / "day/images/a.jpg", noise(0))
    save(tmp_path / "day/masks/a.png", np.repeat(np.array([1, 2, 2, 0], np.uint8), 16)[:, None].repeat(96, 1))
    before = add(workspace, "s", tmp_path / "day", classes=["shell", "cavity"]).labels
    edit_params(workspace, "[shell, cavity]", "[stone, cavity, shell]")
    assert current(workspace, "s").labels == before
    assert [(r.name, r.area) for r in before.by_path["001-day/images/a.jpg"].regions] == [
        ("shell", 1536),
        ("cavity", 3072),
    ]


def test_ready_made_split_folders_are_pins_and_not_classes(workspace, tmp_path):
    for start, name in ((0, "train"), (10, "valid"), (20, "test")):
        write_classes(tmp_path / "set" / name, range(start, start + 6))
    dataset = add(workspace, "s", tmp_path / "set")
    assert dataset.study.classes == ["good", "坏"]
    assert {(path.split("/")[1], side) for path, side in dataset.split.sides.items()} == {
        ("train", "train"),
        ("valid", "val"),
        ("test", "test"),
    }


def test_folders_that_name_no_class_leave_their_photos_unlabelled(workspace, tmp_path):
    add(workspace, "s", write_classes(tmp_path / "first", range(6)))
    for seed, day in enumerate(["monday", "tuesday"]):
        save(tmp_path / "later" / day / "a.png", noise(40 + seed))
    dataset = add(workspace, "s", tmp_path / "later")
    assert dataset.study.classes == ["good", "坏"] and len(dataset.to_be_labelled()) == 2


def test_a_zip_goes_in_like_its_folder(workspace, tmp_path):
    folder = write_classes(tmp_path / "set", range(6))
    write(folder / "__MACOSX/good/._0.png", b"litter")
    zipped = shutil.make_archive(tmp_path / "set", "zip", folder)
    assert add(workspace, "a", folder).labels == add(workspace, "b", tmp_path / zipped).labels


def test_a_zip_cannot_reach_outside_its_folder(workspace, tmp_path):
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("../../escaped.txt", "x")
    with pytest.raises(UserError, match="points outside"):
        add(workspace, "s", tmp_path / "bad.zip")
    assert not list(tmp_path.rglob("escaped.txt"))


def test_a_labelme_file_brings_its_own_photo(workspace, tmp_path):
    photo = base64.b64encode(save(tmp_path / "a.png", noise(0)).read_bytes()).decode()
    shapes = [{"label": "nut", "points": [[0, 0], [9, 0], [9, 9]]}]
    write(tmp_path / "day/a.json", {"imagePath": "../../a.png", "imageData": photo, "shapes": shapes})
    assert list(add(workspace, "s", tmp_path / "day").labels.by_path) == ["001-day/a.png"]


def test_an_outdated_graph_is_told_how_to_refresh(workspace):
    write(workspace.root / "dvc.yaml", "stages: {}\n")
    assert "packhouse init ." in run(workspace.root, "packhouse", "status")
    assert not is_outdated(create_workspace(workspace.root))
    assert (workspace.root / "dvc.yaml.old").read_text() == "stages: {}\n"


def test_chinese_reaches_a_pipe_under_a_locale_that_is_not_utf8(workspace, tmp_path):
    folder = write_classes(tmp_path / "set", range(6))
    assert "坏" in run(workspace.root, "packhouse", "add", "s", folder, PYTHONIOENCODING="cp1252")


@pytest.mark.parametrize(
    ("name", "like", "captures", "classes"),
    [
        ("nuts", "areca", 18, ["date", "fig", "hazelnut"]),
        ("rings", "areca", 7, ["shell", "cavity"]),
        ("lemon-stems", "jujube", 70, ["defect", "normal", "stem"]),
        ("beans-originals", "areca", 2, ["bean"]),
    ],
)
def test_public_sets_are_taken_in(workspace, shared, name, like, captures, classes):
    dataset = add(workspace, "s", shared / "data" / name, like=like)
    assert (len(dataset.labels.by_path), dataset.study.classes) == (captures, classes)


def test_a_broken_photo_is_set_aside_and_counted_and_the_rest_go_on(workspace, tmp_path):
    folder = write_trays(tmp_path / "day", range(6))
    write(folder / "3.png", (folder / "3.png").read_bytes()[:400])
    add(workspace, "s", folder)
    run_stages(workspace, "s", "ingest", "labels", "split")
    assert [row["path"] for row in rows(workspace.root / "build/s/set_aside.csv")] == ["001-day/3.png"]
    assert "6 captures, 5 labelled, 1 set aside" in run(workspace.root, "packhouse", "status")
