"""What a task is: a few facts, and a module for each role, which is loaded when it is first asked for."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

ROLES = {
    "label_rules": "suggested_by, lack, faults, working_size, layers",
    "training": "RECIPE, PAPER_RECIPE, network",
    "decoder": "decode, describe, caveat, COLUMNS, NO_ANSWER, image_rows",
    "calibration": "calibrate, loses_nothing",
    "scoring": "SCORING",
    "editor": "GUIDELINES, add_tools",
    "browsing": "OVERLAYS, FINDING, FIELDS, overlays, views",
    "reporting": "WORDS",
}


@dataclass(frozen=True)
class Task:
    name: str
    has_masks: bool  # its labels are regions, and not a choice for the whole photo
    has_objects: bool  # each region is one object
    settings: frozenset[str]  # the params that it takes, of those that not every task does
    papers: tuple[str, ...]  # whose presets are for it; `compare` falls back on the first
    # Raise "train" when the network would come out differently, and "package" when what is fitted after it would.
    # A new Packhouse makes a model again only where one has risen.
    recipe_versions: dict[str, int]
    only_boxes: bool = False  # and that region is an upright box
    like: str | None = None  # the task whose module is used for a role that this one's folder leaves out

    def __getattr__(self, role: str) -> Any:
        if role not in ROLES:
            raise AttributeError(role)
        has_own = self.like is None or find_spec(f"pipeline.tasks.{self.name}.{role}")
        return vars(self).setdefault(
            role, import_module(f"pipeline.tasks.{self.name if has_own else self.like}.{role}")
        )
