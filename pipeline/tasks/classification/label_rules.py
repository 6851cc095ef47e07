"""How photos' classes are recognised and checked."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.records import Label
from pipeline.core.study import Schema


def suggested_by(labels: Sequence[Label]) -> bool:
    return any(label.choice for label in labels)


def lack(labels: Sequence[Label]) -> str:
    return "" if len({label.choice for label in labels}) > 1 else "only one class in train: get labels of another"


def faults(label: Label, schema: Schema) -> list[str]:
    return []


def layers(label: Label, schema: Schema) -> dict[str, np.ndarray]:
    return {"masks": label.regions[0].in_frame(label.size).view(np.uint8)} if label.regions else {}


def working_size(labels: Sequence[Label], schema: Schema) -> int:
    return 224
