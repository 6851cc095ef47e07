"""A timm encoder that takes pixels as they are decoded."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn

from pipeline.support.errors import UserError
from pipeline.training.networks.parts import Normalise, from_timm


def takes_one_size(name: str) -> bool:
    return bool(getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False))


class Encoder(nn.Module):
    def __init__(self, name: str, pretrained: bool = True, deepest_stride: int = 32, **options: Any) -> None:
        super().__init__()
        with torch.device("meta"):
            outline: Any = timm.create_model(name, features_only=True, **options)
        levels = [index for index, stride in enumerate(outline.feature_info.reduction()) if stride <= deepest_stride]
        self.levels: Any = from_timm(name, pretrained, features_only=True, out_indices=levels, **options)
        self.channels: list[int] = self.levels.feature_info.channels()
        self.strides: list[int] = self.levels.feature_info.reduction()
        self.normalise = Normalise(self.levels.pretrained_cfg["mean"], self.levels.pretrained_cfg["std"])

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = self.levels(self.normalise(images))
        channels_last = getattr(self.levels, "output_fmt", "") == "NHWC"
        return [level.permute(0, 3, 1, 2) if channels_last else level for level in levels]

    def thin(self, *names: str) -> None:
        """Keep only the first residual block of these stages. The others refine it, and tuning makes up for them."""
        for name in names:
            self.levels.set_submodule(name, self.levels.get_submodule(name)[:1])

    def freeze(self, *names: str) -> None:
        """Early layers see edges and colours well as they are, and their large maps make them the dearest to train."""
        convolution = ""
        for name, layer in list(self.levels.named_modules()):
            if not f"{name}.".startswith(tuple(f"{own}." for own in names)):
                continue
            if isinstance(layer, nn.Conv2d):
                convolution = name
            elif isinstance(layer, nn.BatchNorm2d):
                fused = nn.utils.fuse_conv_bn_eval(self.levels.get_submodule(convolution).eval(), layer.eval())
                self.levels.set_submodule(convolution, fused)
                self.levels.set_submodule(name, getattr(layer, "act", nn.Identity()))
        for name in names:
            self.levels.get_submodule(name).requires_grad_(False)


def dense_encoder(name: str | None, pretrained: bool, thinned: Sequence[str], deepest_stride: int = 16) -> Encoder:
    """For frames of any size: the one of timm's that is named, or else our own choice."""
    if name and takes_one_size(name):
        raise UserError(f"{name} takes one size of input, and so only grades photos. Name a convolutional encoder.")
    if name:
        return Encoder(name, pretrained)
    encoder = Encoder("resnet18.tv_in1k", pretrained, deepest_stride)
    encoder.thin(*thinned)
    if pretrained:
        encoder.freeze("conv1", "bn1", "layer1")
    return encoder
