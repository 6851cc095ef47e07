"""What an annotator sees: the labelling config and the guidelines."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from markdown_it import MarkdownIt

from pipeline.core.records import Label
from pipeline.core.study import Schema
from pipeline.data.labels.formats.label_studio_json import IMAGE
from pipeline.support.files import read_text
from pipeline.tasks.registry import task_of


def label_config(schema: Schema) -> str:
    view = Element("View")
    SubElement(view, "Header", value="$reason", size="5")
    task_of(schema).editor.add_tools(view, schema)
    controls = dict.fromkeys(("zoom", "zoomControl", "brightnessControl"), "true")
    SubElement(view, "Image", controls, name=IMAGE, value=f"${IMAGE}", maxHeight="calc(100vh - 240px)")
    indent(view)
    return tostring(view, encoding="unicode")


def as_shown(label: Label) -> Label:
    regions = tuple(region.named(shown(region.name)) for region in label.regions)
    return replace(label, regions=regions, choice=label.choice and shown(label.choice))


def instructions(file: Path) -> str:
    """Markdown, in which any HTML stays text."""
    text = re.sub(r"<!--.*?-->", "", read_text(file), flags=re.DOTALL) if file.is_file() else ""
    return str(MarkdownIt("js-default").render(text)).strip()


def hotkey(modifier: str, number: int) -> dict[str, str]:
    return {"hotkey": f"{modifier}{number}"} if number < 10 else {}


def shown(name: str) -> str:
    """To Label Studio "$" starts a variable. Its full-width twin is the same class name to us."""
    return name.replace("$", "＄")
