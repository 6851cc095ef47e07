"""The bias of cavity area on rendered nuts, at many sizes and shapes of frame."""

import argparse
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks import objects
from benchmarks.common import arguments, row, study_of
from pipeline.core.records import Capture, Label, Region, Size
from pipeline.core.study import parse_size
from pipeline.data.captures.decode import encode, read_image
from pipeline.evaluation.figures import scoring_for
from pipeline.inference.predictor import Predictor
from pipeline.inference.sizes import runs_off
from pipeline.inference.verdicts import TAILS
from pipeline.samples import areca
from pipeline.support.parallel import parallel_map

TRAYS = {(480, 360): 40, (640, 480): 40, (1280, 960): 30, (1000, 1000): 30, (1920, 1080): 20, (720, 1280): 30}
TRAYS |= {(2048, 768): 20, (4032, 3024): 8}


def cavity_areas(predictor: Predictor, size: Size, index: int) -> np.ndarray:
    """(N, 2) true and found, of the nuts that lie wholly in the frame: the others get no dose."""
    scene = areca.render(index, np.random.default_rng([2, index, *size]), size)
    truth = Label(size, tuple(Region.of(name, mask) for name, mask in scene.regions))
    found = predictor.predict(*read_image(encode(scene.image, ".jpg", quality=92), predictor.card.size), channels="rgb")
    pairs = scoring_for(predictor.card).score_image(Capture("", "", size), truth, found).pairs
    return np.array([(a.part_area, b.part_area) for a, b, _ in pairs if a.parts and not runs_off(a.whole, size)])


def report(predictor: Predictor, size: Size) -> None:
    count = TRAYS[size]
    trays = list(parallel_map(partial(cavity_areas, predictor, size), range(count), "Measuring"))
    totals = np.array([tray.sum(axis=0) for tray in trays])
    drawn = totals[np.random.default_rng(0).integers(count, size=(1000, count))].sum(axis=1)
    low, high = np.quantile(drawn[:, 1] / drawn[:, 0] - 1, TAILS)
    true, found = np.concatenate(trays).T
    bias, errors = found.sum() / true.sum() - 1, found / true - 1
    figures = (f"{bias:+.2%}", f"{low:+.2%} to {high:+.2%}", f"{errors.mean():+.2%}", f"{np.median(errors):+.2%}")
    row(*("{}x{}".format(*own) for own in (predictor.card.frame, size)), len(true), *figures)


def model_at(size: Size, given: argparse.Namespace) -> Predictor:
    name, work = "areca-sample", given.work / "{}x{}".format(*size)
    work.mkdir(exist_ok=True)
    with patch.object(areca, "render", partial(areca.render, size=size)):
        dataset = study_of(name, argparse.Namespace(work=work, data=given.data))
    trial = objects.ours(name, dataset, 0, work)
    trial.outcome()
    return Predictor(trial.model, many=True)


if __name__ == "__main__":
    given = arguments(__doc__, ["640x480", "480x360"])
    row("trained on", "frame", "cavities", "bias of their total area", "95% interval", "mean error", "median error")
    for trained_on in map(parse_size, given.sets):
        predictor = model_at(trained_on, given)
        for size in TRAYS if trained_on == (640, 480) else [trained_on]:
            report(predictor, size)
