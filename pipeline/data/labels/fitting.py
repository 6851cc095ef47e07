"""Holds an answer against the study that it is for."""

from dataclasses import replace

from pipeline.core import geometry
from pipeline.core.records import Answer, Label, Region
from pipeline.core.study import Study
from pipeline.data.labels.legend import LEGEND_NAME, UNNAMED, is_background, shown


def fit_to_study(answer: Answer, study: Study, faults: list[str]) -> Answer:
    """Gives the answer the study's own spelling of its classes, and drops what its task has no use for."""

    def known(name: str) -> str:
        if (match := study.class_named(shown(name))) is not None:
            return match
        if name.startswith(UNNAMED):
            way_out = f'Name it in the batch\'s {LEGEND_NAME}, with a line such as "shell = 1" or "shell = #ff0000".'
        else:
            way_out = f"Rename it, or add it to studies.{study.name}.classes."
        faults.append(f'{answer.source}: label "{shown(name)}" is not one of {", ".join(study.classes)}. {way_out}')
        return name

    label = answer.label
    if label is None:
        return answer
    if not study.has_masks:
        return replace(answer, label=Label(label.size, choice=known(label.choice)) if label.choice else None)
    regions = tuple(region.named(known(region.name)) for region in label.regions if not is_background(region.name))
    if study.only_boxes:
        objects = [piece for region in regions for piece in (geometry.pieces(region) if label.merged else [region])]
        boxes = tuple(Region.filled(region.name, region.box) for region in objects if region.area)
        return replace(answer, label=Label(label.size, boxes, ignore=label.ignore))
    return replace(answer, label=replace(label, regions=regions, choice=None))
