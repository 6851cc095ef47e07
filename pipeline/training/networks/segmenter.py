"""The default segmenter: a pretrained encoder and a slim decoder, which leaves a CPU's time to the encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.parts import block

WIDTHS = {32: 128, 16: 96, 8: 64, 4: 32, 2: 16, 1: 8}  # of the decoder, by stride
GAIN = 4.0  # on the logits. Adam grows weights at a fixed pace, and a slim head would take long to become sure


class Segmenter(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, encoder: Encoder, classes: int, cores: bool) -> None:
        super().__init__()
        self.encoder, self.classes = encoder, classes
        channels, strides = encoder.channels, encoder.strides
        widths = [WIDTHS[stride] for stride in strides]
        self.top = block(channels[-1], widths[-1], 1)
        self.narrow = nn.ModuleList(nn.Conv2d(above, own, 1) for own, above in zip(widths, widths[1:], strict=False))
        self.side = nn.ModuleList(block(own, width, 1) for own, width in zip(channels[:-1], widths, strict=False))
        self.mix = nn.ModuleList(block(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], classes + cores, 1)
        with torch.no_grad():  # start from "background, and no core"
            self.head.weight /= GAIN
            self.get_parameter("head.bias").fill_(-0.5)[0] = 0

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        levels = self.encoder(images)
        features = self.top(levels[-1])
        for index in reversed(range(len(self.mix))):
            factor = self.encoder.strides[index + 1] / self.encoder.strides[index]
            above = functional.interpolate(self.narrow[index](features), scale_factor=factor)
            features = self.mix[index](above + self.side[index](levels[index]))
        logits = GAIN * self.head(features).float()  # at the encoder's first stride
        return logits, self._look(levels[-1], logits)

    def _look(self, deepest: Tensor, logits: Tensor) -> Tensor:
        """How the frame looks, and how its objects do: on a plain tray they are too few pixels to move the mean."""
        step = self.encoder.strides[-1] // self.encoder.strides[0]
        found = 1 - logits[:, : self.classes, step // 2 :: step, step // 2 :: step].softmax(1)[:, :1]
        return torch.cat([deepest.mean((2, 3)), (deepest * found).sum((2, 3)) / (found.sum((2, 3)) + 0.1)], 1)
