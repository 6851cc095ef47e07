"""Separate objects, each perhaps with parts, also where they touch."""

from pipeline.tasks import semantic
from pipeline.tasks.interface import Task

TASK = Task(
    "instances",
    has_masks=True,
    has_objects=True,
    settings=semantic.TASK.settings
    | {"parts", "line.dose", "line.reject", "line.miss_rate", "line.harmless", "line.max_share"},
    papers=("areca",),
    recipe_versions={"train": 1, "package": 3},
    like="semantic",
)
