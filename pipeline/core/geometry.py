"""Shapes to pixels and back. Pixel (0, 0) spans 0 to 1, and a pixel belongs to a shape where its centre does."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.core.records import Box, Region, Size

FARTHEST_POINT = 1e7
MOST_CROSSINGS = 20_000_000
MOST_OVERHANG = 0.05  # of the photo's side. Editors let a box slip over the edge, and it is cut there


def polygon(name: str, points: np.ndarray, size: Size) -> Region:
    """Fill (N, 2) x, y points by the even-odd rule. OpenCV's fill would add half a pixel all round."""
    if points.ndim != 2 or points.shape[1] != 2 or not (np.abs(points) < FARTHEST_POINT).all():
        raise ValueError("its points are not pairs of ordinary numbers")
    if len(points) < 3:
        return Region(name)
    cells = np.clip(np.ceil(points - 0.5), 0, size).astype(int)
    (left, top), (right, bottom) = cells.min(axis=0), cells.max(axis=0)
    following = np.roll(np.arange(len(points)), -1)
    first_row = np.minimum(cells[:, 1], cells[following, 1])
    spans = np.abs(cells[:, 1] - cells[following, 1])
    if spans.sum() > MOST_CROSSINGS:
        raise ValueError("its outline is too long to be an object's")
    edge = np.repeat(np.arange(len(points)), spans)
    rows = first_row[edge] + np.arange(len(edge)) - np.repeat(np.cumsum(spans) - spans, spans)
    # Always from the top down, so that a seam's way there and way back round alike, and cancel.
    downwards = (points[:, 1] <= points[following, 1])[:, None]
    start = np.where(downwards, points, points[following])[edge]
    end = np.where(downwards, points[following], points)[edge]
    crossing = start[:, 0] + (rows + 0.5 - start[:, 1]) * (end[:, 0] - start[:, 0]) / (end[:, 1] - start[:, 1])
    columns = np.clip(np.ceil(crossing - 0.5), left, right).astype(int)
    toggles = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.bitwise_xor.at(toggles, (rows - top, columns - left), 1)
    return Region.of(name, np.bitwise_xor.accumulate(toggles, axis=1)[:, :-1].view(bool), left, top)


def upright_box(name: str, corners: np.ndarray, size: Size) -> Region:
    """From left, top, right and bottom as a file gives them. However thin, a box keeps a pixel."""
    if corners.shape != (4,) or not (np.abs(corners) < FARTHEST_POINT).all():
        raise ValueError("its box is not four ordinary numbers")
    start, end, frame = corners[:2], corners[2:], np.array(size)
    place = "its box, from {:g}, {:g} to {:g}, {:g},".format(*corners.round(1))
    if (end <= start).any():
        raise ValueError(f"{place} is {'inverted' if (end < start).any() else 'empty'}")
    if (np.maximum(-start, end - frame) > 1 + MOST_OVERHANG * frame).any() or (
        np.maximum(-end, start - frame) >= 0
    ).any():
        raise ValueError(f"{place} lies outside the photo of {size[0]}x{size[1]}")
    return Region.filled(name, whole_pixels(corners, size))


def whole_pixels(corners: np.ndarray, size: Size) -> Box:
    left, top, right, bottom = np.ceil(corners - 0.5).astype(int).tolist()
    x, y = min(max(left, 0), size[0] - 1), min(max(top, 0), size[1] - 1)
    return x, y, max(1, min(right, size[0]) - x), max(1, min(bottom, size[1]) - y)


