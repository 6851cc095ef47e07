"""What every network is built from."""

import logging
from dataclasses import dataclass
from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from pipeline.core.study import Schema
from pipeline.support.errors import UserError

logging.getLogger("timm").setLevel(logging.ERROR)  # it warns of the classifier's weights, which an encoder never uses


@dataclass(frozen=True)
class Spec:
    schema: Schema
    side: int  # of a squared frame
    pretrained: bool

    @property
    def classes(self) -> int:
        """With background, where there are masks."""
        return len(self.schema.classes) + self.schema.has_masks


def from_timm(name: str, pretrained: bool, **options: Any) -> Any:
    if not pretrained:
        return timm.create_model(name, **options)
    try:
        return timm.create_model(name, pretrained=True, **options)
    except Exception as error:  # the hub's client, its HTTP library and the file reader share no base class
        raise UserError(
            f"The pretrained weights of {name} could not be had ({type(error).__name__}). Connect to "
            "huggingface.co once, or copy the Hugging Face cache from a machine that has them and set HF_HOME."
        ) from error


class Normalise(nn.Module):
    """From pixels as they are decoded to (N, 3, H, W) floats."""

    def __init__(self, mean: Any = IMAGENET_DEFAULT_MEAN, std: Any = IMAGENET_DEFAULT_STD) -> None:
        super().__init__()
        self.mean, self.std = (nn.Buffer(255 * torch.tensor(values).view(3, 1, 1)) for values in (mean, std))

    def forward(self, images: Tensor) -> Tensor:
        return (images.permute(0, 3, 1, 2).float() - self.mean) / self.std


def block(channels_in: int, channels_out: int, kernel: int = 3, stride: int = 1, pad: bool = True) -> nn.Sequential:
    convolution = nn.Conv2d(channels_in, channels_out, kernel, stride, kernel // 2 * pad, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out), nn.ReLU(inplace=True))
