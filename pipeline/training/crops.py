"""What changes from step to step: where a crop is taken, how it is turned and lit, and what touches what."""

import cv2
import numpy as np

from pipeline.records import IGNORED

SCALE_JITTER = 0.45  # in natural logarithms
LIGHT_JITTER = 0.25
COLOUR_JITTER = 0.06
CRISPNESS = (-1.0, 1.5)
PLAIN_SHARE = 0.4
MOST_DEGREES = 45  # the quarter turns are the offline augmentation's to give


def placement(rng: np.random.Generator, centre: np.ndarray, side: int, scale_jitter: float) -> np.ndarray:
    """A 2x3 map from an image to a crop around `centre`. Some crops are not resampled, and stay as sharp as a photo."""
    matrix: np.ndarray = np.eye(2)
    if rng.random() > PLAIN_SHARE:
        scale = np.exp(rng.uniform(-scale_jitter, scale_jitter))
        matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(-MOST_DEGREES, MOST_DEGREES), scale)[:, :2]
    matrix = matrix * [rng.choice([-1, 1]), 1]
    return np.column_stack([matrix, np.round((side - 1) / 2 - matrix @ centre)])


def warp_image(image: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    return cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)


def warp_target(target: np.ndarray, matrix: np.ndarray, side: int) -> np.ndarray:
    return cv2.warpAffine(target, matrix, (side, side), flags=cv2.INTER_NEAREST, borderValue=(IGNORED, 0))


def relit(image: np.ndarray, rng: np.random.Generator, strength: float = 1.0) -> np.ndarray:
    gain, gamma = np.exp(strength * rng.uniform(-LIGHT_JITTER, LIGHT_JITTER, 2))
    tint = np.exp(strength * rng.uniform(-COLOUR_JITTER, COLOUR_JITTER, 3))
    curve = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma * gain * tint
    return cv2.LUT(image, curve.clip(0, 255).round().astype(np.uint8))


def refocused(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Softer or crisper, as a smaller or larger capture is at the working size. An edge must not move with that."""
    amount = rng.uniform(*CRISPNESS)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (5, 5), 0.8), -amount, 0)


def spoilt(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Out of focus and over-exposed, which wipes out the seam between two objects and leaves only their shape."""
    return cv2.GaussianBlur(cv2.convertScaleAbs(image, alpha=rng.uniform(1, 1.6)), (0, 0), rng.uniform(0.3, 1.3))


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
    image[:] = cv2.blendLinear(warp_image(donor, shift, side), image, weight, 1 - weight)
    target[visible] = moved[visible]
