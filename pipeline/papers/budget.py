"""Turns seconds into steps, so that every network trains for as long as the others, and says what a run will cost."""

import time
from dataclasses import asdict, dataclass

import numpy as np
import torch

from pipeline.core import storage
from pipeline.papers.trials import FRAMES_TO_PACKAGE, Trial
from pipeline.support.files import digest
from pipeline.training.hardware import choose_device, loss_scaler
from pipeline.training.loop import take_step
from pipeline.training.run import fresh_network, is_classical, recipe_for

PROBE_SECONDS = 1.5
STEPS_SHARE = 0.85  # of the budget; the rest goes on checks and the export
CLASSICAL_SECONDS_A_FRAME = 0.3
SECONDS_TO_LOAD = 5


@dataclass(frozen=True)
class Pace:
    step_seconds: float = 0
    frame_seconds: float = CLASSICAL_SECONDS_A_FRAME
    own_steps: int = 0  # those that the recipe decides, if it is left to

    def steps_in(self, seconds: float) -> int:
        return max(1, round(STEPS_SHARE * seconds / self.step_seconds)) if self.step_seconds else 1

    def seconds_for(self, trial: Trial) -> float:
        frames = len(trial.dataset.labelled("val", "test")) + 6 * FRAMES_TO_PACKAGE
        stated = trial.params.steps if trial.params.recipe == "default" else None
        training = (stated or self.own_steps) * self.step_seconds / STEPS_SHARE
        return SECONDS_TO_LOAD + training + frames * self.frame_seconds


def pace_of(trial: Trial) -> Pace:
    """Measured once, so that a run that resumes has the same steps."""
    key = digest(trial.data_key + trial.params.model_dump_json(exclude={"steps", "seed", "grabcut", "roi"}))
    file = trial.folder / f"{key}-pace.json"
    if not file.is_file():
        storage.TRIAL.write(file, asdict(_measure(trial)))
    return Pace(**storage.TRIAL.read(file))


def _measure(trial: Trial) -> Pace:
    data, device = trial.training_set(), choose_device(trial.params.device)
    if is_classical(trial.params, data):
        return Pace()
    recipe = recipe_for(data, trial.params.model_copy(update={"steps": None}))
    network = fresh_network(recipe, device)
    optimiser, scaler = recipe.optimiser(network), loss_scaler(device)
    seconds: list[float] = []
    while len(seconds) < 2 or sum(seconds[1:]) < PROBE_SECONDS:  # the first step also loads its photos
        started = time.perf_counter()
        images, targets = (torch.tensor(own, device=device) for own in recipe.batch(np.random.default_rng(0)))
        float(take_step(network, recipe, optimiser, scaler, images, targets))  # reading it waits for a GPU
        seconds.append(time.perf_counter() - started)
    step = float(np.median(seconds[1:]))
    frame = step / 3 * data.size**2 / images[..., 0].numel()  # going forward is a third of a step
    return Pace(step, frame, recipe.steps)
