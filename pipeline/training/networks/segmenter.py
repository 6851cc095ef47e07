"""The default segmenter."""

import torch
from torch import Tensor, nn

from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.pyramid import Pyramid, look

WIDTHS = {32: 128, 16: 96, 8: 64, 4: 32, 2: 16, 1: 8}  # of the decoder, by stride
GAIN = 4.0  # on the logits. Adam grows weights at a fixed pace, and a slim head would take long to become sure


class Segmenter(Pyramid):
    def __init__(self, encoder: Encoder, classes: int, cores: bool) -> None:
        super().__init__(encoder, WIDTHS)
        self.classes = classes
        self.head = nn.Conv2d(self.width, classes + cores, 1)
        with torch.no_grad():  # start from "background, and no core"
            self.head.weight /= GAIN
            self.get_parameter("head.bias").fill_(-0.5)[0] = 0

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features, deepest = self.features(images)
        logits = GAIN * self.head(features).float()  # at the encoder's first stride
        step = self.strides[-1] // self.strides[0]
        found = 1 - logits[:, : self.classes, step // 2 :: step, step // 2 :: step].softmax(1)[:, :1]
        return logits, look(deepest, found)
