"""The default detector. Each cell says whether it is a box's centre, how far that box's sides are, and its class."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.parts import block
from pipeline.training.networks.pyramid import Pyramid, look

WIDTHS = {32: 128, 16: 96, 8: 64, 4: 48}
STRIDE = min(WIDTHS)
GAIN = 2.0
USUAL_REACH_PX = 12


class Detector(Pyramid):
    def __init__(self, encoder: Encoder, classes: int) -> None:
        super().__init__(encoder, WIDTHS)
        self.neck, self.head = block(self.width, self.width), nn.Conv2d(self.width, 5 + classes, 1)
        with torch.no_grad():  # start from "nothing here"
            self.head.weight /= 2 * GAIN
            self.get_parameter("head.bias").zero_()[0] = -3 / GAIN

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Maps of: the centre's logit; pixels to the left, top, right and bottom; each class's logit."""
        features, deepest = self.features(images)
        maps = GAIN * self.head(self.neck(features)).float()
        centre, reach, classes = maps[:, :1], USUAL_REACH_PX * maps[:, 1:5].clamp(max=5).exp(), maps[:, 5:]
        found = functional.max_pool2d(centre, self.strides[-1] // STRIDE).sigmoid()
        return torch.cat([centre, reach, classes], 1), look(deepest, found)
