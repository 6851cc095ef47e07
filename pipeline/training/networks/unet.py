"""The original U-Net (Ronneberger, Fischer and Brox, 2015), which the apple paper uses. Its convolutions are padded."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from pipeline.training.networks.parts import Normalise, Spec

WIDTHS = (64, 128, 256, 512, 1024)


def unet(spec: Spec) -> UNet:
    return UNet(Contracting(), WIDTHS, spec.classes)


class Contracting(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.normalise, self.pool = Normalise(), nn.MaxPool2d(2)
        self.levels = nn.ModuleList(_two_convolutions(*pair) for pair in pairwise((3, *WIDTHS)))

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = [self.levels[0](self.normalise(images))]
        for level in self.levels[1:]:
            levels.append(level(self.pool(levels[-1])))
        return levels


class UNet(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, encoder: nn.Module, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.up = nn.ModuleList(nn.ConvTranspose2d(below, own, 2, 2) for below, own in pairwise(widths[::-1]))
        self.mix = nn.ModuleList(_two_convolutions(2 * own, own) for own in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], classes, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        *skips, deepest = self.encoder(images)
        features = deepest
        for up, mix, skip in zip(self.up, self.mix, reversed(skips), strict=True):
            features = mix(torch.cat([up(features), skip], 1))
        return self.head(features).float(), deepest.mean((2, 3))


def _two_convolutions(channels_in: int, channels_out: int) -> nn.Sequential:
    first, second = (nn.Conv2d(channels, channels_out, 3, padding=1) for channels in (channels_in, channels_out))
    for convolution in (first, second):  # with no batch norm, torch's own start lets the signal die out
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    return nn.Sequential(first, nn.ReLU(inplace=True), second, nn.ReLU(inplace=True))
