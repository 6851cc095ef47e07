"""An upright box round each object."""

from pipeline.tasks import instances
from pipeline.tasks.interface import Task

TASK = Task(
    "boxes",
    has_masks=True,
    has_objects=True,
    settings=instances.TASK.settings - {"train.grabcut", "line.dose", "line.min_confidence"},
    papers=(),
    recipe_versions={"train": 1, "package": 1},
    only_boxes=True,
)
