"""Where an object's outline lies, and what a neck or a dent means, learnt from the labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from pipeline.core import geometry
from pipeline.core.records import IGNORED
from pipeline.core.study import Schema
from pipeline.inference.logits import Logits
from pipeline.inference.separation import Window, dent, lobes
from pipeline.inference.shapes import Outlines

NECKS = (0.9, 0.8, 0.7, 0.6)
MOST_SHARE_CUT = 0.002  # of the labelled objects, by the neck that is chosen
DENT_QUANTILE, DENT_SLACK, LEAST_DENT = 0.99, 1.2, 0.25
LEAST_OBJECTS = 20
MOST_LEVEL = 3.0
REACH = 3  # pixels round an object in which its predicted edge may lie


def calibrate_outlines(frames: Iterable[tuple[Logits, np.ndarray, np.ndarray]], schema: Schema) -> Outlines:
    """From logits with their true class ids and object ids. The median object then gets its true area."""
    levels: dict[str | None, list[float]] = defaultdict(list)
    cut, dents = [], []
    for logits, classes, ids in frames:
        margins: dict[str | None, np.ndarray] = {name: logits.margin(schema.class_id(name)) for name in schema.parts}
        margins[None] = logits.foreground()
        for window, own in _objects(ids):
            cut.append([len(lobes(own, neck)[1]) > 1 for neck in NECKS])
            dents.append(dent(own))
            near = cv2.dilate(own.view(np.uint8), np.ones((2 * REACH + 1,) * 2, np.uint8)) > 0
            near &= (own | (ids[window] == 0)) & (classes[window] != IGNORED)
            for name, margin in margins.items():
                true = own if name is None else own & (classes[window] == schema.class_id(name))
                values = np.sort(margin[window][near])[::-1]
                if 0 < (area := np.count_nonzero(true)) < len(values):
                    levels[name].append(float(values[area - 1 : area + 1].mean()))
    if len(cut) < LEAST_OBJECTS:
        return Outlines()
    safe = [neck for neck, share in zip(NECKS, np.mean(cut, axis=0), strict=True) if share <= MOST_SHARE_CUT]
    medians = {name: round(float(np.median(own).clip(-MOST_LEVEL, MOST_LEVEL)), 3) for name, own in levels.items()}
    parts = {name: level for name, level in medians.items() if name is not None}
    deepest = round(max(LEAST_DENT, DENT_SLACK * float(np.quantile(dents, DENT_QUANTILE))), 3)
    return Outlines(level=medians.get(None, 0), part_levels=parts, neck=max(safe, default=0), dent=deepest)


def _objects(ids: np.ndarray) -> Iterator[tuple[Window, np.ndarray]]:
    for number, region in geometry.regions_by_id(ids).items():
        rows, columns = (slice(max(0, side.start - REACH), side.stop + REACH) for side in region.window)
        yield (rows, columns), ids[rows, columns] == number
