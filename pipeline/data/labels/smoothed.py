"""A mask of one class that was resized as a photo is has shades along its edges, and those are no classes."""

import cv2
import numpy as np

from pipeline.data.labels.legend import Legend, is_background

HIGHEST_PLAIN_ID = 63  # above it, unnamed values are grey levels such as 128 and 255
EDGE = np.ones((5, 5), np.uint8)
LEAST_SHARE_ON_EDGE = 0.9


def unsmoothed(pixels: np.ndarray, legend: Legend) -> np.ndarray:
    """(H, W) values or (H, W, 3) colours, cut at half where they are one value with smoothed edges."""
    if pixels.dtype != np.uint8 or sum(not is_background(name) for name in legend.listed.values()) > 1:
        return pixels
    levels = pixels if pixels.ndim == 2 else cv2.max(cv2.max(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    top = int(levels.max())
    is_shade = (levels > 0) & (levels < top)
    shades = pixels[is_shade]
    if not shades.size or shades.max() <= HIGHEST_PLAIN_ID or (pixels.ndim == 2 and top < 255):
        return pixels
    full = pixels[np.unravel_index(levels.argmax(), levels.shape)]
    are_mixed = np.abs(shades - np.multiply.outer(levels[is_shade] / top, full)).max() <= 2
    is_one_colour = (pixels[levels == top] == full).all()
    are_named = any(_key(shade) in legend.stated for shade in np.unique(shades, axis=0))
    on_edge = (cv2.dilate(levels, EDGE) == top) & (cv2.erode(levels, EDGE) == 0)
    if are_named or not are_mixed or not is_one_colour or on_edge[is_shade].mean() < LEAST_SHARE_ON_EDGE:
        return pixels
    return np.asarray(np.multiply.outer(levels > top // 2, full))


def _key(value: np.ndarray) -> str:
    return f"#{value.tobytes().hex()}" if value.ndim else str(value)
