"""Thresholds for verdicts on objects."""

from collections.abc import Iterator

from pipeline.calibration.seen_frames import SeenFrames
from pipeline.calibration.thresholds import choose_thresholds
from pipeline.core import geometry
from pipeline.core.records import Label
from pipeline.core.study import LineParams, Schema
from pipeline.data.labels.objects import Instance, objects_of
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine
from pipeline.inference.object_verdicts import marks_only_defects, photo_risk

LEAST_IOU = 0.1  # low, as two objects that were taken for one get that one's verdict


def with_thresholds(card: Card, engine: Engine, seen: SeenFrames) -> Card:
    """No threshold has a say on an object that was not found, unless it is the photo that is judged."""
    if not card.line.reject:
        return card
    defects, good = [], []
    for capture, truth, prediction in seen.judge_val(card, engine):
        for true, found in taken_for(truth, prediction.label, card):
            if not found and not marks_only_defects(card, card.line):
                continue
            risk = found.whole.risk or 0 if found else photo_risk(prediction)
            if is_defective(true, card.line):
                defects.append((risk, seen.dataset.split.groups[capture.path]))
            elif found:
                good.append(risk)
    return card.changed(thresholds=choose_thresholds(defects, good, card.line.miss_rate))


def is_defective(item: Instance, line: LineParams) -> bool:
    return item.whole.name in line.reject or any(item.share(name) > line.max_share.get(name, 0) for name in line.reject)


def taken_for(truth: Label, predicted: Label, schema: Schema) -> Iterator[tuple[Instance, Instance | None]]:
    """Each true object, with the predicted one whose verdict it gets."""
    true, found = objects_of(truth, schema), objects_of(predicted, schema)
    for item, ious in zip(true, geometry.ious([i.whole for i in true], [i.whole for i in found]), strict=True):
        yield item, found[ious.argmax()] if ious.max(initial=0) >= LEAST_IOU else None
