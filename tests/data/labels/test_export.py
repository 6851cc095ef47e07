import os
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import CocoDetection, ImageFolder

from pipeline.commands.export import export_dataset
from pipeline.commands.init import create_workspace
from pipeline.core.records import Label, Region
from pipeline.data.captures.catalog import read_catalog
from pipeline.data.captures.scan import list_files
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.data.labels.objects import objects_of, paint_classes
from pipeline.data.splits import SPLITS, split_captures
from pipeline.support.errors import UserError
from tests.support import SIZE, add, box, noise, save, save_turned, tray, write, write_classes

PARTS = {"classes": ["壳", "cavity", "stone"], "parts": {"cavity": "壳"}}


def random_label(rng):
    """Touching objects with ragged edges, holes, loose pieces and parts."""
    regions = []
    for column in range(rng.integers(5)):
        mask = rng.random((30, 24)) > 0.2
        mask[8:22, 6:18] = True
        regions.append(Region.of(str(rng.choice(["壳", "stone"])), mask, 24 * column, 9))
        if regions[-1].name == "壳":
            regions.append(box("cavity", 24 * column + 8, 19, 8, int(rng.integers(3, 9))))
    return Label(SIZE, tuple(regions))


@pytest.fixture(scope="module")
def added_once(tmp_path_factory):
    tmp_path, tasks = tmp_path_factory.mktemp("export"), []
    for seed, name in enumerate(["a.jpg", "a.png", "x/a.jpg", *(f"images/{n} 枣.png" for n in range(12))]):
        save(tmp_path / "in" / name, noise(seed))
        results = write_results(random_label(np.random.default_rng(seed)))
        tasks.append({"data": {"image": name}, "annotations": [{"result": results}]})
    write(tmp_path / "in/export.json", tasks)
    return add(create_workspace(tmp_path / "work"), "first", tmp_path / "in", like="areca", **PARTS)


@pytest.fixture
def dataset(added_once):
    return deepcopy(added_once)


def content(dataset):
    return {
        capture.id: (
            paint_classes(label, dataset.study).tobytes(),
            sorted(repr(item) for item in objects_of(label, dataset.study)),
            dataset.split.sides[capture.path],
        )
        for capture, label in dataset.labelled("train", "val", "test")
    }


@pytest.mark.parametrize("format_name", ["masks", "coco", "yolo"])
def test_export_then_import_keeps_every_mask_object_class_and_split(workspace, dataset, tmp_path, format_name):
    export_dataset(dataset, format_name, tmp_path / "out")
    assert len(content(dataset)) == 15
    assert content(add(workspace, "second", tmp_path / "out", like="areca", **PARTS)) == content(dataset)


def test_class_folders_come_back_with_their_classes(workspace, tmp_path):
    first = add(workspace, "first", write_classes(tmp_path / "in", range(10)))
    export_dataset(first, "folders", tmp_path / "out")
    (tmp_path / "out/captures.csv").unlink()
    second = add(workspace, "second", tmp_path / "out", classes=["good", "坏"], like="jujube")
    before, after = ({c.id: label.choice for c, label in d.labelled("train", "val", "test")} for d in (first, second))
    assert before == after and set(after.values()) == {"good", "坏"}


def on_side(dataset, side):
    return {capture.path: label for capture, label in dataset.labelled(side)}


def test_torchvision_and_pycocotools_read_each_split_of_our_coco(dataset, tmp_path):
    export_dataset(dataset, "coco", tmp_path / "out")
    for side in SPLITS:
        loaded = CocoDetection(tmp_path / "out/images", tmp_path / f"out/{side}.json")
        read, found = loaded.coco, {}
        for image_id, (photo, shapes) in zip(loaded.ids, loaded, strict=True):
            regions = tuple(Region.of(read.cats[a["category_id"]]["name"], read.annToMask(a) > 0) for a in shapes)
            found[read.imgs[image_id]["file_name"]] = Label(photo.size, regions)
        assert found and found == on_side(dataset, side)


def test_torchvision_reads_each_split_of_our_folders_with_the_same_class_numbers(workspace, tmp_path, said):
    save(write_classes(tmp_path / "in", range(14)) / "a rare one/99.png", noise(99))
    dataset = add(workspace, "s", tmp_path / "in")
    export_dataset(dataset, "folders", tmp_path / "out")
    for side in SPLITS:
        loaded = ImageFolder(tmp_path / "out" / side, allow_empty=True)
        found = {Path(file).name: loaded.classes[index] for file, index in loaded.samples}
        assert found and found == {Path(path).name: label.choice for path, label in on_side(dataset, side).items()}
        assert loaded.classes == ["a rare one", "good", "坏"]
    assert "allow_empty=True" in said.text


def test_each_yolo_label_lies_where_ultralytics_looks(dataset, tmp_path):
    export_dataset(dataset, "yolo", tmp_path / "out")
    for side in SPLITS:
        photos = [file.as_posix() for file in (tmp_path / "out/images" / side).rglob("*.*")]
        labels = [Path("/labels/".join(photo.rsplit("/images/", 1))).with_suffix(".txt") for photo in photos]
        counts = [len(label.regions) for label in on_side(dataset, side).values()]
        assert sorted(len(file.read_text().splitlines()) for file in labels) == sorted(counts)


