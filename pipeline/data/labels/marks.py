"""Marks: outlines or boxes on a photo that has one class as a whole. They say where that class shows."""

from collections.abc import Sequence

from pipeline.core import geometry
from pipeline.core.records import Region
from pipeline.core.study import Schema
from pipeline.data.captures.scan import suffix
from pipeline.data.labels.batch import Batch
from pipeline.data.labels.readers import read_batch
from pipeline.data.labels.usable import regions_of


def read_marks(batch: Batch) -> dict[str, list[Region]]:
    """By capture path. A study trains without them, so one that cannot be read is left out and stops nothing."""
    if not batch.masks and {".json", ".txt", ".xml"}.isdisjoint(map(suffix, batch.files)):
        return {}
    drawn = Batch(batch.folder, batch.files, batch.captures, None)
    drawn.is_new = True
    found = read_batch(drawn)
    batch.left_out |= drawn.left_out
    for fault in drawn.faults:
        if fault not in batch.faults:
            batch.leave_out(fault.removesuffix("."), 1, "that could not be read")
    shapes = {path: [r for answer in own for r in regions_of(answer) if r.area] for path, (_, own) in found.items()}
    return {path: own for path, own in shapes.items() if own}


def mark_of(choice: str, shapes: Sequence[Region], schema: Schema) -> Region:
    """All but the shapes of another class: a stem that is outlined on a defective fruit is not its defect."""
    return geometry.union(choice, [shape for shape in shapes if schema.class_named(shape.name) in (choice, None)])
