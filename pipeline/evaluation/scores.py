"""Figures with their sample sizes and 95% intervals. Groups are resampled whole: their photos are not independent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from pipeline.evaluation.judgement import Judgement, Key
from pipeline.evaluation.tasks import Figure, Scoring, Total, ratio

RESAMPLES = 1000
TAILS = (0.025, 0.975)


@dataclass(frozen=True)
class Score:
    metric: str
    of_class: str  # empty for all classes together
    value: float
    low: float | None  # None with a single group, which shows no spread
    high: float | None
    captures: int
    groups: int


class Resamples:
    """Row 0 is the sample itself. The same groups in the same order give the same draws, which pairs two models."""

    def __init__(self, judgements: Sequence[Judgement], groups: Mapping[str, str], seed: int = 0) -> None:
        self.judgements = judgements
        names, self._group = np.unique([groups[j.capture.path] for j in judgements], return_inverse=True)
        self.groups = len(names)
        draws = np.random.default_rng(seed).multinomial(self.groups, np.full(self.groups, 1 / self.groups), RESAMPLES)
        self._weights = np.vstack([np.ones(self.groups), draws])

    def total(self, weights: np.ndarray | None = None) -> Total:
        """`weights`, (draws, groups), says how often each group counts, if not as in the resamples."""
        weights = self._weights if weights is None else weights
        by_group: dict[Key, np.ndarray] = defaultdict(lambda: np.zeros(self.groups))
        for group, judgement in zip(self._group, self.judgements, strict=True):
            for key, count in judgement.counts.items():
                by_group[key][group] += count
        sums = {key: weights @ counts for key, counts in by_group.items()}
        return lambda *key: sums.get(key, np.zeros(len(weights)))

    def headline(self, scoring: Scoring) -> np.ndarray:
        return scoring.headline_of(self.total())

    def error_figures(self) -> Iterator[Figure]:
        for name in sorted({name for judgement in self.judgements for name in judgement.errors}):
            own = [judgement.errors.get(name, []) for judgement in self.judgements]
            errors, group = np.concatenate(own), np.repeat(self._group, list(map(len, own)))
            sums, counts = (np.bincount(group, weights, self.groups) for weights in (errors, None))
            yield Figure(f"{name}_bias", "", ratio(self._weights @ sums, self._weights @ counts))
            order = np.argsort(np.abs(errors))
            sizes, group = np.abs(errors)[order], group[order]
            quantiles = np.array([_quantiles(sizes, weights[group]) for weights in self._weights])
            yield Figure(f"{name}_error_median", "", quantiles[:, 0])
            yield Figure(f"{name}_error_p95", "", quantiles[:, 1])


def score(judgements: Sequence[Judgement], groups: Mapping[str, str], scoring: Scoring) -> list[Score]:
    if not judgements:
        return []
    resamples = Resamples(judgements, groups)
    return [
        Score(f.metric, f.of_class, float(f.values[0]), *_interval(f, resamples), len(judgements), resamples.groups)
        for f in (*scoring.figures(resamples.total()), *resamples.error_figures())
        if np.isfinite(f.values[0])
    ]


def exact_interval(hits: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's."""
    low = betaincinv(hits, trials - hits + 1, TAILS[0]) if hits > 0 else 0.0
    high = betaincinv(hits + 1, trials - hits, TAILS[1]) if hits < trials else 1.0
    return float(low), float(high)


def _interval(figure: Figure, resamples: Resamples) -> tuple[float | None, float | None]:
    bounds = [float(bound) for bound in np.nanquantile(figure.values, TAILS)] if resamples.groups > 1 else []
    if figure.trials is not None:
        # Resampling 100 right answers gives 100 every time, so a rate is never surer than its exact interval.
        # Three views of one fruit count as one.
        trials = figure.trials[0] * resamples.groups / len(resamples.judgements)
        bounds += exact_interval(figure.values[0] * trials, trials)
    return (min(bounds), max(bounds)) if bounds else (None, None)


def _quantiles(ordered: np.ndarray, weights: np.ndarray) -> np.ndarray:
    running = np.cumsum(weights)
    return ordered[np.searchsorted(running, running[-1] * np.array([0.5, 0.95]))] if running[-1] else np.full(2, np.nan)
