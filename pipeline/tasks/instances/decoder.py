"""From a segmenter's output to separate objects."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.core.records import Label, Prediction, Size
from pipeline.inference import shapes
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine, read_logits
from pipeline.inference.measures import with_decisions
from pipeline.inference.verdicts import DECISIONS
from pipeline.tasks.semantic import decoder as masks

COLUMNS, NO_ANSWER = [*masks.COLUMNS, "risk", *DECISIONS], masks.NO_ANSWER


def decode(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    logits, embedding = read_logits(card, engine, frame)
    regions = shapes.object_regions(logits, card, card.outlines, size, card.line)
    return Prediction(Label(size, with_decisions(regions, card, size)), logits.doubt(), embedding)


def describe(prediction: Prediction, card: Card, mm_per_px: float | None) -> dict[str, Any]:
    """A photo's risk is that of its worst object, reported or not."""
    risks = [region.risk or 0 for region in (*prediction.label.regions, *prediction.faint)]
    return masks.describe(prediction, card, mm_per_px) | ({"risk": max(risks, default=0)} if card.line.reject else {})


def caveat(card: Card) -> str:
    return card.thresholds.shortfall(card.line.miss_rate) if card.line.reject else ""


def image_rows(rows: list[dict[str, Any]], card: Card) -> Iterator[dict[str, Any]]:
    for row, counted in zip(rows, masks.image_rows(rows, card), strict=True):
        decisions = [item["decision"] for item in row.get("objects", ())]
        yield counted | {name: decisions.count(name) for name in DECISIONS if "risk" in row}
