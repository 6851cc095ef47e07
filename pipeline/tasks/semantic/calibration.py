"""Masks ship as the network gives them."""

from collections.abc import Sequence

import numpy as np

from pipeline.calibration.seen_frames import SeenFrames
from pipeline.core.records import IGNORED, Prediction
from pipeline.data.labels.objects import paint_classes
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine

MOST_DICE_LOST = 0.001


def calibrate(card: Card, engine: Engine, seen: SeenFrames, on_val: Sequence[Prediction]) -> Card:
    return card


def loses_nothing(card: Card, seen: SeenFrames, pairs: Sequence[tuple[Prediction, Prediction]]) -> bool:
    """From the answers on `val` in bf16, each with that in fp32."""
    sums = np.zeros((2, 2))
    for example, pair in zip(seen.val, pairs, strict=False):
        truth = seen.data.ids(example, "masks")
        for index, prediction in enumerate(pair):
            true, found = truth[truth != IGNORED], paint_classes(prediction.label, card)[truth != IGNORED]
            sums[index] += 2 * np.count_nonzero((found == true) & (true > 0)), np.count_nonzero([found, true])
    rough, exact = sums[:, 0] / np.maximum(sums[:, 1], 1)
    return bool(rough >= exact - MOST_DICE_LOST)
