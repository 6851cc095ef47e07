"""Putting labels right after they were added."""

import shutil

import pytest

from pipeline.commands.init import create_workspace
from pipeline.core.records import Answer, Label
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import Pulled, write_pulled
from pipeline.support.errors import UserError
from tests.support import add, current, run_stages, write, write_classes, write_trays


def choices(dataset):
    return {path.rpartition("/")[2]: label.choice for path, label in dataset.labels.by_path.items()}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    add(create_workspace(folder / "work 空间"), "s", write_classes(folder / "in", range(6)))
    return folder


@pytest.fixture
def workspace(start, tmp_path):
    return Workspace(shutil.copytree(start, tmp_path, dirs_exist_ok=True) / "work 空间")


@pytest.fixture
def graded(workspace):
    return current(workspace, "s")


@pytest.mark.parametrize(
    ("sheet", "path"),
    [
        ("captures.csv", "good/0.png"),
        ("fixes.csv", "0.png"),
        ("Fixes.CSV", "001-in/good/0.png"),
        ("captures.csv", r"C:\orchard\data\raw\s\001-in\good\0.png"),
    ],
)
def test_a_later_sheet_relabels_the_photo_that_it_names(workspace, graded, tmp_path, said, sheet, path):
    after = add(workspace, "s", write(tmp_path / sheet, f"path,label,light\n{path},坏,dim\n"))
    assert choices(after) == choices(graded) | {"0.png": "坏"} and after.split == graded.split
    assert after.catalog.captures[0].slices == {"light": "dim"}
    assert "Labelled anew: 1 capture, such as 001-in/good/0.png" in said.text


@pytest.mark.parametrize(
    ("sheet", "content", "fault"),
    [
        ("fixes.csv", "path,label\n0.png,坏\n77.png,坏\n", 'line 3: there is no photo "77.png"'),
        ("fixes.csv", "file,label\n0.png,坏\n", 'no column "path"'),
        ("fixes.csv", "path,label\n0.png,bda\n", '"bda" is not one of'),
        ("notes.txt", "0.png is bad", "no labels"),
    ],
)
def test_a_correction_that_cannot_be_applied_is_refused(workspace, graded, tmp_path, sheet, content, fault):
    with pytest.raises(UserError, match=fault):
        add(workspace, "s", write(tmp_path / sheet, content))
    assert current(workspace, "s") == graded


def test_a_sheet_that_changes_no_label_says_so(workspace, graded, tmp_path, said):
    assert add(workspace, "s", write(tmp_path / "a.csv", "path,class\n0.png,坏\n")).labels == graded.labels
    assert "No label changed" in said.text


def test_a_sheet_leaves_earlier_corrections_standing_and_follows_its_photo(workspace, graded, tmp_path):
    batch = workspace.root / "data/raw/s/001-in"
    (batch / "good/0.png").rename(batch / "good/first.png")
    add(workspace, "s", write(tmp_path / "a.csv", "path,label\nfirst.png,坏\n"))
    add(workspace, "s", write(tmp_path / "b.csv", "path,label\n2.png,坏\n"))
    (batch / "good/first.png").rename(batch / "good/second.png")
    after = choices(current(workspace, "s"))
    assert (after["second.png"], after["2.png"], after["4.png"]) == ("坏", "坏", "good")


def test_of_a_move_and_a_sheet_the_later_counts(tmp_path):
    workspace = create_workspace(tmp_path / "work")
    write(write_classes(tmp_path / "in", range(6)) / "captures.csv", "path,label\n0.png,good\n1.png,坏\n")
    add(workspace, "s", tmp_path / "in", classes=["good", "坏", "stem"])
    batch = workspace.root / "data/raw/s/001-in"
    (batch / "good/0.png").rename(batch / "坏/0.png")
    assert choices(current(workspace, "s"))["0.png"] == "坏"
    add(workspace, "s", write(tmp_path / "a.csv", "path,label\n0.png,stem\n1.png,stem\n"))
    (batch / "坏/1.png").rename(batch / "good/1.png")
    assert choices(current(workspace, "s")) == {"0.png": "stem", "1.png": "good"}


def test_a_corrected_folder_added_again_adds_only_what_is_new(workspace, graded, tmp_path, said):
    shutil.move(tmp_path / "in/good/0.png", tmp_path / "in/坏/0.png")
    after = add(workspace, "s", write_classes(tmp_path / "in", [7]))
    assert len(after.catalog.captures) == 7 and graded.split.sides.items() <= after.split.sides.items()
    assert choices(after) == choices(graded) | {"0.png": "坏", "7.png": "坏"} and not after.labels.issues
    assert "already had 6 photos" in said.text
    run_stages(workspace, "s", "ingest", "labels", "split")
    assert after.built(workspace, after.study) == after


def test_a_folder_that_has_grown_undoes_no_correction(workspace, graded, tmp_path, said):
    add(workspace, "s", write(tmp_path / "a.csv", "path,label\n0.png,坏\n"))
    shutil.move(workspace.root / "data/raw/s/001-in/good/2.png", workspace.root / "data/raw/s/001-in/坏")
    after = add(workspace, "s", write_classes(tmp_path / "in", [7]))
    assert choices(after) == choices(graded) | {"0.png": "坏", "2.png": "坏", "7.png": "坏"} and not after.labels.issues
    assert "adding its label alone can change that: 2 captures" in said.text


def test_photos_added_again_with_their_outlines_are_labelled_and_counted_once(tmp_path):
    workspace = create_workspace(tmp_path / "work")
    add(workspace, "s", write_trays(tmp_path / "in", range(4), labelled=False), like="areca", classes=["nut"])
    after = add(workspace, "s", write_trays(tmp_path / "in", range(4)))
    assert (
        list(after.labels.by_path) == [c.path for c in after.catalog.captures] == [f"001-in/{n}.png" for n in range(4)]
    )


def test_add_names_a_correction_that_label_studio_outranks(workspace, graded, tmp_path, said):
    capture = graded.catalog.captures[0]
    answer = Answer(Label(capture.size, choice="good"))
    write_pulled(workspace.annotations(graded.study), capture.id, Pulled(capture.path, [answer]))
    add(workspace, "s", write(tmp_path / "a.csv", "path,label\n0.png,坏\n"))
    assert "outranks a batch's: 1 capture, such as 001-in/good/0.png" in said.text and "anew" not in said.text
