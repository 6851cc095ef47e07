"""Saves rendered scenes as a real batch arrives: photos, captures.csv and a Label Studio export."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.records import Capture, Label, Region
from pipeline.data.annotations import write_ranks
from pipeline.data.captures.decode import encode
from pipeline.data.captures.sheet import SHEET_NAME
from pipeline.data.labels.formats.label_studio_json import IMAGE, write_results
from pipeline.data.splits import draw_ranks
from pipeline.samples import apple, areca, jujube, plum, tea
from pipeline.support.files import digest, write_whole
from pipeline.support.parallel import parallel_map
from pipeline.support.tables import write_table

SUBJECTS = {"areca": areca, "jujube": jujube, "apple": apple, "tea": tea, "plum": plum, "plum-boxes": plum}


def write_batch(subject: str, count: int, seed: int, folder: Path) -> None:
    rendered = list(parallel_map(partial(_render, subject, seed, folder), range(count), f"Rendering {subject}"))
    captures = [capture for capture, _ in rendered]
    write_whole(folder / "export.json", json.dumps([task for _, task in rendered], separators=(",", ":")))
    write_table(folder / SHEET_NAME, ["path", *captures[0].slices], [{"path": c.path, **c.slices} for c in captures])
    ranks = draw_ranks([[capture] for capture in captures], {}, lambda c: repr([c.slices, c.label]), seed)
    write_ranks(folder, "rendered", ranks)


def _render(subject: str, seed: int, folder: Path, index: int) -> tuple[Capture, dict[str, Any]]:
    scene = SUBJECTS[subject].render(index, np.random.default_rng([seed, index]))
    path, photo = f"{subject}_{index:04d}.jpg", encode(scene.image, ".jpg", quality=92)
    write_whole(folder / path, photo)
    size = (scene.image.shape[1], scene.image.shape[0])
    label = Label(size, tuple(Region.of(name, mask) for name, mask in scene.regions), scene.choice)
    results = write_results(label, as_boxes=subject.endswith("-boxes"))
    annotation = {"id": index + 1, "completed_by": "renderer", "was_cancelled": False, "result": results}
    task = {"id": index + 1, "data": {IMAGE: f"/data/upload/1/{digest(path)[:8]}-{path}"}, "annotations": [annotation]}
    return Capture(path, digest(photo), size, label=scene.choice or "", slices=scene.columns), task
