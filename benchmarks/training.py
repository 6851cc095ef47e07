"""How soon we reach the score on `val` that a peer ends with, and what each scores on `test` in the end."""

import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from benchmarks.common import arguments, head, row, study_of
from benchmarks.peers import resnet, unet
from pipeline.core.study import TrainParams
from pipeline.data.dataset import Dataset
from pipeline.papers.entries import Entry
from pipeline.papers.trials import Trial
from pipeline.training.run import recipe_for

UNETS = {"waxberry": (256, 400), "beans": (640, 400), "tea": (640, 600)}  # the peer's long side and steps
RESNET_STEPS = 150
CHECKS = 10
NEAR = 0.002  # a score this close to the peer's last has reached it, for the peer as for us
SHARES_OF_DEFAULT = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # our runs, each with its own schedule


def curve(steps: Iterator[int], total: int, score: Callable[[], float]) -> list[tuple[float, float]]:
    """Seconds of training so far, and the score then. Scoring is not timed."""
    points, seconds, started = [], 0.0, time.perf_counter()
    for step in steps:
        if step % (total // CHECKS) == 0:
            seconds += time.perf_counter() - started
            points.append((seconds, score()))
            started = time.perf_counter()
    return points


def peer_of(name: str, dataset: Dataset) -> tuple[dict[str, float], dict[str, float]]:
    """Seconds to its plateau by variant, and its last scores by side."""
    torch.manual_seed(0)
    classes = len(dataset.study.classes)
    if name in UNETS:
        (size, steps), title, build = UNETS[name], "U-Net", partial(unet.network, classes + 1)
        train = partial(unet.train, data=unet.pairs(dataset, "train", size), seed=0, sparse=name == "tea")
        score = partial(unet.dice, net := build(), dataset, size=size)
    else:
        steps, title, build = RESNET_STEPS, "ResNet-50", partial(resnet.network, classes)
        train = partial(resnet.train, data=resnet.pairs(dataset, "train"))
        score = partial(resnet.accuracy, net := build(), dataset)
    points = curve(train(net, steps=steps, bf16=True), steps, partial(score, "val"))
    print(f"({name}, {title}: " + ", ".join(f"{value:.3f} at {seconds:.0f} s" for seconds, value in points) + ")")
    reached = next(seconds for seconds, value in points if value >= points[-1][1] - NEAR)
    # Plain fp32 is only timed, after a warm-up: step for step, it learns the same.
    plain = curve(train(build(), steps=CHECKS, bf16=False), CHECKS, float)
    slower = (plain[-1][0] - plain[1][0]) / (CHECKS - 2) / (points[-1][0] / steps)
    return {f"{title}, fp32": reached * slower, f"{title}, bf16": reached}, {
        "val": points[-1][1],
        "test": score("test"),
    }


def ours(dataset: Dataset, share: float, folder: Path) -> tuple[float, dict[str, float]]:
    steps = recipe_for(Trial(dataset, TrainParams(), folder).training_set(), TrainParams()).steps
    trial = Trial(dataset, TrainParams(steps=max(1, round(share * steps))), folder)
    entry, metric = Entry("", [(trial, trial.outcome())]), "dice" if dataset.study.has_masks else "accuracy"
    scores = {side: next(s.value for s in own if s.metric == metric) for side, own in entry.scores.items()}
    print(f"(ours, {trial.params.steps} steps, {entry.runs[0][1].training_seconds:.1f} s: {scores})", flush=True)
    return entry.runs[0][1].training_seconds, scores


if __name__ == "__main__":
    given = arguments(__doc__, [*UNETS, "lemons", "jujube-sample"])
    head("set", "peer", "its last val", "its seconds", "ours", "times sooner", "its last test", "ours, by default")
    for name in given.sets:
        dataset, folder = study_of(name, given), given.work / f"{name}-sooner"
        shutil.rmtree(folder, ignore_errors=True)
        peer_seconds, goal = peer_of(name, dataset)
        runs = (ours(dataset, share, folder) for share in SHARES_OF_DEFAULT[2 * dataset.study.has_masks :])
        seconds = next((seconds for seconds, scores in runs if scores["val"] >= goal["val"] - NEAR), None)
        final = ours(dataset, 1, folder)[1]["test"]
        for peer, theirs in peer_seconds.items():
            sooner = (f"{seconds:.1f}", f"{theirs / seconds:.1f}") if seconds else ("not reached", "")
            row(f"`{name}`", peer, goal["val"], round(theirs), *sooner, goal["test"], final)
