"""Pixels: what share of a photo is fruit, or bud."""

from pipeline.tasks.interface import Task

TASK = Task(
    "semantic",
    has_masks=True,
    has_objects=False,
    settings=frozenset(
        {"train.grabcut", "line.mm_per_px", "line.frame", "line.min_confidence", "line.bands", "line.band_by"}
    ),
    papers=("apple", "tea"),
    recipe_versions={"train": 1, "package": 2},
)
