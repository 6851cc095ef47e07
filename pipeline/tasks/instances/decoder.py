"""From a segmenter's output to separate objects."""

import numpy as np

from pipeline.core.records import Label, Prediction, Size
from pipeline.inference import shapes
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine, read_logits
from pipeline.tasks.semantic import decoder as masks

COLUMNS, NO_ANSWER = masks.COLUMNS, masks.NO_ANSWER
describe, caveat, image_rows = masks.describe, masks.caveat, masks.image_rows


def decode(card: Card, engine: Engine, frame: np.ndarray, size: Size) -> Prediction:
    logits, embedding = read_logits(card, engine, frame)
    regions = shapes.object_regions(logits, card, card.outlines, size)
    return Prediction(Label(size, tuple(regions)), logits.doubt(), embedding)
