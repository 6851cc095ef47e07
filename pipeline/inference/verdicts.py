"""Pass, review or reject, and what can be promised about defects that pass.

An item's risk is the chance that it is of a class to reject. With several views it is the highest of theirs, so an
item passes only if every view does.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import count

import numpy as np

from pipeline.core.study import Strict
from pipeline.support.names import counted

DECISIONS = ("pass", "review", "reject")  # from mildest to hardest
CONFIDENCE = 0.95
TAILS = (0.025, 0.975)


class Thresholds(Strict):
    pass_below: float = 1.0
    reject_from: float = 1.0
    defects: float | None = None  # how many independent ones they rest on, where that is known

    def decide(self, risk: float) -> str:
        return "pass" if risk < self.pass_below else "reject" if risk >= self.reject_from else "review"

    def shortfall(self, miss_rate: float) -> str:
        """A sentence, unless `val` showed that they meet the rate."""
        target = f"The target of at most {100 * miss_rate:g}% of defects passed"
        if self.defects is None:
            return f"{target} is unproven, unless the report says otherwise."
        if self.defects >= (needed := defects_needed(miss_rate)):
            return ""
        outcome = "So doubt goes to review" if self.pass_below else "So nothing passes"
        had = counted(int(self.defects), "independent defect")
        return f"{target} is unproven in val, which has {had} of the {needed} that it takes. {outcome}."


def hardest(decisions: Iterable[str]) -> str:
    return max(decisions, key=DECISIONS.index)


def independent(groups: Iterable[str]) -> float:
    """What items are worth as a sample, from the group of each. Those of one tray may well all fail together."""
    sizes = np.array(list(Counter(groups).values()))
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if len(sizes) else 0.0


def upper_bound(share_passed: float, defects: float) -> float:
    """The exact one-sided bound on the rate at which defects pass, from so many independent ones."""
    from scipy.special import betaincinv

    passed = share_passed * defects
    return float(betaincinv(passed + 1, defects - passed, CONFIDENCE)) if passed < defects else 1.0


def exact_interval(hits: float, trials: float) -> tuple[float, float]:
    from scipy.special import betaincinv

    low = betaincinv(hits, trials - hits + 1, TAILS[0]) if hits > 0 else 0.0
    high = betaincinv(hits + 1, trials - hits, TAILS[1]) if hits < trials else 1.0
    return float(low), float(high)


def defects_needed(miss_rate: float, passed: int = 0) -> int:
    """How many independent defects it takes to show the rate, if no more of them pass."""
    enough = count(max(1, int(passed / miss_rate)))
    return next(defects for defects in enough if upper_bound(passed / defects, defects) <= miss_rate)
