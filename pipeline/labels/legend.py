"""The names behind the numbers and colours in mask and YOLO files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from pipeline.files import read_text
from pipeline.names import plain

LEGEND_NAME = "class_names.txt"
LEGEND_FILES = (LEGEND_NAME, "classes.txt", "obj.names")
BACKGROUND = {"background", "bg", "背景"}
UNNAMED = "#"  # starts the name of a number or colour that no legend explains
STATED = re.compile(r"(.+?)\s*=\s*(\d+|#[0-9a-fA-F]{6})")


@dataclass(frozen=True)
class Legend:
    listed: dict[int, str] = field(default_factory=dict)  # by position, from 0
    stated: dict[str, str] = field(default_factory=dict)  # from lines such as "shell = 1" or "shell = #ff0000"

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


def nearest_legend(folder: Path, top: Path) -> Legend:
    for parent in (folder, *folder.parents):
        for file in sorted([*parent.glob("*.yaml"), *parent.glob("*.yml")]):
            if listed := _yolo_names(file):
                return Legend(listed)
        for file in (parent / name for name in LEGEND_FILES):
            if file.is_file():
                return _lines(file)
        if parent == top:
            break
    return Legend()


def _lines(file: Path) -> Legend:
    lines = [line.strip() for line in read_text(file).splitlines() if line.strip() not in ("", "__ignore__")]
    stated = {match[2].lower(): match[1] for line in lines if (match := STATED.fullmatch(line))}
    return Legend(dict(enumerate(line for line in lines if not STATED.fullmatch(line))), stated)


def _yolo_names(file: Path) -> dict[int, str]:
    try:
        document = YAML(typ="base").load(read_text(file))  # every value stays text: a class may be "no" or "01"
    except YAMLError as error:
        raise ValueError(f"{file.name} is not valid YAML: {' '.join(str(error).split())}") from error
    names = document.get("names") if isinstance(document, dict) else None
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
    return {int(index): name.strip() for index, name in pairs}
