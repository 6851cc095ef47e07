"""timm's classifiers as they were published, which are baselines of the jujube paper."""

from torch import Tensor, nn
from torch.nn import functional

from pipeline.training.networks.parts import Normalise, Spec, from_timm


class Plain(nn.Module):
    outputs = ("logits", "embedding")

    def __init__(self, name: str, spec: Spec) -> None:
        super().__init__()
        self.normalise, self.encoder = Normalise(), from_timm(name, spec.pretrained, num_classes=0)
        self.head = nn.Linear(self.encoder.head_hidden_size, spec.classes)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.encoder.forward_features(self.normalise(images))
        at_224 = functional.interpolate(features, (7, 7), mode="bilinear")  # VGG's dense layers take no other size
        return self.head(self.encoder.forward_head(at_224)).float(), features.mean((2, 3))
