"""Ways to cut the captures, and the cuts on which the model is really weaker."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from pipeline.evaluation.judgement import Judgement
from pipeline.evaluation.scores import Resamples
from pipeline.evaluation.tasks import Scoring
from pipeline.labels.objects import objects_of
from pipeline.records import Capture, Label
from pipeline.study import Schema

type Slices = dict[str, dict[str, str]]  # path: column: value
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


def slice_captures(captures: Sequence[Capture], labels: Mapping[str, Label], schema: Schema) -> Slices:
    """The batch, the user's columns, and thirds of what we measure."""
    stated: dict[str, dict[str, str]] = defaultdict(dict)
    measured: dict[str, dict[str, float]] = defaultdict(dict)
    for capture in captures:
        for column, value in {"batch": capture.batch, **capture.slices}.items():
            if value:
                stated[column][capture.path] = value
        for column, number in _measures(capture, labels.get(capture.path), schema).items():
            measured[column][capture.path] = number
    columns = {column: _thirds(numbers, THIRDS[column]) for column, numbers in measured.items()}
    for column, values in stated.items():
        columns[column] = values if column == "batch" or len(set(values.values())) <= MOST_VALUES else _numeric(values)
    return {c.path: {column: own[c.path] for column, own in columns.items() if c.path in own} for c in captures}


def by_slice(judgements: Sequence[Judgement], slices: Slices) -> dict[tuple[str, str], list[Judgement]]:
    members = defaultdict(list)
    for judgement in judgements:
        for pair in slices[judgement.capture.path].items():
            members[pair].append(judgement)
    return dict(sorted(members.items()))


def weakest(
    judgements: Sequence[Judgement], slices: Slices, groups: Mapping[str, str], scoring: Scoring
) -> list[WeakSlice]:
    """Slices that score below the rest by more than chance would give, allowing for how many were tried."""
    tried = []
    for (column, value), inside in by_slice(judgements, slices).items():
        outside = [j for j in judgements if slices[j.capture.path].get(column) != value]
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


def _thirds(numbers: Mapping[str, float], names: Sequence[str]) -> dict[str, str]:
    low, high = np.quantile(list(numbers.values()), [1 / 3, 2 / 3])
    return {path: names[0 if number < low else 2 if number > high else 1] for path, number in numbers.items()}


def _numeric(values: Mapping[str, str]) -> dict[str, str]:
    try:
        return _thirds(
            {path: float(text.replace(",", ".")) for path, text in values.items()}, ("low", "middling", "high")
        )
    except ValueError:
        return {}
