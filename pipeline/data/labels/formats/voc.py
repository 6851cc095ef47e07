"""Pascal VOC: one XML file of boxes a photo."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, indent, tostring

import numpy as np

from pipeline.core import geometry
from pipeline.core.records import Answer, Capture, Label, Region, Size
from pipeline.data.captures.scan import suffix
from pipeline.data.labels.batch import NO_PHOTO, Batch, Found
from pipeline.data.labels.legend import class_name
from pipeline.data.labels.writing import Export
from pipeline.support.files import write_whole
from pipeline.support.parallel import parallel_map

CORNERS = ("xmin", "ymin", "xmax", "ymax")
IN_VOC = "in Pascal VOC files, as boxes alone are not masks"


def read(batch: Batch) -> Found:
    for file in batch.files:
        if suffix(file) == ".xml":
            with batch.checking(file, may_be_held=not (batch.schema and batch.schema.only_boxes)):
                yield from _read_one(batch, file)


def write(export: Export, out: Path) -> Iterator[str]:
    """Each file beside its photo, as labelImg keeps them."""

    def place(capture: Capture) -> str:
        return f"{export.sides[capture.path]}/{export.with_own_stem(capture)}"

    def write_one(pair: tuple[Capture, Label]) -> None:
        photo = out / place(pair[0])
        export.copy_photo(pair[0], photo)
        write_whole(photo.with_suffix(".xml"), _document(photo.name, pair[1]))

    list(parallel_map(write_one, export.labelled, "Writing"))
    export.write_sheet(out, place)
    yield from export.ignored_pixels_lost("VOC")


def _read_one(batch: Batch, file: str) -> Found:
    try:
        root = fromstring((batch.folder / file).read_bytes().lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise ValueError(f"it is not valid XML in UTF-8: {error}") from error
    if root.tag != "annotation":
        batch.unread.append(file)
        return
    objects = root.findall("object")
    if not batch.takes_boxes:
        batch.leave_out(file, len(objects), IN_VOC)
    elif (capture := batch.capture_beside(file, or_named=root.findtext("filename", "").strip())) is None:
        batch.leave_out(file, len(objects), NO_PHOTO)
    else:
        stated = [round(float(root.findtext(f"size/{side}", "").strip() or 0)) for side in ("width", "height")]
        if any(stated) and tuple(stated) != capture.size:  # labelImg writes 0 where it could not tell
            sizes = "{}x{}, but the upright photo is {}x{}".format(*stated, *capture.size)
            raise ValueError(f"it gives the size as {sizes}: perhaps that was resized or turned afterwards")
        regions = []
        for number, own in enumerate(objects, 1):
            with batch.checking(f"{file}, object {number}"):
                regions.append(_region(own, capture.size))
        batch.rectangles[file] += len(objects)
        yield capture, Answer(Label(capture.size, tuple(regions)), source=file)


def _region(element: Element, size: Size) -> Region:
    texts = [element.findtext(f"bndbox/{corner}", "").strip() for corner in CORNERS]
    if not all(texts):
        raise ValueError(f"its bndbox has no {CORNERS[texts.index('')]}")
    return geometry.upright_box(class_name(element.findtext("name")).strip(), np.array(texts, float), size)


def _document(name: str, label: Label) -> str:
    def add(parent: Element, **values: object) -> Element:
        for tag, value in values.items():
            SubElement(parent, tag).text = str(value)
        return parent

    root = add(Element("annotation"), filename=name)
    add(SubElement(root, "size"), width=label.size[0], height=label.size[1], depth=3)
    for region in label.regions:
        x, y, width, height = region.box
        own = add(SubElement(root, "object"), name=region.name, pose="Unspecified", truncated=0, difficult=0)
        add(SubElement(own, "bndbox"), xmin=x, ymin=y, xmax=x + width, ymax=y + height)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"
