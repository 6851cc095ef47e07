"""What a format's writer is given."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from posixpath import splitext

from pipeline.core.records import Capture, Label
from pipeline.core.study import Schema
from pipeline.data.captures.decode import encode, read_image
from pipeline.data.captures.scan import suffix
from pipeline.data.captures.sheet import SHEET_NAME
from pipeline.support.tables import write_table


@dataclass(frozen=True)
class Export:
    schema: Schema
    files: dict[str, Path]  # by the path in the export
    labelled: list[tuple[Capture, Label]]
    sides: dict[str, str]  # by path
    groups: dict[str, str]  # empty where none were given, as ours must not come back as the user's

    def copy_photo(self, capture: Capture, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        if capture.browsable:
            shutil.copyfile(self.files[capture.path], target)
        else:
            pixels = read_image(self.files[capture.path])[0]
            target.write_bytes(encode(pixels, ".png" if suffix(capture.path) == ".png" else ".jpg"))

    def with_own_stem(self, capture: Capture) -> str:
        """Its path, where labels go by the stem: a.jpg and a.png would share a.txt."""
        stem, ending = splitext(capture.path)
        return capture.path + ending * (self._stems[stem] > 1)

    def write_sheet(self, out: Path, place: Callable[[Capture], str]) -> None:
        """With it, the export can be added to another study with its splits, groups and slices."""
        rows = [
            {
                **capture.slices,
                "path": place(capture),
                "split": self.sides[capture.path] if self.sides[capture.path] != "aside" else "",
                "group": self.groups.get(capture.path),
                "item": capture.item,
                "label": label.choice,
                "mm_per_px": capture.mm_per_px,
            }
            for capture, label in self.labelled
        ]
        used = dict.fromkeys(column for row in rows for column, value in row.items() if value)
        write_table(out / SHEET_NAME, ["path", *(column for column in used if column != "path")], rows)

    def ignored_pixels_lost(self, format_name: str) -> Iterator[str]:
        if count := sum(label.ignore is not None for _, label in self.labelled):
            yield f'{format_name} cannot mark pixels as "ignore": in {count} captures they are now background.'

    @cached_property
    def _stems(self) -> Counter[str]:
        return Counter(splitext(capture.path)[0] for capture, _ in self.labelled)
