"""From a segmenter's output to regions, and to their rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.core.records import Label, Prediction, Size
from pipeline.inference import shapes
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine, read_logits
from pipeline.inference.measures import measure

COLUMNS = ["path", "objects", "familiar", "mm_per_px", "error", "doubtful"]
NO_ANSWER = {"objects": ()}


def decode(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    """`frame` is at the working size, and the regions come at `size`."""
    logits, embedding = read_logits(card, engine, frame)
    return Prediction(Label(size, tuple(shapes.class_regions(logits, card, size))), logits.doubt(), embedding)


def describe(prediction: Prediction, card: Card, mm_per_px: float | None) -> dict[str, Any]:
    return {"mm_per_px": mm_per_px, "objects": measure(prediction, card, mm_per_px)}


def caveat(card: Card) -> str:
    """What whoever acts on the model's answers must know, if anything."""
    return ""


def image_rows(rows: list[dict[str, Any]], card: Card) -> Iterator[dict[str, Any]]:
    for row in rows:
        doubtful = sum(bool(item["doubt"]) for item in row.get("objects", ()))
        yield row | {"objects": len(row["objects"]) - doubtful, "doubtful": doubtful} if "objects" in row else row
