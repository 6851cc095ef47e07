"""The jujube paper's X-ResNeXt-50 (Li Cong, Yu Guowei, Zhang Yuanjia and Ma Benxue)."""

from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.parts import Normalise, Spec, block, from_timm

WEIGHTS = "resnext50_32x4d.a1h_in1k"
HEAD_WIDTH = 256


class XResNeXt(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        resnext = from_timm(WEIGHTS, spec.pretrained)
        self.stem = nn.Sequential(Normalise(), block(3, 32, stride=2), block(32, 32), block(32, 64), resnext.maxpool)
        self.encoder = nn.Sequential(resnext.layer1, resnext.layer2, resnext.layer3, resnext.layer4)
        # Unpadded, they take 7x7 to 3x3 and then to one place, as the pooling that they replace did.
        self.pool = nn.Sequential(
            block(resnext.num_features, HEAD_WIDTH, stride=2, pad=False),
            block(HEAD_WIDTH, HEAD_WIDTH, stride=2, pad=False),
        )
        self.head = nn.Linear(HEAD_WIDTH, spec.classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder(self.stem(images))
        pooled = self.pool(functional.interpolate(features, (7, 7), mode="bilinear")).flatten(1)
        return self.head(pooled).float(), features.mean((2, 3))
