"""The folder that `predict` writes: it holds one run's answers, and is never taken for photos."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.support.errors import UserError
from pipeline.support.files import file_digest
from pipeline.support.tables import read_table

IMAGES, OBJECTS, LOT = "images.csv", "objects.csv", "lot.csv"
OUTPUTS = (OBJECTS, LOT, "masks", "instances", "overlays", "cutouts", IMAGES)  # the last marks the folder as whole


def holds_answers(folder: Path) -> bool:
    return (folder / IMAGES).is_file() and (folder / OBJECTS).is_file()


def without_answers(folder: Path, files: Sequence[str]) -> list[str]:
    """Of the files below `folder`, those that no run of `predict` wrote."""
    for place in (folder.resolve(), *folder.resolve().parents):
        if place.name in OUTPUTS and holds_answers(place.parent):
            raise UserError(f"{place} holds pictures that `predict` drew, and not photos.")
    tables = [file.removesuffix(IMAGES) for file in files if file.rpartition("/")[2] == IMAGES]
    written = tuple(f"{own}{name}" for own in tables if holds_answers(folder / own) for name in OUTPUTS)
    inside = tuple(f"{name}/" for name in written)
    return [file for file in files if file not in written and not file.startswith(inside)]


@contextmanager
def replacing_answers(out: Path, photos: Path) -> Iterator[Path]:
    """A folder to write to, whose content then replaces the earlier answers for the same photos, all together."""
    out.mkdir(parents=True, exist_ok=True)
    partial = out / ".partial"
    try:
        with FileLock(out / ".predict.lock", timeout=0):
            _check_nothing_is_lost(out, photos)
            shutil.rmtree(partial, ignore_errors=True)
            yield partial
            for name in reversed(OUTPUTS):
                if (out / name).exists():
                    (out / name).replace(partial / f"old-{name}")
            for name in OUTPUTS:
                if (partial / name).exists():
                    (partial / name).replace(out / name)
            shutil.rmtree(partial)
    except Timeout as error:
        raise UserError(f"Another `predict` is writing to {out}. Name another folder.") from error


def _check_nothing_is_lost(out: Path, photos: Path) -> None:
    if not holds_answers(out):
        if present := [name for name in OUTPUTS if (out / name).exists()]:
            raise UserError(f"{out / present[0]} is in the way, and is not from a finished run. Name another --out.")
        return
    for _, row in read_table(out / IMAGES, "path"):
        file = photos / row["path"]
        if not row.get("error") and not (file.is_file() and row.get("capture") in (None, file_digest(file))):
            raise UserError(f"{out} holds the answers for other photos, such as {row['path']}. Name another --out.")
