"""The default classifier. It pools every level, as colour and grain fade from the last one.

Each is pooled by maximum as well as by mean and spread, so that one small hole can decide.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.encoder import Encoder

POOLS = 3


class Classifier(nn.Module):
    outputs = ("logits", "embedding", "heat", "texture")

    def __init__(self, encoder: Encoder, classes: int) -> None:
        super().__init__()
        self.encoder, self.widths = encoder, [POOLS * channels for channels in encoder.channels]
        width = sum(self.widths)
        # Fixed statistics of the pooled features, set before training, so that the head starts well scaled.
        self.centre, self.spread = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.head = nn.Linear(width, classes)

    def features(self, images: Tensor) -> Tensor:
        """What the head sees, before it is scaled."""
        return torch.cat([_pooled(level) for level in self.encoder(images)], 1)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        levels = self.encoder(images)
        pools = [_pooled(level) for level in levels]
        scaled = (torch.cat(pools, 1) - self.centre) / self.spread
        embedding = scaled[:, -self.widths[-1] : -self.widths[-1] // POOLS]
        # The last level learns to ignore all but the classes, and would take a tea bush for a lemon.
        texture = torch.cat(pools[-2].chunk(POOLS, 1)[::2], 1)
        return self.head(scaled).float(), embedding, self._heat(levels), texture

    def _heat(self, levels: list[Tensor]) -> Tensor:
        """What each place of the last two levels says for each class."""
        maps, by_level = [], (self.head.weight / self.spread).split(self.widths, 1)
        for level, weights in zip(levels[-2:], by_level[-2:], strict=True):
            by_mean, by_max, _ = weights.chunk(POOLS, 1)
            maps.append(functional.conv2d(level.float(), (by_mean + by_max)[..., None, None]))
        factor = self.encoder.strides[-1] / self.encoder.strides[-2]
        return maps[0] + functional.interpolate(maps[1], scale_factor=factor, mode="bilinear")


def _pooled(level: Tensor) -> Tensor:
    level = level.float()
    mean = level.mean((2, 3))
    spread = ((level - mean[..., None, None]).square().mean((2, 3)) + 1e-6).sqrt()  # `std` has no gradient where flat
    return torch.cat([mean, level.amax((2, 3)), spread], 1)
