"""The masks/ and instances/ files that `predict` and `export` both write."""

from pathlib import Path

from pipeline.captures.decode import encode
from pipeline.files import write_whole
from pipeline.labels.objects import paint
from pipeline.records import Label
from pipeline.study import Schema


def write_masks(label: Label, schema: Schema, out: Path, path: str) -> None:
    for kind, ids in zip(("masks", "instances"), paint(label, schema), strict=True):
        if ids is not None:
            write_whole(out / kind / f"{path}.png", encode(ids, ".png"))
