"""The default classifier. It pools by maximum as well as by mean, so that one small hole can decide."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.encoder import Encoder


class Classifier(nn.Module):
    outputs = ("logits", "embedding", "heat", "texture")

    def __init__(self, encoder: Encoder, classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        width = 2 * encoder.channels[-1]
        # Fixed statistics of the pooled features, set before training, so that the head starts well scaled.
        self.centre, self.spread = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.head = nn.Linear(width, classes)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        levels = self.encoder(images)
        features, middle = levels[-1].float(), levels[-2].float()
        pooled = (torch.cat([features.mean((2, 3)), features.amax((2, 3))], 1) - self.centre) / self.spread
        by_mean, by_max = (self.head.weight / self.spread).chunk(2, 1)
        heat = functional.conv2d(features, (by_mean + by_max)[..., None, None])
        # The last level learns to ignore all but the classes, and would take a tea bush for a lemon.
        texture = torch.cat([middle.mean((2, 3)), middle.std((2, 3))], 1)
        return self.head(pooled).float(), pooled, heat, texture
