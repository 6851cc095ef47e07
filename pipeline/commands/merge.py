"""Git's merge driver for params, annotations and batches: what two people changed is merged key by key.

Where both changed one value, it fails, and git marks the conflict in its usual way.
"""

import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from ruamel.yaml import YAML, YAMLError

from pipeline.core import storage
from pipeline.data.dvc_internals import listed_files, store_list
from pipeline.support.errors import UserError
from pipeline.support.files import write_whole

ABSENT: Any = object()


def merged(base: Any, ours: Any, theirs: Any, *, key: str = "") -> Any:
    """Changes `ours` in place where it can, which keeps a YAML file's comments."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if isinstance(ours, dict) and isinstance(theirs, dict):
        base = base if isinstance(base, dict) else {}
        for name in dict.fromkeys([*ours, *theirs]):
            ours[name] = merged(*(side.get(name, ABSENT) for side in (base, ours, theirs)), key=f"{key}.{name}")
            if ours[name] is ABSENT:
                del ours[name]
        return ours
    if all(isinstance(side, list) and all(isinstance(name, str) for name in side) for side in (ours, theirs)):
        base = base if isinstance(base, list) else []
        ours.extend([name for name in theirs if name not in base and name not in ours])
        for name in set(base) & set(ours) - set(theirs):
            ours.remove(name)
        return ours
    raise UserError(f"both sides changed {key.lstrip('.')}")


def _params(base: Path, ours: Path, theirs: Path) -> None:
    from pipeline.commands.add.params_file import as_yaml

    yaml = YAML()
    yaml.preserve_quotes = True
    by_line = subprocess.run(["git", "merge-file", "-p", ours, base, theirs], capture_output=True)
    with suppress(YAMLError):
        if by_line.returncode == 0 and yaml.load(by_line.stdout):
            return write_whole(ours, by_line.stdout)
    text = as_yaml(merged(*(yaml.load(file.read_bytes()) for file in (base, ours, theirs))))
    old, new = (set(re.findall(r"#.*\S", file.read_text(encoding="utf-8"))) for file in (base, theirs))
    if any(comment not in text for comment in new - old):
        raise UserError("their comments would be lost")
    return write_whole(ours, f"{text}\n")


def _pulled(base: Path, ours: Path, theirs: Path) -> None:
    """Of two versions of one annotation, the later counts."""
    from pipeline.data.annotations import Pulled, pulled_text, read_pulled_file

    records = [read_pulled_file(file) if file.stat().st_size else Pulled("") for file in (base, ours, theirs)]
    old, first, second = (set(record.answers) for record in records)
    kept = sorted((first | second) - (old - (first & second)), key=lambda answer: (answer.at, repr(answer)))
    answers = list({answer.source or repr(answer): answer for answer in kept}.values())
    changed = any(record.changed_after_scoring for record in records)
    write_whole(ours, pulled_text(replace(records[1], answers=answers, changed_after_scoring=changed)))


def _exclusion(_: Path, ours: Path, theirs: Path) -> None:
    first, second = map(storage.EXCLUSION.read, (ours, theirs))
    reasons = dict.fromkeys(reason for own in (first, second) for reason in own["reason"].split("; ") if reason)
    storage.EXCLUSION.write(ours, first | {"reason": "; ".join(reasons)}, indent=1)


def _project_key(_: Path, ours: Path, theirs: Path) -> None:
    """Each side has made a project in Label Studio, and both may hold labels."""
    records = map(storage.PROJECT_KEY.read, (ours, theirs))
    key, *others = dict.fromkeys(key for own in records for key in (own["key"], *own.get("others", ())))
    storage.PROJECT_KEY.write(ours, {"key": key, "others": others})


def _names(base: Path, ours: Path, theirs: Path) -> None:
    sides = (storage.NAMES.read(file) if file.stat().st_size else {} for file in (base, ours, theirs))
    storage.NAMES.write(ours, merged(*sides), indent=1)


def _batch(base: Path, ours: Path, theirs: Path) -> None:
    """DVC's own driver neither fetches the other side's list of files nor takes a move that both made."""
    lists = (
        listed_files(YAML().load(own)["outs"][0]["md5"]) if own.stat().st_size else {} for own in (base, ours, theirs)
    )
    files, pointer = merged(*lists), YAML().load(ours)
    pointer["outs"][0].update(md5=store_list(files), nfiles=len(files))
    pointer["outs"][0].pop("size", None)
    YAML().dump(pointer, ours)


def _merger(path: PurePosixPath) -> Callable[[Path, Path, Path], None]:
    if path.suffix == ".dvc":
        return _batch
    mergers = {"params.yaml": _params, "project.json": _project_key}
    by_folder = {"labels": _pulled, "excluded": _exclusion, "names": _names}
    return mergers.get(path.name) or by_folder.get(path.parent.name) or sys.exit(1)


def merge_file(base: Path, ours: Path, theirs: Path, name: str) -> None:
    try:
        _merger(PurePosixPath(name))(base, ours, theirs)
    except (UserError, YAMLError) as error:
        raise UserError(f"{name} needs merging by hand: {error}.") from error
