"""How a model is made, as a number a task. A new Packhouse makes a model again only where one of these has risen."""

from pathlib import Path

from pipeline.core import storage
from pipeline.support.errors import UserError

# Raise "train" when the network would come out differently, and "package" when what is fitted after it would.
RECIPE_VERSIONS = {
    "instances": {"train": 1, "package": 2},
    "semantic": {"train": 1, "package": 2},
    "classification": {"train": 2, "package": 2},
}
REDONE = {"train": "trains a new one", "package": "puts the same network, calibrated anew,"}


def pending_change(model: Path) -> str:
    """What this Packhouse will do to a model that an earlier one made, or nothing."""
    try:
        card = storage.MODEL.read(model / "model.json")
        changed = [stage for stage, own in RECIPE_VERSIONS[card["task"]].items() if card["recipes"][stage] != own]
    except OSError, UserError, KeyError:  # there is no model to lose
        return ""
    if not changed:
        return ""
    return (
        f"Packhouse's recipe has changed since model {card['id']} was made, so `dvc repro` {REDONE[changed[0]]} in "
        "its place. A line that must keep it needs a copy of its folder, or the commit that holds it."
    )
