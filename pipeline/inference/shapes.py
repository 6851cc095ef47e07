"""From a segmenter's logits at the working size to regions at the capture's size.

Each region is enlarged on its own, from its logits and not from its mask, so outlines are smooth and areas true.
"""

import cv2
import numpy as np

from pipeline.records import Region, Size
from pipeline.study import Schema

Window = tuple[slice, slice]
LEAST_OBJECT_PX = 16  # at the working size, where objects are some 30 pixels across
LEAST_CORE_PX = 4
LEAST_CORE_SHARE = 0.1  # of the usual core in its frame: a smaller one is a crumb of its neighbour


def class_regions(logits: np.ndarray, schema: Schema, size: Size) -> list[Region]:
    """One region for each connected piece of each class. `logits` is (classes + 1, h, w)."""
    regions = []
    for name in schema.classes:
        margin = _margin(logits, [schema.class_id(name)])
        ids = cv2.connectedComponents((margin > 0).view(np.uint8))[1]
        for number, window in _windows(ids):
            own = ids[window] == number
            score = float(_sigmoid(margin[window][own]).mean())
            regions.append(_enlarged(name, margin[window], own, window, ids.shape, size, score))
    return [region for region in regions if region.area]


def object_regions(logits: np.ndarray, schema: Schema, size: Size) -> list[Region]:
    """Each object, filled, and then its parts. `logits` is (classes + 2, h, w), with the cores last."""
    classes, core = logits[:-1], logits[-1]
    margin = _margin(classes, list(range(1, len(classes))))
    ids = separate(margin > 0, core)
    regions = []
    for number, window in _windows(ids):
        own = ids[window] == number
        if np.count_nonzero(own) < LEAST_OBJECT_PX:
            continue
        local = classes[:, window[0], window[1]]
        name = _class_of(local[:, own], schema)
        score = float(_sigmoid(margin[window][own]).mean() * _sigmoid(core[window][own].max()))
        regions.append(_enlarged(name, margin[window], own, window, ids.shape, size, score))
        for part in (part for part, whole in schema.parts.items() if whole == name):
            inside = np.minimum(_margin(local, [schema.class_id(part)]), margin[window])
            regions.append(_enlarged(part, inside, own, window, ids.shape, size, score))
    return [region for region in regions if region.area]


def separate(foreground: np.ndarray, core: np.ndarray) -> np.ndarray:
    """(h, w) object ids: each core with the foreground that lies nearest to it. What has no core is no object."""
    count, seeds, stats, _ = cv2.connectedComponentsWithStats(((core > 0) & foreground).view(np.uint8), connectivity=4)
    blobs = cv2.connectedComponents(foreground.view(np.uint8), connectivity=4)[1]
    ids = np.zeros(foreground.shape, np.int32)
    areas = stats[:, cv2.CC_STAT_AREA]
    for number, window in _windows(blobs) if count > 1 else ():
        blob = blobs[window] == number
        own = np.unique(seeds[window][blob])
        own = own[(own > 0) & (areas[own] >= LEAST_CORE_PX)]
        if len(own) > 1:
            own = own[areas[own] >= LEAST_CORE_SHARE * np.median(areas[own])]
        if len(own) == 1:
            ids[window][blob] = own[0]
        elif len(own):
            ids[window][blob] = _nearest(np.where(np.isin(seeds[window], own), seeds[window], 0))[blob]
    return ids


def doubt(logits: np.ndarray) -> float:
    """The share of the predicted area that the model would expect to be wrong."""
    shares = _sigmoid(_margin(logits[:, ::2, ::2], list(range(1, len(logits)))))
    return float(np.minimum(shares, 1 - shares).sum() / (shares.sum() + 1))


def _nearest(seeds: np.ndarray) -> np.ndarray:
    empty = (seeds == 0).view(np.uint8)
    nearest = cv2.distanceTransformWithLabels(empty, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return np.asarray(seeds[seeds > 0][nearest - 1])


def _class_of(logits: np.ndarray, schema: Schema) -> str:
    """One vote for the whole object, from its (classes + 1, pixels) logits."""
    shares = np.exp(logits - logits.max(axis=0))
    votes: dict[str, float] = {}
    for name, vote in zip(schema.classes, (shares / shares.sum(axis=0)).sum(axis=1)[1:], strict=True):
        whole = schema.parts.get(name, name)
        votes[whole] = votes.get(whole, 0) + vote
    return max(votes, key=lambda name: votes[name])


def _margin(logits: np.ndarray, chosen: list[int]) -> np.ndarray:
    """How far the best chosen class is ahead of the best other one."""
    return np.asarray(logits[chosen].max(axis=0) - np.delete(logits, chosen, axis=0).max(axis=0))


def _windows(ids: np.ndarray) -> list[tuple[int, Window]]:
    """The box of each id, with a pixel to spare."""
    from scipy.ndimage import find_objects

    return [
        (number, (slice(max(0, box[0].start - 1), box[0].stop + 1), slice(max(0, box[1].start - 1), box[1].stop + 1)))
        for number, box in enumerate(find_objects(ids), 1)
        if box is not None
    ]


def _enlarged(
    name: str, margin: np.ndarray, own: np.ndarray, window: Window, shape: tuple[int, ...], size: Size, score: float
) -> Region:
    margin = np.where(own, margin, -np.abs(margin))
    scale = np.array(size) / shape[::-1]
    corner = np.array([window[1].start, window[0].start])
    start = np.floor(corner * scale).astype(int)
    extent = np.minimum(np.ceil((corner + margin.shape[::-1]) * scale).astype(int), size) - start
    to_window = np.column_stack([np.diag(1 / scale), (start + 0.5) / scale - 0.5 - corner])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    large = cv2.warpAffine(margin, to_window, extent.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Region.of(name, large > 0, int(start[0]), int(start[1]), round(score, 4))


def _sigmoid(values: np.ndarray) -> np.ndarray:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))
