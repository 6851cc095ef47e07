"""Fits a classical method: the settings with the best Dice on `train`."""

from itertools import product
from typing import Any

import numpy as np

from pipeline.core.records import IGNORED
from pipeline.data.training_set import TrainingSet
from pipeline.inference.classical import METHODS, cluster_centres, to_lab
from pipeline.support.parallel import parallel_map

MOST_PIXELS = 3_000_000
LEAST_FRAMES, MOST_FRAMES = 4, 16
COLOURS = 4


def tune(name: str, data: TrainingSet) -> dict[str, Any]:
    examples = [example for example in data.one_turn_each() if example.area]
    examples = examples[: min(MOST_FRAMES, max(LEAST_FRAMES, MOST_PIXELS // data.size**2))]
    frames = [(data.image(example), data.ids(example, "masks")) for example in examples]
    marked = [(image, ids, (ids > 0) & (ids != IGNORED)) for image, ids in frames]
    colours = cluster_centres(np.concatenate([to_lab(image)[true] for image, _, true in marked]), COLOURS).tolist()
    method = METHODS[name]

    def dice(chosen: dict[str, float]) -> float:
        pairs = [(method.find(image, colours, **chosen) & (ids != IGNORED), true) for image, ids, true in marked]
        return float(sum(2 * (a & b).sum() for a, b in pairs) / sum(a.sum() + b.sum() for a, b in pairs))

    choices = [dict(zip(method.choices, values, strict=True)) for values in product(*method.choices.values())]
    best = choices[int(np.argmax(list(parallel_map(dice, choices, f"Tuning {name}"))))]
    commonest = np.bincount(np.concatenate([ids[true] for _, ids, true in marked])).argmax()
    whole = data.schema.classes[commonest - 1]
    return {"chosen": best, "colours": colours, "class": data.schema.class_id(data.schema.parts.get(whole, whole))}
