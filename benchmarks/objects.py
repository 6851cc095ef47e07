"""Separate objects: our default beside the stock U-Net and watershed, paired on `test` over three seeds."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, row, study_of
from benchmarks.peers import unet
from pipeline.core.geometry import regions_by_id
from pipeline.core.records import Label, Prediction, Region
from pipeline.core.study import Study, TrainParams
from pipeline.data.captures.decode import read_image
from pipeline.data.dataset import Dataset
from pipeline.data.labels.objects import objects_of
from pipeline.evaluation.scores import TAILS, Resamples
from pipeline.papers.entries import Entry
from pipeline.papers.trials import Outcome, Trial

SEEDS = (0, 1, 2)
METRICS = ("object_f1_any_class", "touching_found", "area_error_median", "part_area_error_median")
# Our steps; and the stock recipe's long side, steps and batch.
SETS = {
    "beans": (1200, (640, 400, 8)),
    "nuts": (600, (320, 200, 4)),
    "rings": (600, (1216, 200, 4)),
    "areca-sample": (1200, (448, 200, 4)),
}
DISTANCES = (0.15, 0.25, 0.35, 0.5)  # between the watershed's peaks, as shares of the usual object's side


def ours(name: str, dataset: Dataset, seed: int, work: Path) -> Trial:
    return Trial(dataset, TrainParams(steps=SETS[name][0], seed=seed), work / f"{name}-ours")


def stock_network(name: str, dataset: Dataset, seed: int, work: Path) -> unet.Forward:
    return unet.in_torch(unet.trained(dataset, *SETS[name][1], seed, work / f"{name}-stock-{seed}.pt"))


def usual_side(dataset: Dataset) -> float:
    items = [item for _, label in dataset.labelled("train") for item in objects_of(label, dataset.study)]
    return float(np.sqrt(np.median([item.whole.area for item in items])))


def stock(name: str, dataset: Dataset, seed: int, work: Path) -> tuple[Trial, Outcome]:
    """With the watershed's distance that is best on `val`."""
    trial, forward, side = (
        ours(name, dataset, seed, work),
        stock_network(name, dataset, seed, work),
        usual_side(dataset),
    )
    masks = {
        capture.id: unet.class_mask(forward, read_image(dataset.file(capture))[0], SETS[name][1][0])
        for capture, _ in dataset.labelled("val", "test")
    }

    def outcome(split: str, share: float) -> Outcome:
        label = partial(_label, dataset.study, max(1, round(share * side)), side**2 / 50)
        found = {c.id: Prediction(label(masks[c.id]), 0, np.zeros(1)) for c, _ in dataset.labelled(split)}
        return Outcome(found, [], 0, 0, 0)

    def on_val(share: float) -> float:
        entry = Entry("", [(trial, outcome("val", share))])
        return Resamples(entry.judged("val")[0], entry.groups).headline(entry.scoring)[0]

    return trial, outcome("test", max(DISTANCES, key=on_val))


def _label(study: Study, distance: int, least_area: float, classes: np.ndarray) -> Label:
    regions = []
    for whole in regions_by_id(unet.object_ids(classes, distance)).values():
        if whole.area >= least_area:
            own = classes[whole.window] * whole.mask
            name = study.classes[np.bincount(own[own > 0]).argmax() - 1]
            regions.append(whole.named(study.parts.get(name, name)))
            regions += [Region.of(part, own == study.class_id(part), *whole.box[:2]) for part in study.parts]
    return Label(classes.shape[::-1], tuple(region for region in regions if region.area))


def resampled(entry: Entry) -> dict[str, np.ndarray]:
    resamples = Resamples(entry.test, entry.groups)
    figures = (*entry.scoring.figures(resamples.total()), *resamples.error_figures())
    return {figure.metric: figure.values for figure in figures if not figure.of_class}


if __name__ == "__main__":
    given = arguments(__doc__, list(SETS))
    row("set", "figure", "ours", "stock", "difference", "95% interval")
    for name in given.sets:
        dataset = study_of(name, given)
        trials = [ours(name, dataset, seed, given.work) for seed in SEEDS]
        own = resampled(Entry("ours", [(trial, trial.outcome()) for trial in trials]))
        peer = resampled(Entry("stock", [stock(name, dataset, seed, given.work) for seed in SEEDS]))
        for metric in (metric for metric in METRICS if metric in own and np.isfinite(own[metric][0])):
            gap = own[metric] - peer[metric]
            low, high = np.nanquantile(gap, TAILS)
            row(
                name,
                metric,
                *(f"{values[0]:.4f}" for values in (own[metric], peer[metric], gap)),
                f"{low:+.4f} to {high:+.4f}",
            )
