"""From a segmenter's output to separate objects."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.core.records import Label, Prediction, Size
from pipeline.inference import shapes
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine, read_logits
from pipeline.inference.object_verdicts import photo_risk, with_decisions
from pipeline.inference.verdicts import DECISIONS
from pipeline.tasks.semantic import decoder as masks

COLUMNS, NO_ANSWER = [*masks.COLUMNS, "risk", "decision", *DECISIONS], masks.NO_ANSWER


def decode(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    logits, embedding = read_logits(card, engine, frame)
    regions = shapes.object_regions(logits, card, card.outlines, size, card.line)
    return with_decisions(Prediction(Label(size, tuple(regions)), logits.doubt(), embedding), card)


def describe(prediction: Prediction, card: Card, mm_per_px: float | None) -> dict[str, Any]:
    verdict = {"risk": photo_risk(prediction), "decision": prediction.decision} if card.line.reject else {}
    return masks.describe(prediction, card, mm_per_px) | verdict


def caveat(card: Card) -> str:
    return card.thresholds.shortfall(card.line.miss_rate) if card.line.reject else ""


def image_rows(rows: list[dict[str, Any]], card: Card) -> Iterator[dict[str, Any]]:
    for row, counted in zip(rows, masks.image_rows(rows, card), strict=True):
        decisions = [item["decision"] for item in row.get("objects", ())]
        counts = {name: decisions.count(name) for name in DECISIONS if "risk" in row}
        yield {"decision": "review"} | counted | counts if card.line.reject else counted
