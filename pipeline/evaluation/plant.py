"""The model in the plant's terms: defects that pass, and errors in millimetres and millilitres."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.core.records import Capture, Label, Prediction
from pipeline.core.study import LineParams
from pipeline.evaluation.image_result import ImageResult
from pipeline.inference.card import Card
from pipeline.inference.items import items_of
from pipeline.inference.measures import dose_ml, no_dose, own_scale
from pipeline.inference.verdicts import defects_needed, hardest, independent, upper_bound


@dataclass(frozen=True)
class Verdicts:
    """Counted in items: one is defective if any view is, and passes only if every view does."""

    defects: int
    independent_defects: float
    defects_passed: int
    miss_rate_bound: float
    miss_rate_target: float
    proven: bool
    defects_needed: int
    good: int
    good_passed: int
    good_rejected: int
    reviewed: int

    def sentence(self, where: str = "in test") -> str:
        target = f"the target of {100 * self.miss_rate_target:g}%"
        missed = self.defects_passed > self.miss_rate_target * self.defects
        outcome = "met" if self.proven else "missed" if missed else "unproven"
        return (
            f"{self.defects_passed} of {self.defects} defects {where} passed, so with 95% confidence at most "
            f"{self.miss_rate_bound:.1%} do: {target} is {outcome}. {self.good_passed} of {self.good} good ones passed."
        )


def count_verdicts(
    labelled: Sequence[tuple[Capture, Label]],
    predictions: Mapping[str, Prediction],
    groups: Mapping[str, str],
    line: LineParams,
) -> Verdicts:
    defective = {capture.id for capture, label in labelled if label.choice in line.reject}
    items = Counter[tuple[bool, str]]()
    groups_of_defects = []
    for views in items_of((capture for capture, _ in labelled), groups, line):
        is_defect = any(view.id in defective for view in views)
        items[is_defect, hardest(str(predictions[view.id].decision) for view in views)] += 1
        groups_of_defects += [groups[views[0].path]] * is_defect
    defects, worth = len(groups_of_defects), independent(groups_of_defects)
    share = items[True, "pass"] / max(defects, 1)
    bound = upper_bound(share, worth)
    return Verdicts(
        defects=defects,
        independent_defects=round(worth, 1),
        defects_passed=items[True, "pass"],
        miss_rate_bound=round(bound, 4),
        miss_rate_target=line.miss_rate,
        proven=bound <= line.miss_rate,
        defects_needed=defects_needed(line.miss_rate, math.ceil(round(share * worth, 6))),
        good=items.total() - defects,
        good_passed=items[False, "pass"],
        good_rejected=items[False, "reject"],
        reviewed=items[True, "review"] + items[False, "review"],
    )


def add_plant_errors(result: ImageResult, prediction: Prediction, card: Card) -> None:
    scale = own_scale(card)
    mm_per_px = result.capture.mm_per_px or (scale.at(result.capture.size) if scale else None)
    for true, found, touches in result.pairs if mm_per_px else ():
        assert mm_per_px is not None
        result.add_error("area_mm2", (found.whole.area - true.whole.area) * mm_per_px**2, touches)
        if true.part_area:
            result.add_error("part_area_mm2", (found.part_area - true.part_area) * mm_per_px**2, touches)
        given, due = dose_ml(found, card, mm_per_px), dose_ml(true, card, mm_per_px)
        if given is not None and due is not None:
            result.counts["dosable",] += 1
            if not no_dose(found, prediction, card, mm_per_px):
                result.counts["dosed",] += 1
                result.add_error("dose_ml", given - due, touches)
