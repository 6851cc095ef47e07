"""Large studies with made-up predictions, for timing what comes after the model."""

import shutil
from pathlib import Path

import numpy as np

from benchmarks.common import run
from pipeline.commands.init import create_workspace
from pipeline.core.records import Label, Prediction, Region
from pipeline.core.workspace import Workspace
from pipeline.data.dataset import Dataset
from pipeline.samples.writer import write_batch


def apples(folder: Path, count: int) -> tuple[Workspace, Dataset]:
    """A workspace whose study `s` holds rendered, labelled orchard photos of 384x288."""
    if not (folder / "photos" / "export.json").exists():  # rendering takes minutes, so --work can be used again
        write_batch("apple", count, 1, folder / "photos")
    shutil.rmtree(folder / "work", ignore_errors=True)
    workspace = create_workspace(folder / "work")
    run(workspace, "packhouse", "add", "s", folder / "photos", "--like", "apple")
    return workspace, Dataset.current(workspace, workspace.study("s"))


def near_misses(dataset: Dataset) -> dict[str, Prediction]:
    """Each label, a pixel or two off."""
    rng = np.random.default_rng(0)
    predictions = {}
    for capture in dataset.catalog.captures:
        regions = [
            Region.of(region.name, np.roll(region.in_frame(capture.size), rng.integers(-2, 3), axis=1), score=0.9)
            for region in dataset.labels.by_path[capture.path].regions
        ]
        label = Label(capture.size, tuple(region for region in regions if region.area))
        predictions[capture.id] = Prediction(label, float(rng.random()), rng.random(256).astype(np.float32))
    return predictions
