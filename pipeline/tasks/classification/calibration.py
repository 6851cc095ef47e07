"""A classifier's confidence and thresholds are fitted on `val`."""

from collections.abc import Sequence

import numpy as np

from pipeline.calibration.seen_frames import SeenFrames
from pipeline.calibration.thresholds import choose_thresholds
from pipeline.core.records import Prediction
from pipeline.data.dataset import Dataset
from pipeline.data.training_set import Example
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine
from pipeline.inference.items import items_of
from pipeline.inference.verdicts import Thresholds

TEMPERATURES = np.geomspace(0.25, 4, 41)
MOST_PROBABILITY_MOVED = 0.03


def calibrate(card: Card, engine: Engine, seen: SeenFrames, on_val: Sequence[Prediction]) -> Card:
    card = card.changed(temperature=temperature(card, seen.val, on_val))
    if not card.line.reject:
        return card
    return card.changed(thresholds=thresholds(card, seen.val, seen.predict(card, engine, seen.val), seen.dataset))


def loses_nothing(card: Card, seen: SeenFrames, pairs: Sequence[tuple[Prediction, Prediction]]) -> bool:
    moved = max(abs(a.probabilities[name] - b.probabilities[name]) for a, b in pairs for name in card.classes)
    return moved <= MOST_PROBABILITY_MOVED and all(a.label == b.label for a, b in pairs)


def temperature(card: Card, val: Sequence[Example], predictions: Sequence[Prediction]) -> float:
    """Makes confidence mean what it says. The targets allow that n right of n is not certainty."""
    shares = np.array([list(prediction.probabilities.values()) for prediction in predictions])
    truth = np.array([[name == example.choice for name in card.classes] for example in val])
    targets = (len(val) * truth + 1) / (len(val) + len(card.classes))
    logits = np.log(shares + 1e-12) / TEMPERATURES[:, None, None]
    losses = -(targets * (logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))).sum(axis=(1, 2))
    return round(float(TEMPERATURES[losses.argmin()]), 4)


def thresholds(card: Card, val: Sequence[Example], predictions: Sequence[Prediction], dataset: Dataset) -> Thresholds:
    risks = {e.capture: card.risk(own.probabilities) for e, own in zip(val, predictions, strict=True)}
    defective, groups = {e.capture for e in val if e.choice in card.line.reject}, dataset.split.groups
    defects, good = [], []
    for views in items_of((c for c, _ in dataset.labelled("val") if c.id in risks), groups, card.line):
        risk = max(risks[view.id] for view in views)
        if any(view.id in defective for view in views):
            defects.append((risk, groups[views[0].path]))
        else:
            good.append(risk)
    return choose_thresholds(defects, good, card.line.miss_rate)
