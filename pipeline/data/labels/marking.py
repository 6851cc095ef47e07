"""Tells touching objects apart in a class mask, by the parts that they hold."""

import cv2
import numpy as np

from pipeline.core import geometry

LEAST_CORE_SHARE = 0.1  # of the piece around them. Cavities fill more of it, and spots less
LEAST_ROUNDNESS = 0.93  # IoU with an ellipse, of a piece that is one object whatever it holds
LOBE_DEPTH = 0.7  # of the deepest point of a piece


def object_ids(everything: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """From (H, W) bool masks: an id for each object, and 0 in pieces that hold no part.

    A core, as a cavity is, marks an object of its own, and the nearest pixels go with it. One fruit may have many
    spots, so a piece with spots comes apart only where it narrows between them.
    """
    from skimage.segmentation import watershed

    markers = _numbered(parts)
    ids = watershed(_depth(~parts), markers, mask=everything, connectivity=2)
    for piece in geometry.regions_by_id(_numbered(everything)).values():
        mask, window = piece.mask, piece.window
        own = parts[window] & mask
        found = np.unique(markers[window][own])
        if len(found) < 2:
            continue
        if _is_round(mask):
            ids[window][mask] = found[0]
        elif own.sum() < LEAST_CORE_SHARE * piece.area:
            depth = _depth(np.pad(mask, 1))[1:-1, 1:-1]
            lobes = watershed(-depth, _numbered(depth > LOBE_DEPTH * depth.max()), mask=mask, connectivity=2)
            ids[window][mask] = ids.max() + lobes[mask]
    return np.asarray(ids)


def _numbered(mask: np.ndarray) -> np.ndarray:
    return cv2.connectedComponents(mask.view(np.uint8))[1]


def _depth(mask: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)


def _is_round(mask: np.ndarray) -> bool:
    points = np.argwhere(mask).astype(np.float32)
    offsets = points - points.mean(axis=0)
    spread = offsets.T @ offsets / len(points) + np.eye(2) / 12
    inside = np.count_nonzero((offsets @ np.linalg.inv(spread) * offsets).sum(axis=1) <= 4)
    ellipse = 4 * np.pi * np.sqrt(np.linalg.det(spread))
    return bool(inside / (len(points) + ellipse - inside) >= LEAST_ROUNDNESS)