def turned(points: np.ndarray, degrees: float) -> np.ndarray:
    """Clockwise on the screen, about the origin."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ np.array([[cos, sin], [-sin, cos]])


def rectangle_points(corner: np.ndarray, extent: np.ndarray, degrees: float = 0) -> np.ndarray:
    return corner + turned(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * extent, degrees)


def ellipse_points(centre: np.ndarray, radii: np.ndarray, degrees: float = 0) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    return centre + turned(np.column_stack([np.cos(angles), np.sin(angles)]) * radii, degrees)


def scale_between(drawn_on: Size, size: Size) -> np.ndarray:
    """The x and y factors from the picture that was labelled to the capture, which may be a resized copy of it."""
    if min(drawn_on) <= 0:
        raise ValueError(f"it gives the photo's size as {drawn_on[0]}x{drawn_on[1]}")
    scale = np.array(size) / np.array(drawn_on)
    if abs(scale[0] / scale[1] - 1) > 0.01 + 1 / min(*drawn_on, *size):
        cause = "before the photo was turned upright" if drawn_on == size[::-1] else "on another photo, or a crop"
        raise ValueError(
            f"it was drawn on {drawn_on[0]}x{drawn_on[1]} pixels but the upright photo is {size[0]}x{size[1]}: "
            f"perhaps it was drawn {cause}"
        )
    return scale


def resize_ids(ids: np.ndarray, size: Size) -> np.ndarray:
    return ids if ids.shape[1::-1] == size else cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST_EXACT)


def rescaled(region: Region, drawn_on: Size, size: Size) -> Region:
    if drawn_on == size:
        return region
    scale_between(drawn_on, size)
    return Region.of(region.name, resize_ids(region.in_frame(drawn_on).view(np.uint8), size) > 0)


def fitted(size: Size, long_side: int) -> Size:
    scale = long_side / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def enclosing(regions: Sequence[Region]) -> Box:
    boxes = np.array([region.box for region in regions])
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
    return int(left), int(top), int(right - left), int(bottom - top)


def within(region: Region, box: Box) -> np.ndarray:
    """The region as seen through `box`: (box height, box width) bool."""
    view = np.zeros((box[3], box[2]), bool)
    x, y, width, height = region.box
    left, top = max(x, box[0]), max(y, box[1])
    right, bottom = min(x + width, box[0] + box[2]), min(y + height, box[1] + box[3])
    if left < right and top < bottom:
        seen = region.mask[top - y : bottom - y, left - x : right - x]
        view[top - box[1] : bottom - box[1], left - box[0] : right - box[0]] = seen
    return view


def union(name: str, regions: Sequence[Region]) -> Region:
    regions = [region for region in regions if region.area]
    if len(regions) < 2:
        return regions[0].named(name) if regions else Region(name)
    box = enclosing(regions)
    mask = np.zeros((box[3], box[2]), bool)
    for region in regions:
        x, y, width, height = region.box
        mask[y - box[1] : y - box[1] + height, x - box[0] : x - box[0] + width] |= region.mask
    return Region.of(name, mask, box[0], box[1])


def shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N, M), from (N, 4) and (M, 4) boxes."""
    a, b = first[:, None], second
    extents = np.minimum(a[..., :2] + a[..., 2:], b[:, :2] + b[:, 2:]) - np.maximum(a[..., :2], b[:, :2])
    return np.asarray(extents.clip(0).prod(axis=-1))


def overlaps(first: Sequence[Region], second: Sequence[Region]) -> np.ndarray:
    """(len(first), len(second)) counts of shared pixels. Only pairs whose boxes meet are decoded."""
    shared = shared_areas(*(np.array([region.box for region in own], int).reshape(-1, 4) for own in (first, second)))
    for i, j in np.argwhere(shared).tolist():
        if not (first[i].is_box and second[j].is_box):
            shared[i, j] = np.count_nonzero(first[i].mask & within(second[j], first[i].box))
    return shared


def ious(first: Sequence[Region], second: Sequence[Region]) -> np.ndarray:
    shared = overlaps(first, second)
    both = np.add.outer([region.area for region in first], [region.area for region in second])
    return np.asarray(shared / np.maximum(both - shared, 1))


def regions_by_id(ids: np.ndarray, x: int = 0, y: int = 0) -> dict[int, Region]:
    """The unnamed region of each value above 0 in an (H, W) integer image."""
    from scipy.ndimage import find_objects

    return {
        value: Region.of("", ids[window] == value, x + window[1].start, y + window[0].start)
        for value, window in enumerate(find_objects(ids), 1)
        if window is not None
    }


def pieces(region: Region) -> list[Region]:
    if not region.area:
        return []
    _, ids = cv2.connectedComponents(region.mask.view(np.uint8))
    return [piece.named(region.name) for piece in regions_by_id(ids, *region.box[:2]).values()]


def outlines(region: Region) -> list[np.ndarray]:
    """(N, 2) rings along the pixel edges, around each piece and hole. Filled even-odd they give the region back."""
    rings = edges(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)] for ring in rings]


def edges(region: Region, mode: int, method: int) -> list[np.ndarray]:
    """OpenCV's contours, moved from the centres of the outermost pixels to their corners."""
    if not region.area:
        return []
    doubled = cv2.resize(region.mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    return [(contour[:, 0] + 1) // 2 + region.box[:2] for contour in cv2.findContours(doubled, mode, method)[0]]
