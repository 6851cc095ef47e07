"""YOLO segments: one text file a photo. An empty file labels it as empty; a missing one leaves it unlabelled."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Answer, Capture, Label, Region, Size
from pipeline.data.captures.scan import folders_of, suffix
from pipeline.data.labels.batch import NO_PHOTO, Batch, Found
from pipeline.data.labels.formats.coco import BOXES_ARE_NOT_MASKS
from pipeline.data.labels.legend import LEGEND_FILES, Legend
from pipeline.data.labels.objects import separate_regions
from pipeline.data.labels.writing import Export
from pipeline.support.files import read_text, write_whole
from pipeline.support.parallel import parallel_map

IMAGES_FOLDER = re.compile(r"(?<![^/])(_*images/)")
POSE = "it holds boxes with key points, as for pose, and those are not masks. Export as segments"


def read(batch: Batch) -> Found:
    stems = {path.rpartition(".")[0] for path in batch.captures}
    for file in batch.files:
        if suffix(file) != ".txt" or file.rpartition("/")[2] in LEGEND_FILES:
            continue
        in_labels = "labels" in folders_of(file)
        with batch.checking(file):
            if not in_labels and file[:-4] not in stems:
                continue
            capture, text = batch.capture_beside(file), read_text(batch.folder / file).strip()
            lines = [line.split() for line in text.splitlines()]
            if text and not in_labels and not text[0].isdigit():  # beside a photo, it may be someone's note
                continue
            if capture is None:
                batch.leave_out(file, sum(map(bool, lines)), NO_PHOTO)
            elif text and (batch.legend(file).has_key_points or all(map(_is_pose, filter(None, lines)))):
                batch.refuse(file, POSE)
            else:
                yield capture, Answer(_label(batch, file, lines, capture.size), source=file)


def write(export: Export, out: Path) -> Iterator[str]:
    stems = Counter(capture.path.rpartition(".")[0] for capture, _ in export.labelled)

    def place(capture: Capture) -> str:
        # A label is looked for where the last /images/ of its photo's path is /labels/.
        path = PurePosixPath(IMAGES_FOLDER.sub(r"_\1", capture.path))
        clash = stems[capture.path.rpartition(".")[0]] > 1  # a.jpg and a.png would share a.txt
        return f"{export.sides[capture.path]}/{path}{path.suffix if clash else ''}"

    def write_one(pair: tuple[Capture, Label]) -> None:
        capture, label = pair
        export.copy_photo(capture, out / "images" / place(capture))
        lines = [_line(region, export, label.size) for region in separate_regions(label, export.schema)]
        write_whole((out / "labels" / place(capture)).with_suffix(".txt"), "".join(lines))

    list(parallel_map(write_one, export.labelled, "Writing"))
    folders = "".join(f"{side}: images/{side}\n" for side in sorted(set(export.sides.values())))
    names = "".join(
        f"  {index}: {json.dumps(c, ensure_ascii=False)}\n" for index, c in enumerate(export.schema.classes)
    )
    write_whole(out / "data.yaml", f"{folders}names:\n{names}")
    export.write_sheet(out, lambda capture: f"images/{place(capture)}")
    yield "YOLO has one outline an object, so holes and pieces are joined to it by seams of no width."
    yield from export.ignored_pixels_lost("YOLO")


def _label(batch: Batch, file: str, lines: list[list[str]], size: Size) -> Label:
    legend, regions = batch.legend(file), []
    for number, words in enumerate(lines, 1):
        if words:
            with batch.checking(f"{file}, line {number}"):
                regions.append(_region(words, legend, size, batch.takes_boxes))
    return Label(size, tuple(regions))


def _is_pose(words: list[str]) -> bool:
    """A class, a box, and x, y and a visibility of 0, 1 or 2 for each point. An outline may touch 0 and 1 too."""
    if len(words) < 8 or (len(words) - 5) % 3:
        return False
    visible = {float(word) for word in words[7::3]}
    return visible <= {0, 1, 2} and (2 in visible or len(words) % 2 == 0 or not any(map(float, words[5:])))


def _region(words: list[str], legend: Legend, size: Size, takes_boxes: bool) -> Region:
    index, values = float(words[0]), np.array(words[1:], float)
    if len(values) in (4, 5):
        if not takes_boxes:
            raise ValueError(BOXES_ARE_NOT_MASKS)
        values = geometry.rectangle_points(values[:2] - values[2:4] / 2, values[2:4]).ravel()
    if index != int(index) or index < 0 or len(values) < 6 or len(values) % 2:
        raise ValueError("it should be a class number and then three or more x y pairs")
    if np.abs(values).max() > 2:
        raise ValueError("its points should be shares of the width and height, from 0 to 1")
    if legend.listed and int(index) not in legend.listed:
        raise ValueError(f"class {int(index)} is not among the {len(legend.listed)} that are named")
    return geometry.polygon(legend.name(str(int(index)), int(index)), values.reshape(-1, 2) * size, size)


def _line(region: Region, export: Export, size: Size) -> str:
    first, *others = geometry.outlines(region)
    # Each further ring is reached from the first point and left the same way, which fills no pixel.
    path = np.concatenate([first, *(np.concatenate([first[:1], ring, ring[:1]]) for ring in others)])
    points = "".join(np.column_stack([_shares(side)[own] for side, own in zip(size, path.T, strict=True)]).ravel())
    return f"{export.schema.classes.index(region.name)}{points}\n"


@lru_cache(maxsize=16)
def _shares(side: int) -> np.ndarray:
    """The text of every pixel edge along a side, as formatting each point anew is half of an export."""
    return np.array([f" {edge / side:.6f}" for edge in range(side + 1)], object)
