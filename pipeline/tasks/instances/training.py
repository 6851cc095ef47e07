"""Learning objects: as masks, and each one's core, which its neighbour never touches."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
from torch import nn

from pipeline.data.training_set import Example
from pipeline.tasks.instances.mixing import Cutout, cutouts_by_photo, put_in, slide_in
from pipeline.tasks.semantic import training as masks
from pipeline.training import crops
from pipeline.training.networks.parts import Spec

STEPS, STEPS_WITH_STRANGERS = 1200, 2000
SLID_IN = (0, 0, 1, 2, 4)  # how many objects are pushed against those of a crop
STRANGERS = 5  # how many from other photos are tried
MOST_PHOTOS_CUT = 200
CORE_DEPTH = 0.35  # of the way from an object's edge to its deepest point


class Instances(masks.Segmentation):
    def enough_steps(self) -> int:
        return STEPS_WITH_STRANGERS if self._strangers else STEPS

    @cached_property
    def _strangers(self) -> list[list[list[Cutout]]]:
        schema = self.data.schema
        examples = self.data.one_turn_each()[:MOST_PHOTOS_CUT] if len(schema.classes) - len(schema.parts) > 1 else []
        return cutouts_by_photo(map(self._read, examples), schema, masks.CROP * 3 // 4)

    def _objects(self, example: Example, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        objects = self.data.ids(example, "instances")
        return objects, cores(objects)

    def _finished(
        self, loaded: masks.Loaded, image: np.ndarray, target: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        for _ in range(rng.choice(SLID_IN) if len(loaded.points) else 0):
            x, y = point = rng.choice(loaded.points)
            alone = crops.around(loaded.objects, point, masks.PATCH, (0,)) == loaded.objects[y, x]
            donor, own = self._placed(loaded, point, rng, alone)
            if not (own[[0, -1]].any() or own[:, [0, -1]].any()):
                slide_in(image, target, donor, own, rng)
        for _ in range(STRANGERS if self._strangers else 0):
            put_in(image, target, _any(_any(_any(self._strangers, rng), rng), rng), rng)
        return crops.apply(crops.lighting(masks.MOST_GAIN, masks.MOST_TINT, refocus=True), rng, image=image)["image"]


class PublishedInstances(masks.PublishedSegmentation, Instances):
    pass


def network(spec: Spec, name: str | None = None) -> nn.Module:
    """These run on the line, where half the arithmetic is twice the frames."""
    return masks.network(spec, name, cores=True, thinned=("layer1", "layer2", "layer3"))


def cores(objects: np.ndarray) -> np.ndarray:
    """(H, W) uint8: 1 well inside each object of an (H, W) id image."""
    kernel = np.ones((3, 3), np.uint8)
    inside = (cv2.dilate(objects, kernel) == cv2.erode(objects, kernel)) & (objects > 0)
    depth = np.minimum(cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5), max(objects.shape))[inside] + 1
    deepest = np.zeros(int(objects.max()) + 1, np.float32)
    np.maximum.at(deepest, objects[inside], depth)
    core = np.zeros(objects.shape, np.uint8)
    core[inside] = depth > CORE_DEPTH * deepest[objects[inside]]
    return core


def _any[Item](items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


RECIPE, PAPER_RECIPE = Instances, PublishedInstances
