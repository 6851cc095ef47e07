"""A pretrained encoder and a slim decoder, which leaves a CPU's time to the encoder."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.parts import block


class Pyramid(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, encoder: Encoder, width_at: Mapping[int, int]) -> None:
        """`width_at` has the strides to decode, each with its channels."""
        super().__init__()
        self.encoder = encoder
        self.strides = [stride for stride in encoder.strides if stride in width_at]
        channels, widths = encoder.channels[-len(self.strides) :], [width_at[stride] for stride in self.strides]
        self.width = widths[0]
        self.top = block(channels[-1], widths[-1], 1)
        self.narrow = nn.ModuleList(nn.Conv2d(above, own, 1) for own, above in zip(widths, widths[1:], strict=False))
        self.side = nn.ModuleList(block(own, width, 1) for own, width in zip(channels[:-1], widths, strict=False))
        self.mix = nn.ModuleList(block(width, width) for width in widths[:-1])

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The finest, and the encoder's deepest."""
        levels = self.encoder(images)[-len(self.strides) :]
        features = self.top(levels[-1])
        for index in reversed(range(len(self.mix))):
            factor = self.strides[index + 1] / self.strides[index]
            above = functional.interpolate(self.narrow[index](features), scale_factor=factor)
            features = self.mix[index](above + self.side[index](levels[index]))
        return features, levels[-1]


def look(deepest: Tensor, found: Tensor) -> Tensor:
    """How the frame looks, and how what was found does: on a plain tray that is too few pixels to move the mean."""
    return torch.cat([deepest.mean((2, 3)), (deepest * found).sum((2, 3)) / (found.sum((2, 3)) + 0.1)], 1)
