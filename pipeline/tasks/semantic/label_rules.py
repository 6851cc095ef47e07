"""How class masks are recognised and checked, and what the network gets of them."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.records import Label
from pipeline.core.study import Schema
from pipeline.data.labels.objects import objects_of, paint_classes

SMALL_OBJECT_PX = 32  # the side of a square with the area of the smaller objects, at the working size
TINY_OBJECT_PX = 12  # and that of the very smallest, which must not be lost
LEAST_SIZE = 256
MOST_LABELS_MEASURED = 200


def suggested_by(labels: Sequence[Label]) -> bool:
    return any(label.regions for label in labels)


def lack(labels: Sequence[Label]) -> str:
    """What the labels of `train` need before anything can be learnt from them, if anything."""
    shows_something = any(region.area for label in labels for region in label.regions)
    return "" if shows_something else "only empty labels in train: get some that show something"


def faults(label: Label, schema: Schema) -> list[str]:
    return []


def layers(label: Label, schema: Schema) -> dict[str, np.ndarray]:
    """Images of ids, by the folder that they are written to."""
    return {"masks": paint_classes(label, schema)}


def working_size(labels: Sequence[Label], schema: Schema) -> int:
    """The long side at which the smaller objects are still clear. More pixels cost time and add little."""
    shares = [
        np.sqrt(region.area) / max(label.size)
        for label in labels[:MOST_LABELS_MEASURED]
        for item in objects_of(label, schema)
        for region in (item.whole, *item.parts)
    ]
    native = int(np.median([max(label.size) for label in labels]))
    small, tiny = np.percentile(shares or [1], [25, 3])
    drawn = not any(label.merged for label in labels)  # the smallest pieces of a class mask are crumbs
    wanted = max(SMALL_OBJECT_PX / small, TINY_OBJECT_PX / tiny if drawn else 0)
    return int(max(32, min(native, max(LEAST_SIZE, 64 * round(wanted / 64)))))
