"""How boxes are checked, and what the network gets of them."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.records import Label
from pipeline.core.study import Schema
from pipeline.data.labels.objects import paint_classes
from pipeline.data.training_set import BOXES
from pipeline.tasks.semantic import label_rules as masks

SMALL_BOX_PX, LEAST_BOX_PX = 22, 19  # the side of the smaller boxes at the working size: wanted, and worth enlarging to
LEAST_SIZE, MOST_SIZE, MOST_ENLARGED = 192, 4096, 3
suggested_by, lack, faults = masks.suggested_by, masks.lack, masks.faults


def layers(label: Label, schema: Schema) -> dict[str, np.ndarray]:
    """The mask says what to ignore."""
    corners = np.reshape([region.box for region in label.regions], (-1, 2, 2)).cumsum(axis=1) / label.size
    classes = [schema.classes.index(region.name) for region in label.regions]
    return {"masks": paint_classes(label, schema), BOXES: np.column_stack([corners.reshape(-1, 4), classes])}


def working_size(labels: Sequence[Label], schema: Schema) -> int:
    """Photos are enlarged where their boxes are only a few pixels wide, as each needs a few cells of its own."""
    sides = {
        name: [np.sqrt(r.area) / max(own.size) for own in labels for r in own.regions if r.name == name]
        for name in schema.classes
    }
    small = min((np.percentile(own, 25) for own in sides.values() if own), default=1)
    native = int(np.median([max(label.size) for label in labels]))
    wanted, least = (64 * round(side / small / 64) for side in (SMALL_BOX_PX, LEAST_BOX_PX))
    return int(min(max(LEAST_SIZE, wanted), max(native, min(least, MOST_SIZE, MOST_ENLARGED * native))))
