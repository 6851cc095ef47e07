"""Classes in Label Studio."""

from xml.etree.ElementTree import Element, SubElement

from pipeline.core.study import Schema
from pipeline.data.labels.formats.label_studio_json import CHOICE, IMAGE
from pipeline.label_studio.config import hotkey, shown

GUIDELINES = ""


def add_tools(view: Element, schema: Schema) -> None:
    choices = SubElement(
        view, "Choices", name=CHOICE, toName=IMAGE, choice="single", required="true", showInline="true"
    )
    for number, name in enumerate(schema.classes, 1):
        SubElement(choices, "Choice", hotkey("", number), value=shown(name))
