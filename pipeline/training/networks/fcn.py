"""FCN-8s (Long, Shelhamer and Darrell, 2015), a baseline of the apple paper."""

from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.segmentation.fcn import FCNHead

from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.parts import Spec
from pipeline.training.networks.vgg16_unet import WEIGHTS


class FCN(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.encoder, self.pool = Encoder(WEIGHTS, spec.pretrained), nn.MaxPool2d(2)
        self.head = FCNHead(512, spec.classes)  # in place of VGG's two dense layers, with their 120 million weights
        self.skips = nn.ModuleList(nn.Conv2d(channels, spec.classes, 1) for channels in (512, 256))
        for weights in self.skips.parameters():
            nn.init.zeros_(weights)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        *_, third, fourth, _, deepest = self.encoder(images)
        scores = self.head(deepest)
        for skip, level in zip(self.skips, (fourth, third), strict=True):
            scores = functional.interpolate(scores, scale_factor=2.0, mode="bilinear") + skip(self.pool(level))
        return scores.float(), deepest.mean((2, 3))
