"""The model in the plant's terms: defects that pass, and errors in millimetres and millilitres."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.evaluation.judgement import Judgement
from pipeline.inference.card import Card
from pipeline.inference.measures import dose_ml, no_dose, own_scale
from pipeline.inference.verdicts import defects_needed, hardest, upper_bound
from pipeline.records import Capture, Label, Prediction
from pipeline.study import LineParams


@dataclass(frozen=True)
class Verdicts:
    """Counted in fruit: a group is defective if any view is, and passes only if every view does."""

    defects: int
    defects_passed: int
    miss_rate_bound: float
    miss_rate_target: float
    proven: bool
    defects_needed: int
    good: int
    good_passed: int
    good_rejected: int
    reviewed: int


def count_verdicts(
    labelled: Sequence[tuple[Capture, Label]],
    predictions: Mapping[str, Prediction],
    groups: Mapping[str, str],
    line: LineParams,
) -> Verdicts:
    views = defaultdict(list)
    for capture, label in labelled:
        views[groups[capture.path]].append((label.choice in line.reject, str(predictions[capture.id].decision)))
    fruit = Counter((any(bad for bad, _ in own), hardest(decision for _, decision in own)) for own in views.values())
    defects, passed = sum(count for (bad, _), count in fruit.items() if bad), fruit[True, "pass"]
    bound = upper_bound(passed, defects)
    return Verdicts(
        defects=defects,
        defects_passed=passed,
        miss_rate_bound=round(bound, 4),
        miss_rate_target=line.miss_rate,
        proven=bound <= line.miss_rate,
        defects_needed=defects_needed(line.miss_rate, passed),
        good=len(views) - defects,
        good_passed=fruit[False, "pass"],
        good_rejected=fruit[False, "reject"],
        reviewed=fruit[True, "review"] + fruit[False, "review"],
    )


def add_plant_errors(judgement: Judgement, prediction: Prediction, card: Card) -> None:
    scale = own_scale(card)
    mm_per_px = judgement.capture.mm_per_px or (scale.at(judgement.capture.size) if scale else None)
    for true, found, touches in judgement.pairs if mm_per_px else ():
        assert mm_per_px is not None
        judgement.add_error("area_mm2", (found.whole.area - true.whole.area) * mm_per_px**2, touches)
        if true.part_area:
            judgement.add_error("part_area_mm2", (found.part_area - true.part_area) * mm_per_px**2, touches)
        given, due = dose_ml(found, card, mm_per_px), dose_ml(true, card, mm_per_px)
        if given is not None and due is not None:
            judgement.counts["dosable",] += 1
            if not no_dose(found, prediction, card, mm_per_px):
                judgement.counts["dosed",] += 1
                judgement.add_error("dose_ml", given - due, touches)