@pytest.mark.xdist_group("servers")
def test_fiftyone_reads_each_split_of_our_yolo(dataset, tmp_path):
    from fiftyone.utils.yolo import YOLOv5DatasetImporter

    export_dataset(dataset, "yolo", tmp_path / "out")
    for side in SPLITS:
        with YOLOv5DatasetImporter(str(tmp_path / "out"), "data.yaml", split=side, label_type="polylines") as importer:
            found = [[line.label for line in lines.polylines] if lines else [] for _, _, lines in importer]
        assert sorted(found) == sorted([r.name for r in label.regions] for label in on_side(dataset, side).values())


def test_any_class_name_comes_back_from_an_export(workspace, tmp_path):
    names = ["#1", "grade=1", "grade = 2", "#ff0000"]
    save(tmp_path / "in/a.png", noise(0))
    results = write_results(Label(SIZE, tuple(box(name, 20 * n, 9, 9, 9) for n, name in enumerate(names))))
    write(tmp_path / "in/e.json", [{"data": {"image": "a.png"}, "annotations": [{"result": results}]}])
    first = add(workspace, "first", tmp_path / "in")
    for format_name in ("masks", "coco", "yolo"):
        export_dataset(first, format_name, tmp_path / format_name)
        second = add(workspace, format_name, tmp_path / format_name)
        assert sorted(second.study.classes) == sorted(names) and content(second) == content(first)


def test_any_class_name_comes_back_from_folders(workspace, tmp_path):
    names = ["#1", "a/b", "a:b", "mask", "test"]
    for seed in range(5):
        save(tmp_path / f"in/{seed}.png", noise(seed))
    write(tmp_path / "in/captures.csv", "path,label\n" + "".join(f"{n}.png,{name}\n" for n, name in enumerate(names)))
    first = add(workspace, "first", tmp_path / "in")
    export_dataset(first, "folders", tmp_path / "out")
    assert len(list((tmp_path / "out/train").iterdir())) == 5
    second = add(workspace, "second", tmp_path / "out")
    before, after = ({c.id: label.choice for c, label in d.labelled(*SPLITS)} for d in (first, second))
    assert before == after and sorted(after.values()) == names


@pytest.mark.parametrize("given", [False, True])
def test_groups_are_known_in_an_export_only_if_they_were_given(dataset, tmp_path, given):
    export_dataset(replace(dataset, split=replace(dataset.split, groups_given=given)), "coco", tmp_path / "out")
    catalog = read_catalog({"": tmp_path / "out"}, tmp_path / "cache")
    assert split_captures(catalog, {}, dataset.study.split).groups_given == given


def test_of_two_exports_into_one_folder_one_is_whole_and_the_other_is_refused(dataset, tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = {name: pool.submit(export_dataset, dataset, name, tmp_path / "out") for name in ("coco", "masks")}
    (winner,) = (name for name, run in runs.items() if not run.exception())
    assert any("is not empty" in str(run.exception()) for run in runs.values())
    export_dataset(dataset, winner, tmp_path / "alone")
    assert list_files(tmp_path / "out") == list_files(tmp_path / "alone") and not list(tmp_path.glob(".out*"))


def test_an_export_into_an_empty_folder_is_never_there_in_part(dataset, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir(mode=0o750)
    seen, rename = [], os.rename
    monkeypatch.setattr(os, "rename", lambda *paths: (rename(*paths), seen.append(list_files(out))))
    export_dataset(dataset, "masks", out)
    assert seen == [list_files(out)] and (os.name == "nt" or out.stat().st_mode & 0o777 == 0o750)


def test_an_export_never_mixes_with_other_files(dataset, tmp_path):
    write(tmp_path / "in/notes.txt", "")
    with pytest.raises(UserError, match="is not empty"):
        export_dataset(dataset, "masks", tmp_path / "in")
    with pytest.raises(UserError, match="coco or yolo or masks"):
        export_dataset(dataset, "folders", tmp_path / "out")


@pytest.mark.parametrize(("format_name", "words"), [("coco", "ignore"), ("yolo", "ignore"), ("masks", "overlap")])
def test_an_export_says_what_its_format_could_not_hold(dataset, tmp_path, said, format_name, words):
    assert words not in said.text
    overlapping = (box("stone", 0, 0, 9, 9), box("stone", 4, 4, 9, 9))
    dataset.labels.by_path["001-in/a.jpg"] = Label(SIZE, overlapping, ignore=box("", 40, 40, 5, 5))
    export_dataset(dataset, format_name, tmp_path / "out")
    assert words in said.text


@pytest.mark.parametrize("name", ["a.jpg", "a.heic"])
def test_a_loader_that_knows_no_exif_sees_the_photo_as_its_label_does(workspace, tmp_path, name):
    image, label = tray(0)
    save_turned(tmp_path / "in" / name, image, 6 if name == "a.jpg" else 1)
    write(tmp_path / "in/a.json", [{"data": {"image": name}, "annotations": [{"result": write_results(label)}]}])
    export_dataset(add(workspace, "s", tmp_path / "in"), "coco", tmp_path / "out")
    (photo,) = (tmp_path / "out/images").rglob("*.*")
    assert photo.suffix in (".jpg", ".png") and np.abs(np.asarray(Image.open(photo), int) - image).mean() < 5
    assert add(workspace, "again", tmp_path / "out").labels.by_path == {f"001-out/images/001-in/{photo.name}": label}
