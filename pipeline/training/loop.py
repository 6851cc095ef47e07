"""The training loop: set in steps, seeded, and resumable."""

import io
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from joblib import cpu_count
from torch import Tensor, nn
from torch.amp import GradScaler
from torch.optim.swa_utils import update_bn
from torch.utils.data import DataLoader, Dataset

from pipeline.support.errors import UserError
from pipeline.support.files import write_whole
from pipeline.support.progress import log
from pipeline.training import processes
from pipeline.training.hardware import loss_scaler, mixed_precision
from pipeline.training.recipe import Recipe

type Report = Callable[[int, dict[str, float]], None]
MOST_CHECKS, LEAST_STEPS_A_CHECK = 8, 8
STEPS_TO_SETTLE, BATCHES_TO_SETTLE = 60, 3  # before that, batch norm's running statistics lag far behind the weights
SECONDS_BETWEEN_LINES = 10
SECONDS_BETWEEN_CHECKPOINTS = 30
MOST_LOADERS = 8


class Batches(Dataset[tuple[np.ndarray, np.ndarray]]):
    """A batch follows from the seed and its number alone, whichever process makes it and whenever."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def __getitem__(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        return self.recipe.batch(np.random.default_rng([self.recipe.params.seed, number]))


def fit(
    network: nn.Module, recipe: Recipe, device: torch.device, checkpoint: Path, report: Report
) -> list[dict[str, float]]:
    """Leaves the weights to keep in `network`. `checkpoint` must be particular to this data, recipe and code."""
    optimiser, scaler, steps = recipe.optimiser(network), loss_scaler(device), recipe.steps
    peaks = [group["lr"] for group in optimiser.param_groups]
    state = _resumed(checkpoint, network, optimiser, device)
    for step, figures in state["history"]:
        report(step, figures)
    count = min(MOST_CHECKS, math.ceil(steps / LEAST_STEPS_A_CHECK))
    checks = {math.ceil(steps * number / count) for number in range(1, count + 1)}
    first = state["step"]
    started = said = saved = time.monotonic()
    with processes.in_step(network.train(), device) as stepping:
        for step, batch in enumerate(_loader(recipe, first, device), first + 1):
            for group, peak in zip(optimiser.param_groups, peaks, strict=True):
                group["lr"] = peak * recipe.pace(step)
            images, targets = (own.to(device, non_blocking=True) for own in batch)
            state["losses"].append(take_step(stepping, recipe, optimiser, scaler, images, targets))
            if step in checks:
                report(step, _check(network, recipe, device, state, step))
            now = time.monotonic()
            if now - said > SECONDS_BETWEEN_LINES and step < steps:
                left, said = (now - started) / (step - first) * (steps - step), now
                log.info(f"step {step:,} of {steps:,}, about {left:.0f} s left")
            if now - saved > SECONDS_BETWEEN_CHECKPOINTS and processes.rank() == 0:
                _save(checkpoint, network, optimiser, state | {"step": step})
                saved = time.monotonic()
    network.load_state_dict(state["best"])
    return [{"step": step, **figures} for step, figures in state["history"]]


def take_step(
    network: nn.Module,
    recipe: Recipe,
    optimiser: torch.optim.Optimizer,
    scaler: GradScaler,
    images: Tensor,
    targets: Tensor,
) -> Tensor:
    with mixed_precision(images.device):
        outputs = network(images)
    loss = recipe.training_loss(outputs, targets)
    optimiser.zero_grad()
    scaler.scale(loss).backward()
    scaler.unscale_(optimiser)
    nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
    scaler.step(optimiser)
    scaler.update()
    return loss.detach()


def _check(
    network: nn.Module, recipe: Recipe, device: torch.device, state: dict[str, Any], step: int
) -> dict[str, float]:
    with torch.no_grad(), mixed_precision(device):
        if step < STEPS_TO_SETTLE:
            batches = (torch.tensor(Batches(recipe)[number][0]) for number in range(BATCHES_TO_SETTLE))
            update_bn(batches, network, device)
        figures = {f"val_{name}": value for name, value in recipe.validate(network.eval(), device).items()}
    network.train()
    figures["train_loss"] = float(torch.stack(state["losses"]).mean())
    if not math.isfinite(figures["val_loss"]):
        raise UserError(f"Training diverged by step {step}. Try another train.seed.")
    if not recipe.chooses_on_val or all(figures["val_loss"] <= earlier["val_loss"] for _, earlier in state["history"]):
        state["best"] = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    state["history"].append((step, figures))
    state["losses"] = []
    log.info(f"step {step:,}: " + ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in figures.items()))
    return figures


def _loader(recipe: Recipe, steps_done: int, device: torch.device) -> DataLoader[Any]:
    """On a CPU, loading takes turns with the network. A GPU is fed by other processes."""
    workers = min(MOST_LOADERS, cpu_count() // processes.count() - 1) if device.type == "cuda" else 0
    numbers = range(processes.rank(), recipe.steps * processes.count(), processes.count())
    return DataLoader(
        Batches(recipe),
        batch_size=None,
        sampler=numbers[steps_done:],
        num_workers=max(0, workers),
        pin_memory=device.type == "cuda",
        worker_init_fn=_one_thread,
        multiprocessing_context="spawn" if workers > 0 else None,
    )


def _one_thread(_: int) -> None:
    cv2.setNumThreads(1)


def _resumed(file: Path, network: nn.Module, optimiser: torch.optim.Optimizer, device: torch.device) -> dict[str, Any]:
    if not file.is_file():
        return {"step": 0, "history": [], "losses": [], "best": None}
    state: dict[str, Any] = torch.load(file, map_location=device, weights_only=True)
    network.load_state_dict(state.pop("network"))
    optimiser.load_state_dict(state.pop("optimiser"))
    log.info(f"Resuming at step {state['step']:,}.")
    return state


def _save(file: Path, network: nn.Module, optimiser: torch.optim.Optimizer, state: dict[str, Any]) -> None:
    content = io.BytesIO()
    torch.save(state | {"network": network.state_dict(), "optimiser": optimiser.state_dict()}, content)
    write_whole(file, content.getvalue())
