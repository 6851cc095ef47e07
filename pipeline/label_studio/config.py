"""What an annotator sees: the labelling config and the guidelines."""

import re
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from markdown_it import MarkdownIt

from pipeline.core.records import Label
from pipeline.core.study import Schema
from pipeline.data.labels.formats.label_studio_json import BRUSH, CHOICE, IMAGE
from pipeline.inference.overlays import COLOURS
from pipeline.support.files import read_text


def label_config(schema: Schema) -> str:
    view = Element("View")
    SubElement(view, "Header", value="$reason", size="5")
    if schema.has_masks:
        row = SubElement(view, "View", style="display: flex; flex-wrap: wrap; align-items: baseline; gap: 0 10px")
        _add_tool(row, "✎", "BrushLabels", BRUSH, schema, "")
        _add_tool(row, "⬠", "PolygonLabels", "polygon", schema, "shift+")
    else:
        choices = SubElement(
            view, "Choices", name=CHOICE, toName=IMAGE, choice="single", required="true", showInline="true"
        )
        for number, name in enumerate(schema.classes, 1):
            SubElement(choices, "Choice", _hotkey("", number), value=_shown(name))
    controls = dict.fromkeys(("zoom", "zoomControl", "brightnessControl"), "true")
    SubElement(view, "Image", controls, name=IMAGE, value=f"${IMAGE}", maxHeight="calc(100vh - 240px)")
    indent(view)
    return tostring(view, encoding="unicode")


def as_shown(label: Label) -> Label:
    regions = tuple(region.named(_shown(region.name)) for region in label.regions)
    return replace(label, regions=regions, choice=label.choice and _shown(label.choice))


def instructions(file: Path) -> str:
    """Markdown, in which any HTML stays text."""
    text = re.sub(r"<!--.*?-->", "", read_text(file), flags=re.DOTALL) if file.is_file() else ""
    return str(MarkdownIt("js-default").render(text)).strip()


def _add_tool(row: Element, sign: str, tag: str, name: str, schema: Schema, modifier: str) -> None:
    """Tools go by signs and not words, as we do not know the annotators' language."""
    SubElement(row, "Header", value=sign, size="4")
    tool = SubElement(row, tag, name=name, toName=IMAGE)
    for number, (label, colour) in enumerate(zip(schema.classes, cycle(COLOURS)), 1):
        SubElement(tool, "Label", _hotkey(modifier, number), value=_shown(label), background=colour)


def _hotkey(modifier: str, number: int) -> dict[str, str]:
    return {"hotkey": f"{modifier}{number}"} if number < 10 else {}


def _shown(name: str) -> str:
    """To Label Studio "$" starts a variable. Its full-width twin is the same class name to us."""
    return name.replace("$", "＄")
