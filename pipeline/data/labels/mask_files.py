"""The masks/ and instances/ files that `predict` and `export` both write."""

from pathlib import Path

from pipeline.core.records import Label
from pipeline.core.study import Schema
from pipeline.data.captures.decode import encode
from pipeline.support.files import write_whole
from pipeline.tasks.registry import task_of


def write_masks(label: Label, schema: Schema, out: Path, path: str) -> None:
    for kind, ids in task_of(schema).label_rules.layers(label, schema).items() if schema.has_outlines else ():
        write_whole(out / kind / f"{path}.png", encode(ids, ".png"))
