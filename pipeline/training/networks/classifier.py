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
        width = 2 * sum(encoder.channels[-2:])
        self.standard, self.head = nn.BatchNorm1d(width, affine=False), nn.Linear(width, classes)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        middle, last = (level.float() for level in self.encoder(images)[-2:])
        pooled = [torch.cat([level.mean((2, 3)), level.amax((2, 3))], 1) for level in (middle, last)]
        features = self.standard(torch.cat(pooled, 1))
        spread = (self.standard.get_buffer("running_var") + self.standard.eps).sqrt()
        weights = (self.head.weight / spread).split([2 * own for own in self.encoder.channels[-2:]], 1)
        heat = _heat(middle, weights[0]) + functional.interpolate(_heat(last, weights[1]), middle.shape[2:])
        # The last level learns to ignore all but the classes, and would take a tea bush for a lemon.
        texture = torch.cat([middle.mean((2, 3)), middle.std((2, 3))], 1)
        return self.head(features).float(), features, heat, texture

    def standardise(self, features: Tensor) -> Tensor:
        """Takes its statistics from the embeddings of the training set, and gives those as they then are."""
        self.standard.eps = float(0.1 * features.std(0).mean()) ** 2 + 1e-12
        self.standard.get_buffer("running_mean").copy_(features.mean(0))
        self.standard.get_buffer("running_var").copy_(features.var(0))
        return torch.as_tensor(self.standard(features))


def _heat(level: Tensor, weights: Tensor) -> Tensor:
    by_mean, by_max = weights.chunk(2, 1)
    return functional.conv2d(level, (by_mean + by_max)[..., None, None])
