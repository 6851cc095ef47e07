import numpy as np
import pytest

from pipeline.data.augmentation import write_training_set
from pipeline.data.labels.collect import Labels
from tests.support import add, noise, save, write

SPOT = (16, 24, 32, 12)


def masks(folder):
    mask = np.zeros((96, 128), np.uint8)
    mask[24:36, 16:48] = 255
    save(folder / "masks/1.png", mask)


def yolo_box(folder):
    write(folder / "labels/1.txt", "0 0.25 0.3125 0.25 0.125\n")


def coco_boxes(folder):
    names = [{"id": 1, "name": "crack"}, {"id": 2, "name": "Stem"}]
    shapes = [{"id": n, "image_id": 1, "category_id": n, "bbox": box} for n, box in ((1, SPOT), (2, [90, 70, 9, 9]))]
    write(folder / "a.json", {"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": shapes, "categories": names})


def labelme_box(folder):
    shape = {"label": "defect", "shape_type": "rectangle", "points": [[16, 24], [48, 36]]}
    write(folder / "1.json", {"imagePath": "1.jpg", "shapes": [shape]})


def photos(folder):
    for seed in range(12):
        save(folder / ("stem", "defect")[seed % 2] / f"{seed}.jpg", noise(seed, (128, 96)))
    write(folder / "captures.csv", "path,split\ndefect/1.jpg,train\n")
    return folder


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize("shapes", [masks, yolo_box, coco_boxes, labelme_box])
def test_a_shape_on_a_graded_photo_is_learnt_from_and_changes_no_class(workspace, tmp_path, said, shapes, later):
    shapes(tmp_path / ("later" if later else "in"))
    dataset = add(workspace, "s", photos(tmp_path / "in"), like="jujube")
    dataset = add(workspace, "s", tmp_path / "later") if later else dataset
    (mark,) = dataset.labels.marks.values()
    assert (mark.name, mark.box, mark.area) == ("defect", SPOT, 32 * 12) and "Left out 1" not in said.text
    assert dataset.study.classes == ["defect", "stem"] and "boxes on 1 photo" in said.text
    assert all(own.choice == path.split("/")[1] and not own.regions for path, own in dataset.labels.by_path.items())
    dataset.labels.save(tmp_path / "labels.json")
    assert Labels.load(tmp_path / "labels.json") == dataset.labels
    data = write_training_set(dataset, tmp_path / "set", tmp_path / "cache")
    marked = [example for example in data.examples if example.area]
    assert len({example.capture for example in marked}) == 1
    assert data.ids(marked[0], "masks").mean() == pytest.approx(1 / 32, rel=0.1)


def test_a_mark_that_cannot_be_read_is_named_and_stops_nothing(workspace, tmp_path, said):
    write(tmp_path / "in/labels/1.txt", "0 0.5 0.5\n")
    dataset = add(workspace, "s", photos(tmp_path / "in"), like="jujube")
    assert len(dataset.labels.by_path) == 12 and "could not be read, such as in labels/1.txt, line 1" in said.text
