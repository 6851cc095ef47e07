"""The areca paper's VGG16-UNet (Cheng Pan, 2023)."""

from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.parts import Spec
from pipeline.training.networks.unet import UNet

WEIGHTS = "vgg16.tv_in1k"


def vgg16_unet(spec: Spec) -> UNet:
    encoder = Encoder(WEIGHTS, spec.pretrained, deepest_stride=16)
    return UNet(encoder, encoder.channels, spec.classes)
