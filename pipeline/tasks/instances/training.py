"""Learning objects: as masks, and each one's core, which its neighbour never touches."""

import cv2
import numpy as np
from torch import nn

from pipeline.core.records import IGNORED
from pipeline.data.training_set import Example
from pipeline.tasks.semantic import training as masks
from pipeline.training import crops
from pipeline.training.networks.parts import Spec

STEPS = 1200
SLID_IN = (0, 0, 1, 2, 4)  # how many objects are pushed against those of a crop
CORE_DEPTH = 0.35  # of the way from an object's edge to its deepest point


class Instances(masks.Segmentation):
    def enough_steps(self) -> int:
        return STEPS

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


def slide_in(
    image: np.ndarray, target: np.ndarray, donor: np.ndarray, donor_target: np.ndarray, rng: np.random.Generator
) -> None:
    """Push the donor crop's object against one in this crop. Touching objects are rare in labels and hard to learn.

    Targets are (side, side, 2): class id and core. `donor_target` is 0 outside its one object.
    """
    occupied, own = (target[..., 0] > 0) & (target[..., 0] != IGNORED), donor_target[..., 0] > 0
    if not occupied.any() or not own.any():
        return
    side = len(own)
    # For every shift at once, how many pixels the two would share.
    shared = cv2.filter2D(occupied[::2, ::2].astype(np.float32), -1, own[::2, ::2].astype(np.float32), borderType=0)
    places = np.argwhere((shared > 0.5) & (shared < max(1.5, 0.05 * np.count_nonzero(own) / 4)))
    if not len(places):
        return
    down, right = 2 * places[rng.integers(len(places))] - side // 2
    shift = np.array([[1.0, 0, right], [0, 1, down]])
    moved = cv2.warpAffine(donor_target, shift, (side, side), flags=cv2.INTER_NEAREST)
    visible = (moved[..., 0] > 0) & (target[..., 0] == 0)
    weight = cv2.GaussianBlur(visible.astype(np.float32), (3, 3), 0.5)
    image[:] = cv2.blendLinear(cv2.warpAffine(donor, shift, (side, side)), image, weight, 1 - weight)
    target[visible] = moved[visible]


RECIPE, PAPER_RECIPE = Instances, PublishedInstances
