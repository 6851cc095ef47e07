"""Boxes, into a study and out again."""

import numpy as np
import pytest

from pipeline.commands.export import export_dataset
from pipeline.core.records import Label, Region
from pipeline.core.study import AugmentParams
from pipeline.data.augmentation import write_training_set
from pipeline.data.dataset import with_study
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.support.errors import UserError
from tests.support import SIZE, add, box, labels_in, noise, save, write

GOOD = (24, 16, 72, 32)


def voc(*corners, size=SIZE, name="nut"):
    sides = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
    objects = "".join(f"<object><name>{name}</name><bndbox>{sides.format(*own)}</bndbox></object>" for own in corners)
    return "<annotation><size><width>{}</width><height>{}</height></size>".format(*size) + f"{objects}</annotation>"


def labelled(folder, kind, corners):
    """One photo with one box. Gives the name of the file that holds it."""
    save(folder / "a.jpg", noise(0))
    start, extent = np.array(corners[:2]), np.subtract(corners[2:], corners[:2])
    percents = (100 * np.concatenate([start / SIZE, extent / SIZE])).tolist()
    value = dict(zip(("x", "y", "width", "height"), percents, strict=True), rectanglelabels=["nut"])
    annotation = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [*start.tolist(), *extent.tolist()]}
    coco = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": "nut"}]}
    name, content = {
        "voc": ("a.xml", voc(corners)),
        "yolo": ("a.txt", " ".join(map(str, [0, *(start + extent / 2) / SIZE, *extent / SIZE]))),
        "coco": ("c.json", coco | {"annotations": [annotation | {"segmentation": []}]}),
        "studio": ("e.json", [{"data": {"image": "a.jpg"}, "annotations": [{"result": [{"value": value}]}]}]),
    }[kind]
    write(folder / "data.yaml", "names: [nut]")
    return write(folder / name, content).name


@pytest.mark.parametrize("kind", ["voc", "yolo", "coco", "studio"])
@pytest.mark.parametrize(
    ("corners", "outcome"),
    [
        (GOOD, (24, 16, 48, 16)),
        ((-1, 50, 20, 66), (0, 50, 20, 14)),
        ((72, 16, 24, 32), "inverted"),
        ((24, 16, 24, 32), "empty"),
        ((90, 16, 140, 32), "outside the photo"),
    ],
)
def test_a_box_is_read_or_named_with_its_file(tmp_path, kind, corners, outcome):
    name = labelled(tmp_path, kind, corners)
    if isinstance(outcome, str):
        with pytest.raises(UserError, match=f"{name}.*{outcome}"):
            labels_in(tmp_path, "boxes")
    else:
        assert labels_in(tmp_path, "boxes")["a.jpg"].regions == (box("nut", *outcome),)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (voc(GOOD, size=(64, 96)), "a.xml.*64x96.*96x64"),
        (voc(GOOD, name="nutt"), 'a.xml.*"nutt" is not one of nut'),
        (voc(GOOD, name="苹果").encode("gbk"), "a.xml.*in UTF-8"),
        (voc(GOOD)[:-5], "a.xml.*not valid XML"),
        (voc(GOOD).replace("ymax", "y2"), "a.xml, object 1.*no ymax"),
    ],
)
def test_a_faulty_voc_file_keeps_its_whole_batch_out(workspace, tmp_path, text, fault):
    labelled(tmp_path / "in", "voc", GOOD)
    write(tmp_path / "in/a.xml", text)
    with pytest.raises(UserError, match=fault):
        add(workspace, "s", tmp_path / "in", classes=["nut"])
    assert not workspace.study_names() and not list(workspace.root.rglob("a.jpg"))


