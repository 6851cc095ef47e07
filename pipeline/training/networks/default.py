"""Our own two networks, on their usual encoders or on any of timm's."""

import timm
from torch import nn

from pipeline.support.errors import UserError
from pipeline.training.networks.classifier import Classifier
from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.parts import Spec
from pipeline.training.networks.segmenter import Segmenter

FOR_MASKS, FOR_CLASSES = "resnet18.tv_in1k", "convnext_atto.d2_in1k"


def default(spec: Spec) -> nn.Module:
    if not spec.schema.has_masks:
        return on_encoder(FOR_CLASSES, spec)
    encoder = Encoder(FOR_MASKS, spec.pretrained, deepest_stride=16)
    if spec.schema.has_objects:  # these run on the line, where half the arithmetic is twice the frames
        encoder.thin("layer1", "layer2", "layer3")
    if spec.pretrained:
        encoder.freeze("conv1", "bn1", "layer1")
    return Segmenter(encoder, spec.classes, spec.schema.has_objects)


def on_encoder(name: str, spec: Spec) -> nn.Module:
    takes_one_size = getattr(timm.get_pretrained_cfg(name), "fixed_input_size", False)
    if not spec.schema.has_masks:
        options = {"img_size": spec.side} if takes_one_size else {}
        return Classifier(Encoder(name, spec.pretrained, 32, **options), spec.classes)
    if takes_one_size:
        raise UserError(f"{name} takes one size of input, and so cannot make masks. Name a convolutional encoder.")
    return Segmenter(Encoder(name, spec.pretrained), spec.classes, spec.schema.has_objects)
