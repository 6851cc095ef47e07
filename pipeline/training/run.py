"""From a training set to a network in ONNX, or to a classical method's settings."""

import warnings
from pathlib import Path
from typing import Any

import cv2
import torch
from torch import nn

from pipeline.core import storage
from pipeline.core.study import TrainParams
from pipeline.data.training_set import TrainingSet
from pipeline.inference.card import NETWORK, TRAINED
from pipeline.inference.classical import METHODS
from pipeline.inference.frames import rounded_up
from pipeline.support.code_hash import code_hash
from pipeline.support.errors import UserError
from pipeline.support.files import digest, file_digest
from pipeline.support.progress import log
from pipeline.tasks.registry import task_of
from pipeline.training import processes
from pipeline.training.hardware import choose_device, precision
from pipeline.training.loop import Report, fit
from pipeline.training.recipe import Recipe
from pipeline.training.tuning import tune


def train(data: TrainingSet, params: TrainParams, out: Path, scratch: Path, report: Report) -> None:
    """`scratch` holds the checkpoint from which an interrupted run goes on."""
    data_id = digest("".join(file_digest(file) for file in sorted(data.folder.rglob("*.*"))))
    stated = params.for_the_network()
    checkpoint = scratch / f"{digest(repr([data_id, stated, processes.count(), code_hash(__name__)]))}.pt"
    for outdated in set(scratch.glob("*.pt")) - {checkpoint}:
        outdated.unlink(missing_ok=True)
    if is_classical(params, data):
        if params.pretrained is not None:
            raise UserError(f"params.yaml: train.pretrained: has no effect on {params.model}, which has no network.")
        facts = {"processing": {"model": params.model, "settings": tune(params.model, data)}}
    else:
        facts = _train_network(recipe_for(data, params), out / NETWORK, checkpoint, report)
    about = {"schema": data.schema.model_dump(), "data": data_id, "train": stated, "torch": str(torch.__version__)}
    if processes.rank() == 0:
        storage.TRAINED.write(out / TRAINED, {**about, **facts})
        checkpoint.unlink(missing_ok=True)


def is_classical(params: TrainParams, data: TrainingSet) -> bool:
    return params.model in METHODS and data.schema.has_outlines


def recipe_for(data: TrainingSet, params: TrainParams) -> Recipe:
    training = task_of(data.schema).training
    recipe: type[Recipe] = training.RECIPE if params.recipe == "default" else training.PAPER_RECIPE
    return recipe(data, params)


def fresh_network(recipe: Recipe, device: torch.device) -> nn.Module:
    torch.manual_seed(recipe.params.seed)
    cv2.setNumThreads(1)  # its idle threads would fight torch's over small crops
    return recipe.network().to(device).to(memory_format=torch.channels_last)


def _train_network(recipe: Recipe, file: Path, checkpoint: Path, report: Report) -> dict[str, Any]:
    device = choose_device(recipe.params.device)
    network = fresh_network(recipe, device)
    arithmetic = str(precision(device)).removeprefix("torch.")
    log.info(f"Training for {recipe.steps:,} steps on the {device.type}, in {arithmetic}.")
    facts = recipe.prepare(network, device)
    facts["history"] = fit(network, recipe, device, checkpoint, report)
    facts["parameters"] = sum(weights.numel() for weights in network.parameters())
    if processes.rank() == 0:
        export(network, file, rounded_up(recipe.data.size) if recipe.is_square else None)
    return facts | {"processing": recipe.processing.model_dump(exclude_defaults=True)}


def export(network: Any, file: Path, side: int | None) -> None:
    """For one image: a square of that side or, with none, any height and width that are multiples of 32."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network.cpu().to(memory_format=torch.contiguous_format).eval(),
            (torch.zeros(1, side or 64, side or 96, 3, dtype=torch.uint8),),
            file,
            input_names=["image"],
            output_names=list(network.outputs),
            dynamic_axes=None if side else {"image": {1: "rows", 2: "columns"}},
            dynamo=False,  # tracing takes a sixth of the time
        )