def test_voc_is_refused_as_masks_and_outlines_are_boxed_on_request(workspace, tmp_path):
    labelled(tmp_path / "voc", "voc", GOOD)
    with pytest.raises(UserError, match="a.xml.*--task boxes"):
        add(workspace, "s", tmp_path / "voc", like="apple")
    labelled(tmp_path / "mixed", "yolo", GOOD)
    write(tmp_path / "mixed/a.txt", "0 0.5 0.375 0.5 0.25\n0 0 0.5 0.25 0.5 0.25 0.75 0.125 1 0 0.75")
    with pytest.raises(UserError, match="a.txt, line 1.*--task boxes"):
        add(workspace, "s", tmp_path / "mixed")
    (label,) = add(workspace, "s", tmp_path / "mixed", task="boxes").labels.by_path.values()
    assert label.regions[0] == box("nut", 24, 16, 48, 16) and label.regions[1].is_box


def write_boxes(folder, count):
    """Photos that are black but for their boxes, of which the second lies within the first."""
    rng, tasks = np.random.default_rng(0), []
    for number in range(count):
        size = (int(rng.integers(90, 400)), int(rng.integers(90, 400)))
        x, y = rng.integers(0, np.subtract(size, 50)).tolist()
        regions = (Region.filled("枣 & <co>", (x, y, 50, 40)), Region.filled("rot", (x + 3, y + 5, 1 + number, 1)))
        pixels = np.zeros((*size[::-1], 3), np.uint8)
        pixels[regions[0].window] = noise(number, (50, 40)) | 128
        save(folder / f"{number}.png", pixels)
        results = write_results(Label(size, regions[: 2 * bool(number)]), as_boxes=True)
        tasks.append({"data": {"image": f"{number}.png"}, "annotations": [{"result": results}]})
    write(folder / "export.json", tasks)
    return folder


def test_boxes_come_back_from_every_format_to_the_pixel(workspace, tmp_path):
    def content(dataset):
        return {path.rpartition("/")[2]: label for path, label in dataset.labels.by_path.items()}

    dataset = add(workspace, "s", write_boxes(tmp_path / "in", 6))
    for name in ("voc", "yolo", "coco", "label-studio"):
        export_dataset(dataset, name, tmp_path / name)
        again = add(workspace, name, tmp_path / name)
        assert again.study.task == "boxes" and content(again) == content(dataset)
    with pytest.raises(UserError, match="not as .masks"):
        export_dataset(dataset, "masks", tmp_path / "masks")


def test_boxes_turn_with_their_photos_and_rot_in_a_fruit_is_a_part_of_it(workspace, tmp_path):
    dataset = add(workspace, "s", write_boxes(tmp_path / "in", 6), reject=["Rot"])
    assert dataset.study.parts == {"rot": "枣 & <co>"}
    dataset = with_study(dataset, augment=AugmentParams(copies="x8", size=256))
    data = write_training_set(dataset, tmp_path / "set", tmp_path)
    examples = [example for example in data.side("train") if example.area]
    assert len({example.turn for example in examples}) == 8
    for example in examples:
        bright = data.image(example).max(axis=2) > 64
        x, y, width, height = Region.of("", bright).box
        corners = data.boxes(example)[0, :4] * (2 * bright.shape[::-1])
        assert corners == pytest.approx([x, y, x + width, y + height], abs=1.5)


def test_vocdevkit_keeps_its_split_and_the_commonest_spelling_and_takes_a_correction(workspace, tmp_path, said):
    root = tmp_path / "VOCdevkit/VOC2007"
    for number, name in enumerate(["nut", "nut", "Nut ", "nutt"]):
        save(root / f"JPEGImages/{number}.jpg", noise(number))
        write(root / f"Annotations/{number}.xml", voc(GOOD, name=name))
    for side, names in {"trainval": "0\n1\n2", "train": "0\r\n2\r\n", "val": "1", "test": "3"}.items():
        write(root / f"ImageSets/Main/{side}.txt", names)
    dataset = add(workspace, "s", root.parent)
    assert [side for _, side in sorted(dataset.split.sides.items())] == ["train", "val", "train", "test"]
    assert "Labels of each class: nut 3, nutt 1." in said.text
    corrected = add(workspace, "s", write(tmp_path / "fix/3.txt", "0 0.5 0.5 0.5 0.5").parent).labels.by_path
    assert corrected[max(corrected)].regions == (box("nut", 24, 16, 48, 32),)
