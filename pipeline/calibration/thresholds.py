"""Where pass ends and reject begins."""

from collections.abc import Sequence

import numpy as np

from pipeline.inference.verdicts import CONFIDENCE, Thresholds, independent, upper_bound

MOST_GOOD_REJECTED = 0.05
MOST_UNPROVEN_RISK = 0.2


def choose_thresholds(defects: Sequence[tuple[float, str]], good: Sequence[float], miss_rate: float) -> Thresholds:
    """From the risks of the items in `val`: the defective ones, each with its group, and the good ones."""
    risks, worth = sorted(risk for risk, _ in defects), independent(group for _, group in defects)
    bearable = [risk for passed, risk in enumerate(risks) if upper_bound(passed / len(risks), worth) <= miss_rate]
    pass_below = min(bearable[-1], 0.5) if bearable else _clear_of(risks, worth, miss_rate)
    doubted_good = float(np.quantile(good, 1 - MOST_GOOD_REJECTED)) if len(good) else 0
    return Thresholds(pass_below=pass_below, reject_from=max(0.5, doubted_good), defects=round(worth, 2))


def _clear_of(risks: Sequence[float], worth: float, miss_rate: float) -> float:
    """Too few defects to count on, so their spread says how far below them an unseen one may lie."""
    from scipy.special import expit, logit, nctdtrit, ndtri

    if worth < 2:
        return 0.0
    odds = logit(np.clip(risks, 1e-9, 1 - 1e-9))
    spread = odds.std() * np.sqrt(worth / (worth - 1))
    reach = nctdtrit(worth - 1, ndtri(1 - miss_rate) * np.sqrt(worth), CONFIDENCE) / np.sqrt(worth)  # a tolerance limit
    return float(min(expit(odds.mean() - reach * spread), risks[0] / 2, MOST_UNPROVEN_RISK))
