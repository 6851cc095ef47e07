"""What changes from step to step: where a crop is taken, and how it is turned and lit."""

import random
from functools import cache

import albumentations as A
import cv2
import numpy as np

PLAIN_SHARE = 0.4  # of crops are not resampled, and stay as sharp as a photo
MOST_DEGREES = 45  # the quarter turns are the offline augmentation's to give

# Softer or crisper, as a smaller or larger capture is at the working size: an edge must not move with that. Or out of
# focus and over-exposed, which wipes out the seam between two objects and leaves only their shape.
FOCUS = A.OneOf(
    [
        A.GaussianBlur(sigma_limit=(0.3, 0.8), blur_limit=(5, 5), p=0.3),
        A.Sharpen(alpha=(0, 0.15), lightness=(1, 1), p=0.5),  # its "gaussian" method wraps round in uint8
        A.Sequential([A.MultiplicativeNoise((1, 1.6), p=1), A.GaussianBlur(sigma_limit=(0.3, 1.3), p=1)], p=0.2),
    ],
    p=1,
)


class Relight(A.ImageOnlyTransform):
    """Gamma, gain and tint as one curve, as often weaker as stronger. albumentations' own lean to more contrast."""

    def __init__(self, most_gain: float, most_tint: float) -> None:
        super().__init__(p=1)
        self.most_gain, self.most_tint = most_gain, most_tint

    def apply(self, image: np.ndarray, **_: object) -> np.ndarray:
        gain, gamma = self.most_gain ** self.random_generator.uniform(-1, 1, 2)
        tint = self.most_tint ** self.random_generator.uniform(-1, 1, 3)
        curve = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma * gain * tint
        return cv2.LUT(image, curve.clip(0, 255).round().astype(np.uint8))


@cache
def placement(side: int, most_scale: float) -> A.Compose:
    scale, turn = (1 / most_scale, most_scale), (-MOST_DEGREES, MOST_DEGREES)
    options = {"keep_ratio": True, "balanced_scale": True, "border_mode": cv2.BORDER_REPLICATE}
    affine = A.Affine(scale, rotate=turn, p=1 - PLAIN_SHARE, **options)
    return A.Compose([A.HorizontalFlip(), affine, A.CenterCrop(side, side)])


@cache
def lighting(most_gain: float, most_tint: float, refocus: bool = False) -> A.Compose:
    return A.Compose([FOCUS] * refocus + [Relight(most_gain, most_tint)])


def apply(transform: A.Compose, rng: np.random.Generator, **layers: np.ndarray) -> dict[str, np.ndarray]:
    transform.set_random_state(rng, random.Random(int(rng.integers(1 << 62))))
    return dict(transform(**layers))


def around(layer: np.ndarray, centre: np.ndarray, side: int, fill: tuple[int, ...] | None = None) -> np.ndarray:
    """The square about x, y. Beyond the layer's edge it holds `fill`, or else that edge repeated."""
    (left, top), (height, width) = np.round(centre - side / 2).astype(int), layer.shape[:2]
    above, below, before, after = np.maximum([-top, top + side - height, -left, left + side - width], 0).tolist()
    inside = layer[max(0, top) : top + side, max(0, left) : left + side]
    border = cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT
    return cv2.copyMakeBorder(inside, above, below, before, after, border, value=fill or 0)
