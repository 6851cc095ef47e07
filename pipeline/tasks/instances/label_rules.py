"""How outlined objects are recognised and checked, and what the network gets of them."""

from collections.abc import Sequence

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Label, Region
from pipeline.core.study import Schema
from pipeline.data.labels.objects import objects_of, paint_classes, paint_objects
from pipeline.tasks.semantic import label_rules as masks

MOST_SHARE_OF_BOX = 0.55  # that two objects and the gap between them fill
SECOND_PIECE_SHARE = 0.25  # of the largest
lack, working_size = masks.lack, masks.working_size


def suggested_by(labels: Sequence[Label]) -> bool:
    return any(label.regions and not label.merged for label in labels)


def faults(label: Label, schema: Schema) -> list[str]:
    items = objects_of(label, schema)
    strays = [f"a {item.parts[0].name} lies outside any {item.whole.name}" for item in items if item.is_stray_part]
    return strays + [f"one {item.whole.name} looks like several" for item in items if _is_several(item.whole)]


def layers(label: Label, schema: Schema) -> dict[str, np.ndarray]:
    return {"masks": paint_classes(label, schema), "instances": paint_objects(label, schema)}


def _is_several(region: Region) -> bool:
    """As when an annotator paints on without starting a new region. An object behind a twig has a narrower gap."""
    if region.area > MOST_SHARE_OF_BOX * region.box[2] * region.box[3]:
        return False
    pieces = sorted(geometry.pieces(region), key=lambda piece: -piece.area)
    return len(pieces) > 1 and pieces[1].area >= SECOND_PIECE_SHARE * pieces[0].area
