from collections import Counter
from itertools import combinations
from types import ModuleType

import cv2
import numpy as np
import pytest

from pipeline.samples import apple, areca, jujube, tea
from pipeline.samples.scene import Scene

SHAPES = {areca: (480, 640, 3), jujube: (320, 320, 3), apple: (288, 384, 3), tea: (384, 384, 3)}
every_subject = pytest.mark.parametrize("subject", SHAPES, ids=lambda module: module.__name__.split(".")[-1])


@pytest.fixture(scope="module")
def scenes() -> dict[ModuleType, list[Scene]]:
    return {subject: [subject.render(index, np.random.default_rng(index)) for index in range(12)] for subject in SHAPES}


def masks(scene: Scene, name: str) -> list[np.ndarray]:
    return [mask for label, mask in scene.regions if label == name]


def has_touching_nuts(scene: Scene) -> bool:
    pairs = combinations(masks(scene, "shell"), 2)
    return any(cv2.dilate(one.astype(np.uint8), np.ones((3, 3), np.uint8))[other].any() for one, other in pairs)


@every_subject
def test_seed_alone_decides_the_scene(subject, scenes):
    first, again = scenes[subject][3], subject.render(3, np.random.default_rng(3))
    assert np.array_equal(first.image, again.image)
    assert all(np.array_equal(a, b) for (_, a), (_, b) in zip(first.regions, again.regions, strict=True))
    assert not np.array_equal(first.image, subject.render(3, np.random.default_rng(4)).image)


@every_subject
def test_images_are_uint8_and_masks_are_filled_booleans_of_the_same_size(subject, scenes):
    for scene in scenes[subject]:
        assert (scene.image.shape, scene.image.dtype) == (SHAPES[subject], np.uint8)
        assert all(mask.shape == SHAPES[subject][:2] and mask.dtype == bool and mask.any() for _, mask in scene.regions)


@pytest.mark.parametrize(("subject", "count"), [(areca, 2), (jujube, 3), (apple, 4), (tea, 3)])
def test_strata_are_even(subject, count, scenes):
    strata = Counter((scene.choice, *scene.columns.values()) for scene in scenes[subject])
    assert list(strata.values()) == [12 // count] * count


@pytest.mark.parametrize(("subject", "name"), [(areca, "shell"), (apple, "apple"), (tea, "bud")])
def test_every_scene_has_objects_and_none_share_a_pixel(subject, name, scenes):
    assert all(np.sum(masks(scene, name), axis=0).max() == 1 for scene in scenes[subject])


def test_each_cavity_lies_inside_its_own_shell(scenes):
    for scene in scenes[areca]:
        for shell, cavity in zip(masks(scene, "shell"), masks(scene, "cavity"), strict=True):
            assert shell[cavity].all()
            assert cavity.sum() < 0.6 * shell.sum()


def test_nuts_touch_in_half_the_trays(scenes):
    assert [has_touching_nuts(scene) for scene in scenes[areca]] == [False, False, True, True] * 3


@pytest.mark.parametrize("size", [(320, 240), (300, 500), (800, 450), (1280, 960)])
def test_nuts_scale_with_the_long_side(size):
    scene = areca.render(1, np.random.default_rng(0), size=size)
    assert scene.image.shape == (size[1], size[0], 3)
    assert 0.008 < np.median([shell.sum() for shell in masks(scene, "shell")]) / max(size) ** 2 < 0.025


def test_blue_threshold_separates_jujube_from_board(scenes):
    for scene in scenes[jujube]:
        fruit = scene.image[..., 2] < 130
        assert 0.1 < fruit.mean() < 0.5
        assert not fruit[[0, 0, -1, -1], [0, -1, 0, -1]].any()
