"""What a familiar frame is like."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from pipeline.calibration.seen_frames import SeenFrames
from pipeline.core.records import Prediction
from pipeline.inference.card import FAMILIAR, Card
from pipeline.inference.familiarity import Familiarity, features, light, warmth

USUAL_QUANTILE = 0.95
MARGIN = 1.5
LEAST_LIGHT_SHARE = 0.5  # of the dimmest and of the flattest training frame
BLANK_SHARES = np.array([0.25, 0.1])  # of the usual brightness and contrast
USUAL_LEAN = 0.95


def fit_familiarity(card: Card, seen: SeenFrames, predictions: Sequence[Prediction], out: Path) -> Card:
    """`predictions` are for `train` and then `val`. A black frame that slipped in must not make such frames usual."""
    measured = np.array([[*light(image), warmth(image)] for image in map(seen.data.image, [*seen.train, *seen.val])])
    lights = measured[:, :2]
    lit, is_val = (
        (lights >= BLANK_SHARES * np.median(lights, axis=0)).all(axis=1),
        np.arange(len(lights)) >= len(seen.train),
    )
    looks, warmths = np.array([features(prediction) for prediction in predictions]), measured[lit, 2]
    _by_distance(looks[lit & ~is_val], looks[lit & is_val]).save(out / FAMILIAR)
    usual = round(float(np.median(warmths)), 2)
    least_light = (LEAST_LIGHT_SHARE * lights[lit].min(axis=0)).round(2).tolist()
    return card.changed(least_light=least_light, warmth=usual if np.mean(warmths * usual > 0) >= USUAL_LEAN else 0)


def _by_distance(train: np.ndarray, val: np.ndarray) -> Familiarity:
    """From (N, D) features. How far a new frame usually lies shows in `val`, and in each frame's neighbour."""
    spread = train.std(axis=0)
    spread = spread + 0.5 * spread.mean() + 1e-6
    among_known = np.sort(cdist(train / spread, train / spread), axis=1)[:, 1:2].ravel()
    distances = among_known, cdist(val / spread, train / spread).min(axis=1)
    reach = spread * MARGIN * max([1e-6, *(np.quantile(own, USUAL_QUANTILE) for own in distances if len(own))])
    return Familiarity((train / reach).astype(np.float32), reach.astype(np.float32))
