"""From a training set to a network in ONNX."""

import logging
import warnings
from pathlib import Path
from typing import Any

import cv2
import torch

from pipeline.code_hash import code_hash
from pipeline.files import digest, file_digest, write_document
from pipeline.inference.card import NETWORK, TRAINED
from pipeline.progress import log
from pipeline.study import TrainParams
from pipeline.training.classification import Classification
from pipeline.training.hardware import best_device, has_bf16
from pipeline.training.loop import Report, fit
from pipeline.training.recipe import Recipe
from pipeline.training.segmentation import Segmentation
from pipeline.training_set import TrainingSet

RECIPES: dict[str, type[Recipe]] = {
    "instances": Segmentation,
    "semantic": Segmentation,
    "classification": Classification,
}


def train(data: TrainingSet, params: TrainParams, out: Path, scratch: Path, report: Report) -> None:
    """`scratch` holds the checkpoint from which an interrupted run goes on."""
    device = best_device()
    torch.manual_seed(params.seed)
    cv2.setNumThreads(1)  # its idle threads would fight torch's over small crops
    recipe = RECIPES[data.schema.task](data)
    network = recipe.network().to(device).to(memory_format=torch.channels_last)
    log.info(f"Training for {params.steps:,} steps on the {device.type}, in {'bf16' if has_bf16(device) else 'fp32'}.")
    facts = recipe.prepare(network, device)

    data_id = digest("".join(file_digest(file) for file in sorted(data.folder.rglob("*.*"))))
    checkpoint = scratch / f"{digest(data_id + params.model_dump_json() + code_hash(__name__))}.pt"
    for outdated in set(scratch.glob("*.pt")) - {checkpoint}:
        outdated.unlink()
    facts["history"] = fit(network, recipe, params.steps, params.seed, device, checkpoint, report)

    out.mkdir(parents=True, exist_ok=True)
    export(network, out / NETWORK)
    about = {"schema": data.schema.model_dump(), "data": data_id, "train": params.model_dump()}
    write_document(out / TRAINED, {**about, "torch": str(torch.__version__), **facts})
    checkpoint.unlink(missing_ok=True)


def export(network: Any, file: Path) -> None:
    """For one image, of any height and width that are multiples of 32."""
    network = network.cpu().to(memory_format=torch.contiguous_format).eval()
    sides = {axis: 32 * torch.export.Dim(name, min=2, max=512) for axis, name in ((1, "rows"), (2, "columns"))}
    for chatty in ("torch.onnx", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.zeros(1, 96, 128, 3, dtype=torch.uint8),),
            input_names=["image"],
            output_names=network.outputs,
            dynamic_shapes=(sides,),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.save(file, external_data=False)
