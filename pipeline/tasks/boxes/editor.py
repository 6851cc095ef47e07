"""Boxes in Label Studio."""

from itertools import cycle
from xml.etree.ElementTree import Element, SubElement

from pipeline.core.study import Schema
from pipeline.data.labels.formats.label_studio_json import BOX, IMAGE
from pipeline.inference.overlays import COLOURS
from pipeline.label_studio.config import hotkey, shown

GUIDELINES = """\
- If the photo shows nothing to mark, **Submit** it empty.
- Draw one tight box round each object, also where two overlap.
- Box only what you can see. Do not guess at what is hidden.
"""


def add_tools(view: Element, schema: Schema) -> None:
    tool = SubElement(view, "RectangleLabels", name=BOX, toName=IMAGE, canRotate="false", opacity="0.1")
    for number, (label, colour) in enumerate(zip(schema.classes, cycle(COLOURS)), 1):
        SubElement(tool, "Label", hotkey("", number), value=shown(label), background=colour)
