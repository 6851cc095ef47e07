import numpy as np
import pytest
from pycocotools.coco import COCO

from pipeline.errors import UserError
from pipeline.exporting import export_dataset
from pipeline.labels.formats.label_studio import write_results
from pipeline.labels.objects import objects_of, paint
from pipeline.records import Label, Region
from tests.support import SIZE, add, box, noise, save, write, write_classes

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


@pytest.fixture
def dataset(workspace, tmp_path):
    tasks = []
    for seed, name in enumerate(["a.jpg", "a.png", "x/a.jpg", *(f"{n} 枣.png" for n in range(12))]):
        save(tmp_path / "in" / name, noise(seed))
        results = write_results(random_label(np.random.default_rng(seed)))
        tasks.append({"data": {"image": name}, "annotations": [{"result": results}]})
    write(tmp_path / "in/export.json", tasks)
    return add(workspace, "first", tmp_path / "in", like="areca", **PARTS)


def content(dataset):
    return {
        capture.id: (
            paint(label, dataset.study)[0].tobytes(),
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


def test_pycocotools_reads_our_coco(dataset, tmp_path):
    export_dataset(dataset, "coco", tmp_path / "out")
    read = COCO(tmp_path / "out/annotations.json")
    for image in read.imgs.values():
        masks = [
            Region.of(read.cats[a["category_id"]]["name"], read.annToMask(a) > 0) for a in read.imgToAnns[image["id"]]
        ]
        assert tuple(masks) == dataset.labels.by_path[image["file_name"]].regions


def test_an_export_never_mixes_with_other_files(dataset, tmp_path):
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
