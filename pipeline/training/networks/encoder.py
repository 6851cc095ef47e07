"""A pretrained timm encoder that takes pixels as they are decoded."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from pipeline.errors import UserError


class Encoder(nn.Module):
    levels: Any
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, deepest_stride: int = 32) -> None:
        super().__init__()
        with torch.device("meta"):
            outline: Any = timm.create_model(name, features_only=True)
        levels = [index for index, stride in enumerate(outline.feature_info.reduction()) if stride <= deepest_stride]
        try:
            self.levels = timm.create_model(name, pretrained=True, features_only=True, out_indices=levels)
        except Exception as error:  # the hub's client, its HTTP library and the file reader share no base class
            raise UserError(
                f"The pretrained weights of {name} could not be had ({str(error).splitlines()[0]}). Connect to "
                "huggingface.co once, or copy the Hugging Face cache from a machine that has them and set HF_HOME."
            ) from error
        self.channels: list[int] = self.levels.feature_info.channels()
        self.strides: list[int] = self.levels.feature_info.reduction()
        for statistic in ("mean", "std"):
            self.register_buffer(statistic, 255 * torch.tensor(self.levels.pretrained_cfg[statistic]).view(3, 1, 1))

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.levels((images.permute(0, 3, 1, 2).float() - self.mean) / self.std))

    def freeze(self, *names: str) -> None:
        """Early layers see edges and colours well as they are, and their large maps make them the dearest to train."""
        convolution = ""
        for name, layer in list(self.levels.named_modules()):
            if name.partition(".")[0] not in names:
                continue
            if isinstance(layer, nn.Conv2d):
                convolution = name
            elif isinstance(layer, nn.BatchNorm2d):
                fused = nn.utils.fuse_conv_bn_eval(self.levels.get_submodule(convolution).eval(), layer.eval())
                self.levels.set_submodule(convolution, fused)
                self.levels.set_submodule(name, nn.Identity())
        for name in names:
            self.levels.get_submodule(name).requires_grad_(False)
