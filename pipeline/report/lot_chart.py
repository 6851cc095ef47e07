"""The test photos as a lot, beside what their labels say."""

from collections import Counter, defaultdict
from typing import Any

from pipeline.calibration.object_thresholds import is_defective
from pipeline.data.labels.objects import objects_of
from pipeline.evaluation.plant import scale_of
from pipeline.evaluation.results import Evaluation
from pipeline.inference.lot import NO_BAND, lot_rows
from pipeline.inference.measures import measure, sizes_of


def lot_tables(evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
    """Of `test`, as `predict` would sum it up, by what it is divided by. Each row has the labels' count too."""
    card, labelled = evaluation.card, evaluation.dataset.labelled("test")
    if card is None or not card.has_objects:
        return {}
    found, true = [], defaultdict[str, Counter[str]](Counter)
    for capture, label in labelled:
        scale = scale_of(capture, card)
        found.append(measure(evaluation.predictions[capture.id], card, scale))
        for item in objects_of(label, card):
            band = sizes_of(item, card, capture.size, scale)["band"] if card.line.bands else None
            decision = "reject" if is_defective(item, card.line) else "pass"
            for by, value in {"class": item.whole.name, "decision": decision, "band": band or NO_BAND}.items():
                true[by][value] += 1
    tables = defaultdict(list)
    for row in lot_rows(found, card):
        count = true[row["by"]][row["value"]]
        tables[row["by"]].append(
            row | {"true": count, "true_share": count / max(true[row["by"]].total() - true[row["by"]][NO_BAND], 1)}
        )
    return {by: rows for by, rows in tables.items() if sum(row["share"] is not None for row in rows) > 1}
