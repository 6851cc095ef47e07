"""What no right label does."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Issue, Label
from pipeline.core.study import Schema
from pipeline.support.cache import Cache
from pipeline.support.files import digest
from pipeline.tasks.registry import task_of

SPECK_SHARE = 0.01  # of the usual area of its class
SPECK_PIXELS = 4
SAME_OBJECT_IOU = 0.8
COPIES_DIFFER_BY = 0.25  # share of a class's area


def broken_rules(labels: Mapping[str, Label], schema: Schema, cache: Path) -> Iterator[Issue]:
    """From labels by path. Class masks have no objects to judge."""
    drawn = {path: label for path, label in labels.items() if label.regions and not label.merged}
    regions = [region for label in drawn.values() for region in label.regions]
    usual = {name: np.median([r.area for r in regions if r.name == name] or [0]) for name in schema.classes}
    keys = [digest(f"{schema.task} {schema.parts} {label.regions}") for label in drawn.values()]
    faults = Cache(cache, __name__).map(partial(_faults, schema), list(drawn.values()), keys, "Checking labels")
    for (path, label), own in zip(drawn.items(), faults, strict=True):
        yield from (Issue(path, 0.7, reason) for reason in json.loads(own))
        for region in label.regions:
            if not region.area:
                yield Issue(path, 0.3, f"an empty {region.name} region")
            elif region.area <= max(SPECK_PIXELS, SPECK_SHARE * usual[region.name]):
                yield Issue(path, 0.3, f"a {region.name} region of only {region.area} pixels")


def copies_differ(first: Label, second: Label) -> bool:
    """Copies may be turned or resized, so they are compared by the share of the frame that each class covers."""

    def share(label: Label, name: str) -> float:
        return sum(r.area for r in label.regions if r.name == name) / (label.size[0] * label.size[1])

    shares = [(share(first, name), share(second, name)) for name in {r.name for r in first.regions + second.regions}]
    return first.choice != second.choice or any(abs(a - b) > COPIES_DIFFER_BY * max(a, b) for a, b in shares)


def _faults(schema: Schema, label: Label) -> bytes:
    return json.dumps([*_drawn_twice(label, schema), *task_of(schema).label_rules.faults(label, schema)]).encode()


def _drawn_twice(label: Label, schema: Schema) -> Iterator[str]:
    boxes = np.array([region.box for region in label.regions])
    alike = np.abs(boxes[:, None] - boxes).max(axis=-1) <= boxes[:, 2:].max(axis=-1) / 2
    for first, second in np.argwhere(np.triu(alike, 1)):
        a, b = label.regions[first], label.regions[second]
        is_part = schema.parts.get(a.name) == b.name or schema.parts.get(b.name) == a.name
        if not is_part and geometry.ious([a], [b])[0, 0] >= SAME_OBJECT_IOU:
            yield f"one {a.name} is drawn twice"
