"""A model in a workspace answers only while it is the one that the workspace's commit and params call for."""

import hashlib
import json
from pathlib import Path

from pipeline.data.captures.scan import is_litter
from pipeline.inference.card import Card
from pipeline.support.errors import UserError


def check_model_is_current(folder: Path) -> None:
    """After `git pull` or `git checkout`, dvc.lock names a model that DVC has yet to put in place."""
    folder = folder.resolve()
    if not _in_workspace(folder) or not (lock := folder.parents[1] / "dvc.lock").is_file():
        return
    from ruamel.yaml import YAML, YAMLError

    try:
        stage = YAML(typ="safe").load(lock.read_bytes())["stages"].get(f"package@{folder.name}")
    except (YAMLError, KeyError, TypeError) as error:
        raise UserError(f"{lock} cannot be read, so it is not known which model is meant. Finish its merge.") from error
    if stage and stage["outs"][0]["md5"] != _dvc_digest(folder):
        raise UserError(
            f"{folder} is not the model that dvc.lock names. Fetch that with `dvc pull` or `dvc checkout`, or make it "
            "with `dvc repro`. To run this one all the same, copy its folder out of the workspace."
        )


def check_params_are_in_force(folder: Path, card: Card) -> None:
    folder = folder.resolve()
    if not _in_workspace(folder) or folder.name != card.study:
        return
    from pipeline.core.workspace import Workspace

    study = Workspace(folder.parents[1]).study(card.study)
    classes = study.classes[: len(card.classes)]  # one added since changes no answer
    meant = {"task": study.task, "classes": classes, "parts": study.parts, "train.grabcut": study.train.grabcut}
    held = {"task": card.task, "classes": card.classes, "parts": card.parts, "train.grabcut": card.processing.grabcut}
    changed = [key for key in meant if meant[key] != held[key]]
    changed += [f"line.{key}" for key, value in study.line if value != getattr(card.line, key)]
    if changed := [key for key in changed if key != "line.groups_are_items" or card.recipes["package"] > 1]:
        raise UserError(
            f"params.yaml: studies.{study.name}.{changed[0]} has changed since model {card.id} was made. "
            "Run `dvc repro` to put it in force."
        )


def _in_workspace(folder: Path) -> bool:
    return folder.parent.name == "models" and all(
        (folder.parents[1] / n).is_file() for n in ("params.yaml", "dvc.yaml")
    )


def _dvc_digest(folder: Path) -> str:
    """As DVC hashes a folder. Importing it would take longer than answering a photo."""

    def md5(content: bytes) -> str:
        return hashlib.md5(content, usedforsecurity=False).hexdigest()

    files = sorted(file for file in folder.glob("*") if file.is_file() and not is_litter(file.name))
    return md5(json.dumps([{"md5": md5(file.read_bytes()), "relpath": file.name} for file in files]).encode()) + ".dir"
