"""Pass, review or reject for each object, and from those for its photo."""

from dataclasses import replace

from pipeline.core.records import Prediction, Region
from pipeline.core.study import LineParams, Schema
from pipeline.data.labels.objects import Instance, objects_of
from pipeline.inference.card import Card
from pipeline.inference.sizes import runs_off
from pipeline.inference.verdicts import hardest


def with_decisions(prediction: Prediction, card: Card) -> Prediction:
    """From the risks of its regions. An object that is not seen whole may be rejected, and never passes."""

    def decided(region: Region, risk: float) -> Region:
        decision = card.thresholds.decide(risk)
        is_open = is_unsure(region, card) or (decision == "pass" and runs_off(region, prediction.label.size))
        return replace(region, decision="review" if is_open else decision)

    if not card.line.reject:
        return prediction
    regions = tuple(own if own.risk is None else decided(own, own.risk) for own in prediction.label.regions)
    prediction = replace(prediction, label=replace(prediction.label, regions=regions))
    decisions = [str(decision_of(item, prediction)) for item in objects_of(prediction.label, card)]
    if marks_only_defects(card, card.line):
        decisions.append(card.thresholds.decide(photo_risk(prediction)))
    return replace(prediction, decision=hardest(decisions or ["review"]))


def marks_only_defects(schema: Schema, line: LineParams) -> bool:
    """The fruit itself is then not labelled, and it is the photo that passes or not."""
    return set(schema.classes) <= {*line.reject, *line.harmless}


def photo_risk(prediction: Prediction) -> float:
    """That of its worst object, reported or not."""
    return max((region.risk or 0 for region in (*prediction.label.regions, *prediction.faint)), default=0)


def decision_of(item: Instance, prediction: Prediction) -> str | None:
    is_open = not prediction.familiar or (item.is_stray_part and item.whole.decision == "pass")
    return "review" if item.whole.decision and is_open else item.whole.decision


def is_unsure(region: Region, card: Card) -> bool:
    """A box is reported only if it is sure enough."""
    return not card.only_boxes and (region.score or 0) < card.line.min_confidence
