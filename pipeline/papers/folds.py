"""Cross-validation: every labelled group is `test` once."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.data.dataset import Dataset
from pipeline.data.splits import SPLITS
from pipeline.support.errors import UserError
from pipeline.support.files import digest


def folds_of(dataset: Dataset, count: int, sides: Sequence[str] = SPLITS) -> list[Dataset]:
    """Groups are dealt out in turn, sorted by their classes, so that each fold gets its share of every class."""
    groups, seed = dataset.split.groups, dataset.study.split.seed
    classes: dict[str, set[str]] = {}
    for capture, label in dataset.labelled(*sides):
        classes.setdefault(groups[capture.path], set()).add(label.main_class)
    if len(classes) < max(count, 4):
        raise UserError(f"{dataset.study.name} has {len(classes)} labelled groups, too few for {count} folds.")
    ordered = sorted(classes, key=lambda group: (sorted(classes[group]), digest(f"{seed}/{group}")))
    folds = []
    for fold in range(count):
        rest = [group for place, group in enumerate(ordered) if place % count != fold]
        size = max(1, round(dataset.study.split.val * len(rest)))
        val = [rest[(2 * place + 1) * len(rest) // (2 * size)] for place in range(size)]
        side_of = dict.fromkeys(ordered, "test") | dict.fromkeys(rest, "train") | dict.fromkeys(val, "val")
        dealt = {path: side_of[groups[path]] for path in dataset.split.sides if groups[path] in side_of}
        folds.append(replace(dataset, split=replace(dataset.split, sides=dealt)))
    return folds
