"""Masks in Label Studio."""

from itertools import cycle
from xml.etree.ElementTree import Element, SubElement

from pipeline.core.study import Schema
from pipeline.data.labels.formats.label_studio_json import BRUSH, IMAGE
from pipeline.inference.overlays import COLOURS
from pipeline.label_studio.config import hotkey, shown

GUIDELINES = """\
- If the photo shows nothing to mark, **Submit** it empty.
- Give each object a region of its own, also where two touch. Press `U` before you start the next one.
- Mark only what you can see. Do not guess at what is hidden.
"""


def add_tools(view: Element, schema: Schema) -> None:
    row = SubElement(view, "View", style="display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 10px")
    _add_tool(row, "✎", "BrushLabels", BRUSH, schema, "")
    _add_tool(row, "⬠", "PolygonLabels", "polygon", schema, "shift+")


def _add_tool(row: Element, sign: str, tag: str, name: str, schema: Schema, modifier: str) -> None:
    """Tools go by signs and not words, as we do not know the annotators' language."""
    SubElement(row, "Header", value=sign, size="4")
    tool = SubElement(row, tag, name=name, toName=IMAGE)
    for number, (label, colour) in enumerate(zip(schema.classes, cycle(COLOURS)), 1):
        SubElement(tool, "Label", hotkey(modifier, number), value=shown(label), background=colour)
