"""Objects that are pasted into a training crop: against a neighbour, or from another tray.

Where each tray holds one grade, a network would otherwise learn the tray.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import IGNORED
from pipeline.core.study import Schema
from pipeline.inference.sizes import runs_off
from pipeline.tasks.semantic.training import Loaded

MOST_SCALE, MARGIN_PX = 1.3, 4
LEAST_VISIBLE = 0.9
LEAST_RELIT = 0.4  # of the way from an object's own light to that of the tray that it is put on
MOST_A_PHOTO = 64


class Cutout(NamedTuple):
    image: np.ndarray
    target: np.ndarray  # 0 outside the object
    ground: np.ndarray  # the colour round it, which tells how it was lit


def cutouts_by_photo(frames: Iterable[Loaded], schema: Schema, most_side: int) -> list[list[list[Cutout]]]:
    """By class and then by photo. There are none if most photos already hold several classes."""
    whole_of = np.array([0, *(schema.class_id(schema.parts.get(name, name)) for name in schema.classes)])
    found: dict[int, list[list[Cutout]]] = defaultdict(list)
    are_mixed = []
    for frame in frames:
        own = defaultdict(list)
        for region in list(geometry.regions_by_id(frame.objects).values())[:MOST_A_PHOTO]:
            window = tuple(slice(max(0, side.start - MARGIN_PX), side.stop + MARGIN_PX) for side in region.window)
            inside = frame.objects[window] == frame.objects[region.window][region.mask][0]
            image, target = frame.image[window], frame.target[window]
            if max(region.box[2:]) <= most_side and not runs_off(region, frame.objects.shape[::-1]):
                number = whole_of[np.bincount(target[inside, 0], minlength=len(whole_of))[: len(whole_of)].argmax()]
                own[number].append(Cutout(image.copy(), target * inside[..., None], _ground(image, target)))
        are_mixed += [len(own) > 1] * bool(own)
        for number, cutouts in own.items():
            found[number].append(cutouts)
    return list(found.values()) if len(found) > 1 and np.mean(are_mixed) < 0.5 else []


def put_in(image: np.ndarray, target: np.ndarray, cutout: Cutout, rng: np.random.Generator) -> None:
    """Anywhere in the crop, unless too much of that place is taken."""
    scale, extent = MOST_SCALE ** rng.uniform(-1, 1), np.array(cutout.target.shape[1::-1])
    side = min(len(image), int(scale * extent.max()) + MARGIN_PX)
    move = cv2.getRotationMatrix2D(((extent - 1) / 2).tolist(), rng.uniform(0, 360), scale)
    move[:, 2] += (side - extent) / 2
    moved = cv2.warpAffine(cutout.target, move, (side, side), flags=cv2.INTER_NEAREST)
    window = tuple(slice(start, start + side) for start in rng.integers(len(image) - side + 1, size=2))
    visible = (moved[..., 0] > 0) & (target[window][..., 0] == 0)
    if np.count_nonzero(visible) > LEAST_VISIBLE * np.count_nonzero(moved[..., 0]):
        gain = (_ground(image[window], target[window]) / cutout.ground) ** rng.uniform(LEAST_RELIT, 1)
        donor = cv2.warpAffine(cutout.image, move, (side, side), borderMode=cv2.BORDER_REPLICATE) * gain
        blend_in(image[window], target[window], donor.clip(0, 255).astype(np.uint8), moved, visible)


def _ground(image: np.ndarray, target: np.ndarray) -> np.ndarray:
    return np.array(cv2.mean(image, (target[..., 0] == 0).view(np.uint8))[:3]) + 16


def blend_in(image: np.ndarray, target: np.ndarray, donor: np.ndarray, its: np.ndarray, visible: np.ndarray) -> None:
    weight = cv2.GaussianBlur(visible.astype(np.float32), (3, 3), 0.5)
    image[:] = cv2.blendLinear(donor, image, weight, 1 - weight)
    target[visible] = its[visible]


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
    blend_in(image, target, cv2.warpAffine(donor, shift, (side, side)), moved, visible)
