"""Inception v2, or BN-Inception (Ioffe and Szegedy, 2015), a baseline of the jujube paper. timm does not have it."""

import torch
from torch import Tensor, nn

from pipeline.training.networks.parts import Normalise, Spec, block

# The widths of 1x1; 3x3's reduction and 3x3; double 3x3's reduction and double 3x3; the pool's projection.
# A module with no 1x1 branch halves the map, and passes its pooled input through.
MODULES = (
    (64, 64, 64, 64, 96, 32),
    (64, 64, 96, 64, 96, 64),
    (0, 128, 160, 64, 96, 0),
    (224, 64, 96, 96, 128, 128),
    (192, 96, 128, 96, 128, 128),
    (160, 128, 160, 128, 160, 96),
    (96, 128, 192, 160, 192, 96),
    (0, 128, 192, 192, 256, 0),
    (352, 192, 320, 160, 224, 128),
    (352, 192, 320, 192, 224, 128),
)


class Inception(nn.Module):
    def __init__(self, channels: int, widths: tuple[int, ...], pool: type[nn.AvgPool2d | nn.MaxPool2d]) -> None:
        super().__init__()
        single, reduced, wide, double_reduced, double, projected = widths
        stride = 1 if single else 2
        branches: list[nn.Module] = [
            nn.Sequential(block(channels, reduced, 1), block(reduced, wide, 3, stride)),
            nn.Sequential(
                block(channels, double_reduced, 1), block(double_reduced, double), block(double, double, 3, stride)
            ),
            nn.Sequential(pool(3, 1, 1), block(channels, projected, 1)) if single else nn.MaxPool2d(3, 2, 1),
        ]
        self.branches = nn.ModuleList([block(channels, single, 1), *branches] if single else branches)
        self.channels = single + wide + double + (projected or channels)

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self.branches], 1)


class BNInception(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        pool = nn.MaxPool2d(3, 2, 1)
        self.stem = nn.Sequential(Normalise(), block(3, 64, 7, 2), pool, block(64, 64, 1), block(64, 192), pool)
        self.encoder, channels = nn.Sequential(), 192
        for number, widths in enumerate(MODULES, 1):
            module = Inception(channels, widths, nn.MaxPool2d if number == len(MODULES) else nn.AvgPool2d)
            self.encoder.append(module)
            channels = module.channels
        self.head = nn.Linear(channels, spec.classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        pooled = self.encoder(self.stem(images)).mean((2, 3))
        return self.head(pooled).float(), pooled
