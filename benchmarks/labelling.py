"""Score against labels spent, with a set's published labels replayed as the annotator.

The first ten captures are those that `label push --limit 10` sends. After that, training captures are added in the
model's order or at random, and `val` stays as it is, so that the two differ in nothing else.
"""

import shutil
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import LIKE, arguments, row, workspace_with
from pipeline.calibration.packaging import package
from pipeline.core import geometry
from pipeline.core.records import Capture, Prediction
from pipeline.core.study import TrainParams
from pipeline.data.augmentation import write_training_set
from pipeline.data.dataset import Dataset
from pipeline.data.labels.collect import Labels
from pipeline.data.splits import SPLITS
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.predictions import predict_captures
from pipeline.evaluation.results import score_images
from pipeline.evaluation.scores import Resamples
from pipeline.label_studio.ordering import at_random, interleave, most_informative_first
from pipeline.training.run import train

STEPS = 150
SEEDS = (0, 1, 2)
BUDGETS = (14, 28)  # training labels
NO_CORRECTION_IOU = 0.8


def learn(
    dataset: Dataset, labelled: Collection[Capture], seed: int, folder: Path, only_test: bool = False
) -> dict[str, Prediction]:
    shutil.rmtree(folder, ignore_errors=True)
    known = replace(dataset, labels=Labels({c.path: dataset.labels.by_path[c.path] for c in labelled}, [], []))
    data = write_training_set(known, folder / "data", folder)
    train(data, TrainParams(steps=STEPS, seed=seed), folder / "trained", folder, lambda *_: None)
    package(known, folder / "trained", data, folder / "model")
    captures = [capture for capture, _ in dataset.labelled("test")] if only_test else dataset.catalog.captures
    return predict_captures(folder / "model", dataset.source, captures, folder)


def test_score(dataset: Dataset, predictions: dict[str, Prediction]) -> float:
    """Dice for both sets: object F1 on beans is too near 1 to tell two orders apart."""
    scoring = scoring_for(dataset.study)
    total = Resamples(score_images(scoring, dataset.labelled("test"), predictions), dataset.split.groups).total()
    return float(next(figure.values[0] for figure in scoring.figures(total) if figure.metric == "dice"))


def needing_no_correction(dataset: Dataset, labelled: list[Capture], predictions: dict[str, Prediction]) -> float:
    """The share of the remaining objects or, in a pixel task, of the remaining photos."""
    ious = []
    for capture, label in dataset.labelled(*SPLITS):
        if capture not in labelled:
            true, found = label.regions, predictions[capture.id].label.regions
            if not dataset.study.has_objects:
                true, found = [geometry.union("", true)], [geometry.union("", found)]
            ious += geometry.ious(true, found).max(axis=1, initial=0).tolist()
    return float(np.mean(np.array(ious) >= NO_CORRECTION_IOU))


def replay(dataset: Dataset, seed: int, folder: Path) -> dict[str, float]:
    queues = {side: at_random([capture for capture, _ in dataset.labelled(side)], seed) for side in SPLITS}
    first = interleave(queues, Counter())[:10]
    start = learn(dataset, first, seed, folder)
    figures = {
        "no correction after ten": needing_no_correction(dataset, first, start),
        "Dice after ten": test_score(dataset, start),
    }
    for order in ("random", "informative"):
        labelled, predictions = list(first), start
        for budget in BUDGETS:
            done, waiting = ([c for c in queues["train"] if (c in labelled) == state] for state in (True, False))
            if order == "informative":
                waiting = most_informative_first(waiting, predictions, done)
            labelled += waiting[: budget - len(done)]
            predictions = learn(dataset, labelled, seed, folder, only_test=order == "random" or budget == BUDGETS[-1])
            figures[f"Dice, {order}, {budget} in train"] = test_score(dataset, predictions)
    return figures


if __name__ == "__main__":
    given = arguments(__doc__, ["beans", "waxberry"])
    row("set", "figure", "mean", *(f"seed {seed}" for seed in SEEDS))
    for name in given.sets:
        workspace = workspace_with(given.work / name, given.data / name, LIKE[name])
        runs = []
        for seed in SEEDS:
            runs.append(replay(Dataset.current(workspace, workspace.study("s")), seed, given.work / f"{name}-run"))
            print(f"({name}, seed {seed}: {runs[-1]})", flush=True)
        for figure in runs[0]:
            row(name, figure, float(np.mean([run[figure] for run in runs])), *(run[figure] for run in runs))
