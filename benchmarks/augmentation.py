"""What offline copies gain at equal steps, and what making them before the split adds to a score."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from benchmarks.common import arguments, row, study_of
from pipeline.core.study import AugmentParams, TrainParams
from pipeline.data.dataset import with_study
from pipeline.data.training_set import TrainingSet
from pipeline.evaluation.difference import difference
from pipeline.papers.entries import Entry
from pipeline.papers.trials import Trial

STEPS, SEEDS = 500, (0, 1)


class Leaking(Trial):
    """As if all photos had been turned and the copies then dealt out: turned copies of the test photos train too.

    The test photos and the number of training images are those of the honest run.
    """

    @cached_property
    def data_key(self) -> str:
        return f"{super().data_key}-leaking"

    def training_set(self) -> TrainingSet:
        honest = Trial(self.dataset, self.params, self.folder).training_set()
        sides = {path: side.replace("test", "train") for path, side in self.dataset.split.sides.items()}
        joined = replace(self.dataset, split=replace(self.dataset.split, sides=sides))
        everything = Trial(joined, self.params, self.folder).training_set()
        tested = {capture.id for capture, _ in self.dataset.labelled("test")}
        pool = [own for own in everything.side("train") if own.capture not in tested or own.turn != "e"]
        drawn = np.random.default_rng(self.params.seed).choice(len(pool), len(honest.side("train")), replace=False)
        return replace(everything, examples=[pool[index] for index in drawn] + everything.side("val"))


if __name__ == "__main__":
    given = arguments(__doc__, ["tea"])
    row("set", "copies", "test score", "by seed", "beside", "difference", "95% interval")
    for name in given.sets:
        dataset, entries = study_of(name, given), {}
        runs = [*((copies, Trial, copies, "none") for copies in ("none", "x3", "x4", "x8"))]
        for title, kind, copies, beside in [*runs, ("x4, before the split", Leaking, "x4", "x4")]:
            own = with_study(dataset, augment=AugmentParams(copies=copies))
            trials = [kind(own, TrainParams(steps=STEPS, seed=seed), given.work / f"{name}-copies") for seed in SEEDS]
            entry = entries[title] = Entry(title, [(trial, trial.outcome()) for trial in trials])
            paired = difference(entries[beside].test, entry.test, entry.groups, entry.scoring)
            by_seed = ", ".join(f"{value:.3f}" for value in entry.headline_by_run())
            interval = f"{paired.low:+.3f} to {paired.high:+.3f}"
            row(name, title, paired.after, by_seed, beside, paired.after - paired.before, interval)
