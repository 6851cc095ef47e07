"""captures.csv: what the user knows about the photos of a batch."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipeline.data.captures.finder import Finder
from pipeline.data.captures.scan import SPLIT_NAMES, suffix
from pipeline.support.errors import raise_faults
from pipeline.support.names import plain
from pipeline.support.progress import log
from pipeline.support.tables import read_table

SHEET_NAME = "captures.csv"


def read_sheet(file: Path, photos: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Fields of `Capture`, by photo. `photos` leads there from each name that the sheet may use."""
    finder = Finder(photos)
    found: dict[str, dict[str, Any]] = {}
    faults, absent = [], []
    for line, row in read_table(file, "path"):
        try:
            reference = row.pop("path")
            photo = finder.by_reference(reference) or finder.by_stem(f"{reference}.csv")
            if photo is None:
                absent.append(f'line {line}: there is no photo "{reference}"')
            elif found.setdefault(photos[photo], fields := _fields(row)) != fields:
                raise ValueError(f"{photo} is on an earlier line too, with other values")
        except ValueError as error:
            faults.append(f"line {line}: {error}")
    # A row may outlive a deleted photo. But while a photo lacks its row, the row may be a typo that loses a pin.
    if len(found) < len(set(photos.values())):
        faults += absent
    elif absent:
        log.info(f"{file}: passed over {len(absent)} of its rows, such as {absent[0]}.")
    raise_faults(f"{file} has faults:", faults)
    return found


def is_sheet(path: str) -> bool:
    return path.rpartition("/")[2].lower() == SHEET_NAME


def read_later_sheets(folder: Path, files: Sequence[str], earlier: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """What a batch without photos says about earlier ones. A sheet that comes alone may have any name."""
    alone = all(suffix(file) == ".csv" for file in files)
    found: dict[str, dict[str, Any]] = {}
    for file in (file for file in files if earlier and (alone or is_sheet(file))):
        for photo, fields in read_sheet(folder / file, earlier).items():
            found.setdefault(photo, {}).update({key: value for key, value in fields.items() if value})
    return found


def _fields(row: dict[str, str]) -> dict[str, Any]:
    scale_column = next((column for column in row if plain(column).replace("-", " ") == "mm per px"), "")
    split, scale = row.pop("split", ""), row.pop(scale_column, "")
    if split and split.lower() not in SPLIT_NAMES:
        raise ValueError(f'split "{split}" is not train, val or test')
    return {
        "pin": SPLIT_NAMES.get(split.lower(), ""),
        "mm_per_px": _scale(scale) if scale else None,
        "group": row.pop("group", ""),
        "item": row.pop("item", ""),
        "label": row.pop("label", ""),
        "slices": {column: value for column, value in row.items() if value},
    }


def _scale(text: str) -> float:
    try:
        scale = float(plain(text).replace(",", "."))
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise ValueError(f'mm_per_px "{text}" is not a number above 0')
    return scale
