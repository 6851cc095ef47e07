"""The masks/ and instances/ files that `predict` and `export` both write."""

from pathlib import Path

from pipeline.core.records import Label
from pipeline.core.study import Schema
from pipeline.data.captures.decode import encode
from pipeline.data.labels.objects import paint
from pipeline.support.files import write_whole


def write_masks(label: Label, schema: Schema, out: Path, path: str) -> None:
    for kind, ids in zip(("masks", "instances"), paint(label, schema), strict=True):
        if ids is not None:
            write_whole(out / kind / f"{path}.png", encode(ids, ".png"))
