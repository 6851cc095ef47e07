"""Ways to cut the captures, and the cuts on which the model is really weaker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from pipeline.core.records import Capture, Label
from pipeline.core.study import Schema
from pipeline.data.labels.objects import objects_of
from pipeline.evaluation.figures import Scoring
from pipeline.evaluation.image_result import ImageResult
from pipeline.evaluation.scores import Resamples

THIRDS = {
    "brightness": ("dark", "middling", "bright"),
    "sharpness": ("soft", "middling", "sharp"),
    "crowding": ("sparse", "middling", "crowded"),
    "object size": ("small", "middling", "large"),
}
MOST_VALUES = 24  # a column with more is a number, or a name for each photo
LEAST_GROUPS = 5
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class WeakSlice:
    column: str
    value: str
    score: float
    rest: float
    captures: int


def slice_captures(captures: Sequence[Capture], labels: Mapping[str, Label], schema: Schema) -> pd.DataFrame:
    """A row a path: thirds of what we measure, the batch, and the user's columns."""
    paths = [capture.path for capture in captures]
    measured = pd.DataFrame([_measures(c, labels.get(c.path), schema) for c in captures], paths)
    stated = pd.DataFrame([{"batch": c.batch or None, **c.slices} for c in captures], paths)
    for column in stated.columns[stated.nunique() > MOST_VALUES].drop("batch", errors="ignore"):
        numbers = pd.to_numeric(stated[column].str.replace(",", "."), errors="coerce")
        stated[column] = (
            _thirds(numbers, ("low", "middling", "high")) if numbers.count() == stated[column].count() else None
        )
    thirds = {column: _thirds(numbers, THIRDS[column]) for column, numbers in measured.items()}
    return pd.DataFrame(thirds | dict(stated.items()), paths).dropna(axis=1, how="all")


def by_slice(results: Sequence[ImageResult], slices: pd.DataFrame) -> dict[tuple[str, str], list[ImageResult]]:
    own = slices.loc[[result.capture.path for result in results]]
    return {
        (column, value): [results[row] for row in rows]
        for column in sorted(own)
        for value, rows in own.groupby(column).indices.items()
    }


def weakest(
    results: Sequence[ImageResult], slices: pd.DataFrame, groups: Mapping[str, str], scoring: Scoring
) -> list[WeakSlice]:
    """Slices that score below the rest by more than chance would give, allowing for how many were tried."""
    tried = []
    for (column, value), inside in by_slice(results, slices).items():
        paths = {result.capture.path for result in inside}
        outside = [result for result in results if result.capture.path not in paths]
        sizes = [len({groups[j.capture.path] for j in side}) for side in (inside, outside)]
        if min(sizes) >= LEAST_GROUPS:
            own, rest = (Resamples(side, groups, seed).headline(scoring) for seed, side in enumerate((inside, outside)))
            if np.isfinite(own[0] + rest[0]):
                spread = np.nanstd(own - rest) * np.sqrt(min(sizes) / (min(sizes) - 1)) + 1e-9
                chance = stdtr(min(sizes) - 1, (own[0] - rest[0]) / spread)
                tried.append((chance, WeakSlice(column, value, float(own[0]), float(rest[0]), len(inside))))
    weak = [found for chance, found in tried if chance < SIGNIFICANCE / len(tried)]
    return sorted(weak, key=lambda found: found.score - found.rest)


def _measures(capture: Capture, label: Label | None, schema: Schema) -> dict[str, float]:
    measures = {column: capture.measures[column] for column in ("brightness", "sharpness")}
    if label is not None and (areas := [item.whole.area for item in objects_of(label, schema)]):
        measures |= {"crowding": len(areas), "object size": float(np.median(areas)) / (label.size[0] * label.size[1])}
    return measures


def _thirds(numbers: pd.Series, names: Sequence[str]) -> pd.Series:
    low, high = numbers.quantile([1 / 3, 2 / 3])
    return ((numbers >= low).astype(int) + (numbers > high)).map(dict(enumerate(names))).where(numbers.notna())
