import numpy as np
import pytest
import torch

from pipeline.core.study import TrainParams
from pipeline.data.augmentation import write_training_set
from pipeline.data.labels.collect import Labels
from pipeline.training.run import recipe_for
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


def test_a_mark_moves_with_its_pixels_and_draws_the_heat_to_them(workspace, tmp_path):
    for seed in range(12):
        image = np.full((96, 128, 3), 20 + seed, np.uint8) + noise(seed, (128, 96)) // 8
        image[24:36, 16:48] |= 200 * np.uint8(seed % 2)
        save(tmp_path / "in" / ("good", "defect")[seed % 2] / f"{seed}.png", image)
        write(tmp_path / f"in/labels/{seed}.txt", "0 0.25 0.3125 0.25 0.125\n" * (seed % 2))
    data = write_training_set(add(workspace, "s", tmp_path / "in", like="jujube"), tmp_path / "set", tmp_path / "cache")
    recipe = recipe_for(data, TrainParams())
    images, targets = recipe.batch(np.random.default_rng(0))
    assert ((images[..., 0] > 125) != targets[..., 1]).sum() < 0.1 * targets[..., 1].sum()

    targets = torch.tensor(targets)
    on_marks = 9 * torch.nn.functional.max_pool2d(targets[..., 1].float(), 32)

    def loss(heat):
        return recipe.training_loss((torch.zeros(16, 2), None, torch.stack([heat, -heat], 1), None), targets)

    assert loss(on_marks) < loss(0 * on_marks) < loss(on_marks.flip(1, 2))


@pytest.mark.parametrize("place", ["in/drawn/1.png", "masks/1.png", "later/1_mask.png", "later/deep/1.png"])
def test_a_folder_of_masks_is_never_taken_for_photos_or_a_class(workspace, tmp_path, place):
    save(tmp_path / place, 255 * np.eye(96, 128, dtype=np.uint8))
    dataset = add(workspace, "s", photos(tmp_path / "in"), like="jujube")
    dataset = add(workspace, "s", tmp_path / place.split("/")[0])
    assert len(dataset.catalog.captures) == 12 and dataset.study.classes == ["defect", "stem"]
    assert [mark.area for mark in dataset.labels.marks.values()] == [96]


def test_flat_photos_with_the_same_names_stay_photos(workspace, tmp_path):
    for number, name in enumerate(("good", "defect")):
        save(tmp_path / "in" / name / "1.png", 255 * np.eye(96, 128, 40 * number, dtype=np.uint8))
    assert len(add(workspace, "s", tmp_path / "in", like="jujube").labels.by_path) == 2
