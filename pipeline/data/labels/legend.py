"""The names behind the numbers and colours in mask and YOLO files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from pipeline.support.files import read_text
from pipeline.support.names import plain
from pipeline.support.tables import read_table

LEGEND_NAME = "class_names.txt"
LEGEND_FILES = (LEGEND_NAME, "classes.txt", "obj.names")
ROBOFLOW_LEGEND, ROBOFLOW_VALUE = "_classes.csv", "pixel value"
BACKGROUND = {"background", "bg", "背景"}
UNNAMED = "\0"  # starts the name of a number or colour that no legend explains, and no name that a person types
STATED = re.compile(r"(.+?)\s*=\s*(\d+|#[0-9a-fA-F]{6})")


@dataclass(frozen=True)
class Legend:
    listed: dict[int, str] = field(default_factory=dict)  # by position, from 0
    stated: dict[str, str] = field(default_factory=dict)  # from lines such as "shell = 1" or "shell = #ff0000"
    has_key_points: bool = False

    @property
    def names(self) -> list[str]:
        return [*self.listed.values(), *self.stated.values()]

    def name(self, value: str, position: int) -> str:
        return self.stated.get(value) or self.listed.get(position) or UNNAMED + value.lstrip("#")


def class_name(value: object) -> str:
    if value is None or not str(value).strip():
        raise ValueError("it has no class name")
    return str(value)


def is_background(name: str) -> bool:
    return plain(name) in BACKGROUND


def shown(name: str) -> str:
    return name.replace(UNNAMED, "#")


def legend_text(classes: Sequence[str]) -> str:
    """For ids from 1. A list of names cannot hold one such as "grade=1"."""
    if any(map(STATED.fullmatch, classes)):
        return "".join(f"{name} = {value}\n" for value, name in enumerate(classes, 1))
    return "".join(f"{name}\n" for name in ["background", *classes])


def nearest_legend(folder: Path, top: Path, classes: Sequence[str]) -> Legend:
    """`classes` are the study's, as far as they are known."""
    parents = [parent for parent in (folder, *folder.parents) if parent.is_relative_to(top)]
    for parent in parents:
        for file in sorted([*parent.glob("*.yaml"), *parent.glob("*.yml")]):
            if (legend := _yolo_legend(file)).listed or legend.has_key_points:
                return legend
        for file in (parent / name for name in LEGEND_FILES):
            if file.is_file():
                return _lines(file, {plain(name) for name in classes})
    # Last, as a study may hold a batch whose values were given other names when it was added.
    for file in (parent / ROBOFLOW_LEGEND for parent in parents):
        if file.is_file() and ROBOFLOW_VALUE in read_text(file).lower():
            return Legend(stated=dict(_roboflow_row(*row) for row in read_table(file, ROBOFLOW_VALUE)))
    return Legend()


def _roboflow_row(line: int, row: dict[str, str]) -> tuple[str, str]:
    try:
        return f"{float(row[ROBOFLOW_VALUE]):g}", class_name(row["class"])
    except (KeyError, ValueError) as error:
        raise ValueError(f"{ROBOFLOW_LEGEND}, line {line}, should hold a pixel value and a class") from error


def _lines(file: Path, classes: set[str]) -> Legend:
    lines = [line.strip() for line in read_text(file).splitlines() if line.strip() not in ("", "__ignore__")]
    matches = [match for line in lines if (match := STATED.fullmatch(line))]
    # "grade=1" may be a name, or may give the value of "grade".
    if any(plain(match[0]) in classes for match in matches):
        matches = []
    elif not any(plain(match[1]) in classes or " =" in match[0] for match in matches):
        matches = matches if file.name == LEGEND_NAME and len(matches) == len(lines) else []
    listed = [line for line in lines if not (matches and STATED.fullmatch(line))]
    return Legend(dict(enumerate(listed)), {match[2].lower(): match[1] for match in matches})


def _yolo_legend(file: Path) -> Legend:
    try:
        document = YAML(typ="base").load(read_text(file))  # every value stays text: a class may be "no" or "01"
    except YAMLError as error:
        raise ValueError(f"{file.name} is not valid YAML: {' '.join(str(error).split())}") from error
    settings = document if isinstance(document, dict) else {}
    names = settings.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
    return Legend({int(index): name.strip() for index, name in pairs}, has_key_points="kpt_shape" in settings)
