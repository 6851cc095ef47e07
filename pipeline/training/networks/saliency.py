"""The tea paper's saliency network (Mao Tengyue and others): a ResNet that starts at full resolution, and a decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.parts import Normalise, Spec, block, from_timm

WEIGHTS = "resnet{}.tv_in1k"
DECODER_WIDTHS = (512, 512, 512, 256, 128, 64)  # from the deepest stage up


class Saliency(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, depth: int, spec: Spec) -> None:
        super().__init__()
        resnet = from_timm(WEIGHTS.format(depth), spec.pretrained)
        kind, width = type(resnet.layer4[0]), resnet.num_features
        self.stem = nn.Sequential(Normalise(), block(3, 64))
        self.encoder = nn.ModuleList([resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4])
        self.added = nn.ModuleList(
            nn.Sequential(nn.MaxPool2d(2), *(kind(width, 512) for _ in range(3))) for _ in range(2)
        )
        skips = (width, width, width, width // 2, width // 4, width // 8)
        self.decoder = nn.ModuleList(
            nn.Sequential(block(below + skip, own), block(own, own), block(own, own))
            for below, skip, own in zip((0, *DECODER_WIDTHS), skips, DECODER_WIDTHS, strict=False)
        )
        self.head = nn.Conv2d(DECODER_WIDTHS[-1], spec.classes, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        levels = [self.stem(images)]
        for stage in (*self.encoder, *self.added):
            levels.append(stage(levels[-1]))
        features = self.decoder[0](levels[-1])
        for stage, skip in zip(self.decoder[1:], levels[-2:0:-1], strict=True):
            features = stage(torch.cat([functional.interpolate(features, scale_factor=2.0, mode="bilinear"), skip], 1))
        return self.head(features).float(), levels[4].mean((2, 3))
