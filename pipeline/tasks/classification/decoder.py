"""From a classifier's output to a class and a verdict, and to their rows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from pipeline.core.geometry import fitted
from pipeline.core.records import Label, Prediction, Size
from pipeline.data.captures.decode import resize
from pipeline.inference import frames
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine
from pipeline.inference.items import item_key
from pipeline.inference.verdicts import hardest

COLUMNS = ["path", "label", "confidence", "decision", "familiar", "group", "error", "risk", "item"]
NO_ANSWER = {"decision": "review"}
HEAT_SIDE = 14


def decode(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    outputs = engine(frames.squared(frame, card.processing.roi))
    logits = outputs["logits"].astype(float) / card.temperature
    shares = np.exp(logits - logits.max())
    probabilities = dict(zip(card.classes, (shares / shares.sum()).tolist(), strict=True))
    best = int(shares.argmax())
    has_heat = "heat" in outputs and not card.processing.roi
    return Prediction(
        Label(size, choice=card.classes[best]),
        doubt=1 - probabilities[card.classes[best]],
        embedding=outputs["embedding"],
        texture=outputs.get("texture"),
        probabilities=probabilities,
        heat=_heat(outputs["heat"], best, frame.shape, size) if has_heat else None,
        decision=card.thresholds.decide(card.risk(probabilities)) if card.line.reject else "review",
    )


def describe(prediction: Prediction, card: Card, mm_per_px: float | None) -> dict[str, Any]:
    choice, shares = str(prediction.label.choice), prediction.probabilities
    risk = round(card.risk(shares), 6) if card.line.reject else None
    return {"label": choice, "confidence": round(shares[choice], 4), "risk": risk, "decision": prediction.decision}


def caveat(card: Card) -> str:
    if not card.line.reject:
        return f"Every decision is review, as studies.{card.study}.line.reject names no class to reject."
    return card.thresholds.shortfall(card.line.miss_rate)


def image_rows(rows: list[dict[str, Any]], card: Card) -> Iterator[dict[str, Any]]:
    keys, views = [item_key(row["path"], row["group"], row["item"], card.line) for row in rows], defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        views[key].append(row.get("decision", "review"))
    return (row | {"decision": hardest(views[key])} for key, row in zip(keys, rows, strict=True))


def _heat(maps: np.ndarray, best: int, shape: tuple[int, ...], size: Size) -> np.ndarray:
    top, bottom, left, _ = frames.square_margins(shape)
    heat = cv2.resize(maps[best] - maps.mean(axis=0), (top + shape[0] + bottom,) * 2)
    heat = resize(heat[top : top + shape[0], left : left + shape[1]], fitted(size, HEAT_SIDE))
    heat = np.maximum(heat - np.median(heat), 0)
    return np.asarray(255 * heat / max(heat.max(), 1e-9), np.uint8)
