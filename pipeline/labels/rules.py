"""What no right label does."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline import geometry
from pipeline.labels.objects import objects_of
from pipeline.records import Issue, Label
from pipeline.study import Schema

SPECK_SHARE = 0.01  # of the usual area of its class
SPECK_PIXELS = 4
SAME_OBJECT_IOU = 0.8
COPIES_DIFFER_BY = 0.25  # share of a class's area


def broken_rules(path: str, label: Label, schema: Schema, usual_area: dict[str, float]) -> Iterator[Issue]:
    if label.merged:
        return
    for region in label.regions:
        if not region.area:
            yield Issue(path, 0.3, f"an empty {region.name} region")
        elif region.area <= max(SPECK_PIXELS, SPECK_SHARE * usual_area[region.name]):
            yield Issue(path, 0.3, f"a {region.name} region of only {region.area} pixels")
    boxes = np.array([region.box for region in label.regions]).reshape(-1, 4)
    alike = np.abs(boxes[:, None] - boxes).max(axis=-1) <= boxes[:, 2:].max(axis=-1) / 2
    for first, second in np.argwhere(np.triu(alike, 1)):
        a, b = label.regions[first], label.regions[second]
        is_part = schema.parts.get(a.name) == b.name or schema.parts.get(b.name) == a.name
        if not is_part and geometry.ious([a], [b])[0, 0] >= SAME_OBJECT_IOU:
            yield Issue(path, 0.7, f"one {a.name} is drawn twice")
    for item in objects_of(label, schema) if schema.parts else ():
        if item.is_stray_part:
            yield Issue(path, 0.7, f"a {item.parts[0].name} lies outside any {item.whole.name}")


def usual_areas(labels: Sequence[Label], schema: Schema) -> dict[str, float]:
    regions = [region for label in labels if not label.merged for region in label.regions]
    return {name: float(np.median([r.area for r in regions if r.name == name] or [0])) for name in schema.classes}


def copies_differ(first: Label, second: Label) -> bool:
    """Copies may be turned or resized, so they are compared by the share of the frame that each class covers."""

    def share(label: Label, name: str) -> float:
        return sum(r.area for r in label.regions if r.name == name) / (label.size[0] * label.size[1])

    shares = [(share(first, name), share(second, name)) for name in {r.name for r in first.regions + second.regions}]
    return first.choice != second.choice or any(abs(a - b) > COPIES_DIFFER_BY * max(a, b) for a, b in shares)
