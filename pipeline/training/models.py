"""The names that train.model takes. The classical methods are listed in inference/classical.py."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import timm
from torch import nn

from pipeline.core.paper_settings import DEPTHS
from pipeline.core.study import Schema, TrainParams
from pipeline.inference.classical import METHODS
from pipeline.support.errors import UserError
from pipeline.tasks.registry import task_of
from pipeline.training.networks.bn_inception import BNInception
from pipeline.training.networks.fcn import FCN
from pipeline.training.networks.parts import Spec
from pipeline.training.networks.plain import Plain
from pipeline.training.networks.saliency import Saliency
from pipeline.training.networks.unet import unet
from pipeline.training.networks.vgg16_unet import vgg16_unet
from pipeline.training.networks.x_resnext import WEIGHTS as RESNEXT_WEIGHTS
from pipeline.training.networks.x_resnext import XResNeXt

MASKS, CLASSES = (True,), (False,)


@dataclass(frozen=True)
class Model:
    build: Callable[[Spec], nn.Module]
    makes_masks: tuple[bool, ...]  # both, where it can do either
    learning_rate: float | None = None  # if the task's own is too high for it
    has_weights: bool = True
    letterbox: bool = False


def _own(spec: Spec, **encoder: str) -> nn.Module:
    network: nn.Module = task_of(spec.schema).training.network(spec, **encoder)
    return network


MODELS = {
    "default": Model(_own, MASKS + CLASSES),
    "vgg16-unet": Model(vgg16_unet, MASKS, 3e-4, letterbox=True),
    "unet": Model(unet, MASKS, 3e-4, has_weights=False),
    "fcn": Model(FCN, MASKS, 1e-3),
    **{f"saliency-{depth}": Model(partial(Saliency, depth), MASKS, 1e-3) for depth in DEPTHS},
    "x-resnext-50": Model(XResNeXt, CLASSES),
    "vgg-19": Model(partial(Plain, "vgg19.tv_in1k"), CLASSES, 1e-4),
    "bn-inception": Model(BNInception, CLASSES, has_weights=False),
    "resnet-50": Model(partial(Plain, "resnet50.tv_in1k"), CLASSES),
    "resnext-50": Model(partial(Plain, RESNEXT_WEIGHTS), CLASSES),
}


def model_for(params: TrainParams, schema: Schema) -> Model:
    name = params.model
    listed = {"default": MODELS["default"]} if schema.only_boxes else MODELS
    model = listed.get(name) or (Model(partial(_own, name=name), MASKS + CLASSES) if _in_timm(name) else None)
    if model is None or schema.has_masks not in model.makes_masks:
        fitting = [own for own in listed if schema.has_masks in listed[own].makes_masks]
        fitting += list(METHODS) * schema.has_outlines
        raise UserError(
            f'params.yaml: train.model: "{name}" is no model for the task {schema.task}. '
            f"Choose from {', '.join(fitting)}, or name an encoder of timm's."
        )
    if schema.only_boxes and params.recipe != "default":
        raise UserError("params.yaml: train.recipe: none of the papers trains a detector. Leave the key out.")
    if params.pretrained and not model.has_weights:
        raise UserError(f"params.yaml: train.pretrained: there are no weights for {name}. Leave the key out.")
    return model


def _in_timm(name: str) -> bool:
    return name in timm.list_pretrained() if "." in name else bool(timm.is_model(name))
