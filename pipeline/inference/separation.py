"""Which foreground pixels make up each object."""

from collections.abc import Iterator

import cv2
import numpy as np

type Window = tuple[slice, slice]
type Piece = tuple[Window, np.ndarray]  # a box with a pixel to spare, and the (h, w) bool pixels in it

LEAST_CORE_PX = 4
LEAST_CORE_SHARE = 0.1  # of the usual core in its blob: a smaller one is a crumb of its neighbour
LEAST_LOBE_SHARE = 0.55  # of the widest lobe's width
SURER_LEVELS = (1, 2, 3, 4)  # of a core's logit
CONVEX_SHARE = 0.96  # of its hull: an object that fills more has no neck


def blobs(mask: np.ndarray, connectivity: int = 8) -> Iterator[Piece]:
    if not mask.any():
        return
    rows, columns = _window(*cv2.boundingRect(mask.view(np.uint8)))  # much of a tray is empty
    _, ids, stats, _ = cv2.connectedComponentsWithStats(mask[rows, columns].view(np.uint8), connectivity=connectivity)
    for number, box in enumerate(stats[1:, :4].tolist(), 1):
        yield _placed(ids, number, _window(*box), (rows, columns))


def objects(
    foreground: np.ndarray, cores: np.ndarray, neck: float, most_dent: float | None, needs_core: bool
) -> Iterator[Piece]:
    """Each core, where `cores` is above 0, takes the foreground nearest to it. What has a neck is then cut there."""
    for window, blob in blobs(foreground, 4):
        seeds, numbers = _seeds((cores[window] > 0) & blob)
        if numbers or not needs_core:
            for own_window, own in _shared_out((window, blob), seeds, numbers):
                for piece in _shared_out((own_window, own), *lobes(own, neck)):
                    yield from _unclumped(piece, cores, most_dent) if most_dent else [piece]


def _unclumped(piece: Piece, cores: np.ndarray, most_dent: float) -> list[Piece]:
    """Cores that ran together often part where the network is surest. That counts if it explains every dent."""
    window, own = piece
    for level in SURER_LEVELS if dent(own) > most_dent else ():
        parted = list(_shared_out(piece, *_seeds((cores[window] > level) & own)))
        if all(dent(pixels) <= most_dent for _, pixels in parted):
            return parted
    return [piece]


def lobes(own: np.ndarray, neck: float) -> tuple[np.ndarray, list[int]]:
    """Ids of the inner parts that are joined by no more than `neck` times their own width, and those that count."""
    best: tuple[np.ndarray, list[int]] = (own, [])
    if not neck or _is_convex(own):
        return best
    depth = cv2.distanceTransform(own.view(np.uint8), cv2.DIST_L2, 5)
    deepest = float(depth.max())
    for level in np.arange(0.3, neck + 0.01, 0.05) * deepest:
        count, ids = cv2.connectedComponents((depth > level).view(np.uint8))
        if count > 2:
            numbers = np.unique(ids[depth >= max(level / neck, LEAST_LOBE_SHARE * deepest)]).tolist()
            best = (ids, numbers) if len(numbers) > len(best[1]) else best
    return best


def dent(own: np.ndarray) -> float:
    """How deep the outline's deepest bay is, in radii. Two round things cannot meet without one."""
    ring = _ring(own)
    corners = cv2.convexHull(ring)[:, 0].astype(float)
    if (area := cv2.contourArea(ring)) < 1:
        return 0.0
    (along_x, along_y), (x, y) = (np.roll(corners, -1, axis=0) - corners).T, (ring - corners).transpose(2, 0, 1)
    depth = (np.abs(along_x * y - along_y * x) / np.hypot(along_x, along_y)).min(axis=1).max()
    return float(max(0, depth - 1) * cv2.arcLength(ring, closed=True) / (2 * area))  # one pixel is only the grid


def _ring(own: np.ndarray) -> np.ndarray:
    return max(cv2.findContours(own.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)


def _is_convex(own: np.ndarray) -> bool:
    ring = _ring(own)
    return cv2.contourArea(ring) >= CONVEX_SHARE * cv2.contourArea(cv2.convexHull(ring))


def _seeds(cores: np.ndarray) -> tuple[np.ndarray, list[int]]:
    ids: np.ndarray = cv2.connectedComponents(cores.view(np.uint8), connectivity=4)[1]
    areas = np.bincount(ids.ravel())
    numbers = np.flatnonzero(areas[1:] >= LEAST_CORE_PX) + 1
    if len(numbers) > 1:
        numbers = numbers[areas[numbers] >= LEAST_CORE_SHARE * np.median(areas[numbers])]
    return ids, numbers.tolist()


def _shared_out(piece: Piece, seeds: np.ndarray, numbers: list[int]) -> Iterator[Piece]:
    if len(numbers) < 2:
        yield piece
        return
    window, blob = piece
    seeded = np.isin(seeds, numbers)
    nearest = cv2.distanceTransformWithLabels((~seeded).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    ids = seeds[seeded][nearest[1].astype(int) - 1] * blob
    starts, ends = np.full((2, max(numbers) + 1), max(blob.shape)), np.zeros((2, max(numbers) + 1), int)
    for places, start, end in zip(blob.nonzero(), starts, ends, strict=True):  # the box of each, with no SciPy to load
        np.minimum.at(start, ids[blob], places)
        np.maximum.at(end, ids[blob], places + 1)
    for number in numbers:
        yield _placed(ids, number, _window(*starts[::-1, number], *(ends - starts)[::-1, number]), window)


def _placed(ids: np.ndarray, number: int, inner: Window, outer: Window) -> Piece:
    """One id's pixels in `inner`, where `ids` covers `outer` of the frame."""
    own = ids[inner] == number
    top, left = outer[0].start + inner[0].start, outer[1].start + inner[1].start
    return (slice(top, top + own.shape[0]), slice(left, left + own.shape[1])), own


def _window(x: int, y: int, width: int, height: int) -> Window:
    return slice(max(0, y - 1), y + height + 1), slice(max(0, x - 1), x + width + 1)
