"""Pass, review or reject, and what can be promised about defects that pass.

A fruit's risk is the chance that it is of a class to reject. With several views it is the highest of theirs, so a
fruit passes only if every view does.
"""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from pipeline.study import Strict

DECISIONS = ("pass", "review", "reject")  # from mildest to hardest
CONFIDENCE = 0.95
MOST_GOOD_REJECTED = 0.05
MOST_UNPROVEN_RISK = 0.2


class Thresholds(Strict):
    pass_below: float = 1.0
    reject_from: float = 1.0

    def decide(self, risk: float) -> str:
        return "pass" if risk < self.pass_below else "reject" if risk >= self.reject_from else "review"


def hardest(decisions: Iterable[str]) -> str:
    return max(decisions, key=DECISIONS.index)


def upper_bound(passed: int, defects: int) -> float:
    """The exact one-sided bound on the rate at which defects pass."""
    from scipy.special import betaincinv

    return float(betaincinv(passed + 1, defects - passed, CONFIDENCE)) if passed < defects else 1.0


def defects_needed(miss_rate: float, passed: int = 0) -> int:
    """How many defects it takes to show the rate, if no more of them pass."""
    return next(
        defects for defects in count(max(1, int(passed / miss_rate))) if upper_bound(passed, defects) <= miss_rate
    )


def choose_thresholds(defects: Sequence[float], good: Sequence[float], miss_rate: float) -> Thresholds:
    """From the risks of the defective and the good fruit in `val`."""
    ordered = sorted(defects)
    bearable = [passed for passed in range(len(ordered)) if upper_bound(passed, len(ordered)) <= miss_rate]
    if bearable:
        pass_below = min(ordered[bearable[-1]], 0.5)
    else:  # too few to show the rate, so keep well clear of every defect seen
        pass_below = min(ordered[0] / 2, MOST_UNPROVEN_RISK) if ordered else miss_rate
    doubted_good = float(np.quantile(good, 1 - MOST_GOOD_REJECTED)) if len(good) else 0
    return Thresholds(pass_below=pass_below, reject_from=max(0.5, doubted_good))
