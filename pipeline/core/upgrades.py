"""What a new Packhouse does to the models that an earlier one made."""

from pathlib import Path

from pipeline.core import storage
from pipeline.support.errors import UserError
from pipeline.tasks.registry import TASKS

REDONE = {"train": "trains a new one", "package": "puts the same network, calibrated anew,"}


def pending_change(model: Path) -> str:
    """What this Packhouse will do to a model that an earlier one made, or nothing."""
    try:
        card = storage.MODEL.read(model / "model.json")
        versions = TASKS[card["task"]].recipe_versions
        changed = [stage for stage, own in versions.items() if card["recipes"][stage] != own]
    except OSError, UserError, KeyError:  # there is no model to lose
        return ""
    if not changed:
        return ""
    return (
        f"Packhouse's recipe has changed since model {card['id']} was made, so `dvc repro` {REDONE[changed[0]]} in "
        "its place. A line that must keep it needs a copy of its folder, or the commit that holds it."
    )
