"""The model in the plant's terms: defects that pass, and errors in millimetres and millilitres."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pipeline.calibration.object_thresholds import is_defective, taken_for
from pipeline.core.records import Capture, Label, Prediction
from pipeline.core.study import Study
from pipeline.evaluation.image_result import ImageResult
from pipeline.inference.card import Card
from pipeline.inference.items import items_of
from pipeline.inference.measures import dose_ml, no_dose, own_scale
from pipeline.inference.object_verdicts import decision_of, marks_only_defects
from pipeline.inference.verdicts import defects_needed, hardest, independent, upper_bound

NOT_FOUND = "not found"

type Labelled = Sequence[tuple[Capture, Label]]
type Judged = Iterator[tuple[Capture, bool, str]]  # whether it is defective, and the decision


@dataclass(frozen=True)
class Verdicts:
    """Counted in objects, or in items: one is defective if any view is, and passes only if every view does."""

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
    defects_not_found: int  # they count as passed, since nothing would stop them

    def sentence(self, where: str = "in test") -> str:
        good = f"{self.good_passed} of {self.good} good ones passed."
        if not self.defects:
            return f"There are no defects {where}, so nothing is known of how many pass. {good}"
        target = f"the target of {100 * self.miss_rate_target:g}%"
        missed = self.defects_passed > self.miss_rate_target * self.defects
        outcome = "met" if self.proven else "missed" if missed else "unproven"
        unseen = f" ({self.defects_not_found} by not being found)" * bool(self.defects_not_found)
        return (
            f"{self.defects_passed} of {self.defects} defects {where} passed{unseen}, so with 95% confidence at most "
            f"{self.miss_rate_bound:.1%} do: {target} is {outcome}. {good}"
        )


def count_verdicts(
    labelled: Labelled,
    predictions: Mapping[str, Prediction],
    groups: Mapping[str, str],
    study: Study,
) -> Verdicts:
    line, items = study.line, Counter[tuple[bool, str]]()
    groups_of_defects = []
    for capture, is_defect, decision in (_objects if study.has_objects else _items)(
        labelled, predictions, groups, study
    ):
        items[is_defect, decision] += 1
        groups_of_defects += [groups[capture.path]] * is_defect
    passed = items[True, "pass"] + items[True, NOT_FOUND]
    defects, worth = len(groups_of_defects), independent(groups_of_defects)
    share = passed / max(defects, 1)
    bound = upper_bound(share, worth)
    return Verdicts(
        defects=defects,
        independent_defects=round(worth, 1),
        defects_passed=passed,
        miss_rate_bound=round(bound, 4),
        miss_rate_target=line.miss_rate,
        proven=bound <= line.miss_rate,
        defects_needed=defects_needed(line.miss_rate, math.ceil(round(share * worth, 6))),
        good=items.total() - defects,
        good_passed=items[False, "pass"],
        good_rejected=items[False, "reject"],
        reviewed=items[True, "review"] + items[False, "review"],
        defects_not_found=items[True, NOT_FOUND],
    )


def _items(
    labelled: Labelled, predictions: Mapping[str, Prediction], groups: Mapping[str, str], study: Study
) -> Judged:
    defective = {capture.id for capture, label in labelled if label.choice in study.line.reject}
    for views in items_of((capture for capture, _ in labelled), groups, study.line):
        decision = hardest(str(predictions[view.id].decision) for view in views)
        yield views[0], any(view.id in defective for view in views), decision


def _objects(labelled: Labelled, predictions: Mapping[str, Prediction], _: Mapping[str, str], study: Study) -> Judged:
    for capture, label in labelled:
        prediction = predictions[capture.id]
        for true, found in taken_for(label, prediction.label, study):
            is_stopped = marks_only_defects(study, study.line) and prediction.decision != "pass"
            decision = decision_of(found, prediction) if found else prediction.decision if is_stopped else NOT_FOUND
            yield capture, is_defective(true, study.line), str(decision)


def scale_of(capture: Capture, card: Card) -> float | None:
    scale = own_scale(card)
    return capture.mm_per_px or (scale.at(capture.size) if scale else None)


def add_plant_errors(result: ImageResult, prediction: Prediction, card: Card) -> None:
    mm_per_px = scale_of(result.capture, card)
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
