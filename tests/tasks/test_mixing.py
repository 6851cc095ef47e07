import numpy as np

from pipeline.core.study import TrainParams
from pipeline.data.augmentation import write_training_set
from pipeline.tasks.instances.mixing import cutouts_by_photo, put_in
from pipeline.tasks.semantic.training import Loaded
from pipeline.training.run import recipe_for
from tests.support import add, study, write, write_trays

GRADES = study(classes=["good", "bad"])


def tray(classes, ground):
    """Square objects, which are half as bright as the ground where they are good and a quarter where bad."""
    image, target = np.full((64, 96, 3), ground, np.uint8), np.zeros((64, 96, 2), np.uint8)
    objects = np.zeros((64, 96), np.uint16)
    for number, own in enumerate(classes, 1):
        window = np.s_[20:40, 30 * number - 20 : 30 * number]
        image[window], target[window], objects[window] = ground // (2 * own), (own, 1), number
    return Loaded(image, target, objects, np.zeros((0, 2)))


def test_trays_of_one_grade_are_mixed_and_others_are_left_alone():
    assert not cutouts_by_photo([tray([1, 2], 200), tray([2, 1], 200)], GRADES, 96)
    good, bad = cutouts_by_photo([tray([1, 1], 200), tray([2], 100), tray([1], 200)], GRADES, 96)
    assert [list(map(len, good)), list(map(len, bad))] == [[2, 1], [1]]
    rng, placed = np.random.default_rng(0), 0
    for _ in range(20):
        before, (image, target, *_) = tray([1], 200), tray([1], 200)
        put_in(image, target, bad[0][0], rng)
        assert (target[before.objects > 0] == (1, 1)).all()
        if (pasted := target[..., 0] == 2).any():
            placed += 1
            assert 200 < pasted.sum() < 720 and 30 < np.median(image[pasted]) < 52
    assert placed > 5


def test_a_study_of_one_grade_a_tray_trains_longer_on_crops_that_hold_both(workspace, tmp_path):
    folder = write_trays(tmp_path / "in", range(8))
    tasks = (folder / "export.json").read_text().replace('"nut"', '"bad"', 12)
    dataset = add(workspace, "s", write(folder / "export.json", tasks).parent)
    recipe = recipe_for(write_training_set(dataset, tmp_path / "set", tmp_path), TrainParams())
    targets = recipe.batch(np.random.default_rng(0))[1][..., 0]
    assert recipe.steps == 2000 and sum({1, 2} <= set(own.ravel()) for own in targets) >= 4
