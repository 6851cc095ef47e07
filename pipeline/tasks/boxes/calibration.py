"""A box's confidence, and the least that is reported, are fitted on `val`."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from pipeline.calibration.object_thresholds import with_thresholds
from pipeline.calibration.seen_frames import SeenFrames
from pipeline.core.records import Prediction
from pipeline.inference.card import BoxScores, Card
from pipeline.inference.engine import Engine
from pipeline.tasks.boxes.ranking import ranked_boxes

# Logits that are taken to be wrong and right, as they usually are. They steady a `val` that has few boxes.
USUALLY_WRONG, USUALLY_RIGHT = (-2.5, -1.8, -1.3, -0.9, -0.4), (-1.2, -0.7, -0.3, 0.2, 0.9)
THRESHOLDS = (0.3, 0.5)
MOST_SCORE_MOVED = 0.02


def calibrate(card: Card, engine: Engine, seen: SeenFrames, on_val: Sequence[Prediction]) -> Card:
    ranked = [own for _, truth, found in seen.judge_val(card, engine) for own in ranked_boxes(truth, found).values()]
    scores = np.concatenate([[], *(own.scores for own in ranked)])
    right = np.concatenate([[], *(own.hits[0] for own in ranked)])
    card = card.changed(box_scores=fit_scores(scores, right, sum(own.true for own in ranked)))
    return with_thresholds(card, engine, seen)


def loses_nothing(card: Card, seen: SeenFrames, pairs: Sequence[tuple[Prediction, Prediction]]) -> bool:
    def scores(prediction: Prediction) -> list[float]:
        return [box.score or 0 for box in (*prediction.label.regions, *prediction.faint)]

    moved = [abs(a - b) for rough, exact in pairs for a, b in zip(scores(rough), scores(exact), strict=False)]
    return bool(np.quantile(moved or [0], 0.99) <= MOST_SCORE_MOVED)


def fit_scores(scores: np.ndarray, right: np.ndarray, true: int) -> BoxScores:
    """Where scores are chances, F1 is highest at a threshold of half that F1 (Lipton and others, 2014)."""
    from sklearn.linear_model import LogisticRegression

    logits = logit(scores.clip(1e-4, 1 - 1e-4))
    known = np.concatenate([right, np.zeros(len(USUALLY_WRONG)), np.ones(len(USUALLY_RIGHT))])
    fitted = LogisticRegression(alpha=0.1).fit(np.concatenate([logits, USUALLY_WRONG, USUALLY_RIGHT])[:, None], known)
    slope, shift = max(1.0, float(fitted.coef_[0, 0])), float(fitted.intercept_[0])
    hits = np.cumsum(np.sort(expit(slope * logits + shift))[::-1])
    best = (2 * hits / (true + np.arange(1, len(hits) + 1))).max(initial=0)
    return BoxScores(
        slope=round(slope, 3), shift=round(shift, 3), least=round(float(np.clip(best / 2, *THRESHOLDS)), 3)
    )
