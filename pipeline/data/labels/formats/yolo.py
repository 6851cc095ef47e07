"""YOLO boxes or segments: one text file a photo. An empty file labels it as empty; a missing one does not."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Answer, Capture, Label, Region, Size
from pipeline.data.captures.scan import folders_of, suffix
from pipeline.data.labels.batch import NO_PHOTO, NOT_MASKS, Batch, Found
from pipeline.data.labels.legend import LEGEND_FILES, Legend
from pipeline.data.labels.objects import separate_regions
from pipeline.data.labels.writing import Export
from pipeline.support.files import read_text, write_whole
from pipeline.support.parallel import parallel_map

IMAGES_FOLDER = re.compile(r"(?<![^/])(_*images/)")
BOX_WORDS = (5, 6)  # the sixth is a confidence
POSE = "it holds boxes with key points, as for pose, and those are not masks. Export as segments"


def read(batch: Batch) -> Found:
    stems = {path.rpartition(".")[0] for path in batch.captures}
    if batch.captures.keys().isdisjoint(batch.files):  # labels alone, for photos that came earlier
        stems |= {stem.rpartition("/")[2] for stem in stems}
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
    def place(capture: Capture) -> str:
        # A label is looked for where the last /images/ of its photo's path is /labels/.
        return f"{export.sides[capture.path]}/{IMAGES_FOLDER.sub(r'_\1', export.with_own_stem(capture))}"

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
    if export.schema.has_outlines:
        yield "YOLO has one outline an object, so holes and pieces are joined to it by seams of no width."
    yield from export.ignored_pixels_lost("YOLO")


def _label(batch: Batch, file: str, lines: list[list[str]], size: Size) -> Label:
    legend, regions = batch.legend(file), []
    batch.rectangles[file] += sum(len(words) in BOX_WORDS for words in lines)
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
    if (is_box := len(words) in BOX_WORDS) and not takes_boxes:
        raise ValueError(f"it is a box, and {NOT_MASKS}")
    if index != int(index) or index < 0 or (not is_box and (len(values) < 6 or len(values) % 2)):
        raise ValueError("it should be a class number and then a box, or three or more x y pairs")
    if np.abs(values[:4] if is_box else values).max() > 2:
        raise ValueError("its points should be shares of the width and height, from 0 to 1")
    if legend.listed and int(index) not in legend.listed:
        raise ValueError(f"class {int(index)} is not among the {len(legend.listed)} that are named")
    name = legend.name(str(int(index)), int(index))
    if is_box:
        return geometry.upright_box(name, ((values[:2] + [[-0.5], [0.5]] * values[2:4]) * size).ravel(), size)
    return geometry.polygon(name, values.reshape(-1, 2) * size, size)


def _line(region: Region, export: Export, size: Size) -> str:
    points = (_box if export.schema.only_boxes else _outline)(region, size)
    return f"{export.schema.classes.index(region.name)}{points}\n"


def _box(region: Region, size: Size) -> str:
    corner, extent = np.reshape(region.box, (2, 2)) / size
    return "".join(f" {share:.6f}" for share in (*corner + extent / 2, *extent))


def _outline(region: Region, size: Size) -> str:
    first, *others = geometry.outlines(region)
    # Each further ring is reached from the first point and left the same way, which fills no pixel.
    path = np.concatenate([first, *(np.concatenate([first[:1], ring, ring[:1]]) for ring in others)])
    return "".join(np.column_stack([_shares(side)[own] for side, own in zip(size, path.T, strict=True)]).ravel())


@lru_cache(maxsize=16)
def _shares(side: int) -> np.ndarray:
    """The text of every pixel edge along a side, as formatting each point anew is half of an export."""
    return np.array([f" {edge / side:.6f}" for edge in range(side + 1)], object)
