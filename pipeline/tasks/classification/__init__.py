"""A class for the whole photo, and from it a verdict."""

from pipeline.tasks.interface import Task

TASK = Task(
    "classification",
    has_masks=False,
    has_objects=False,
    settings=frozenset({"train.roi", "line.reject", "line.miss_rate", "line.groups_are_items"}),
    papers=("jujube",),
    recipe_versions={"train": 2, "package": 2},
)
