"""What each paper trained with, and what it compared. docs/papers/ says which of these values are our own choice."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Paper:
    size: int  # the long side of its input
    learning_rate: float  # of Adam, and constant
    batch: int
    epochs: int
    line_up: dict[str, dict[str, Any]]  # the title of a row: its train params


def _untrained(model: str, **switches: bool) -> dict[str, Any]:
    return {"model": model, "pretrained": False, **switches}


DEPTHS = (18, 34, 50, 101, 152)
PAPERS = {
    "areca": Paper(512, 1e-4, 4, 100, {"VGG16-UNet": {"model": "vgg16-unet"}, "U-Net": {"model": "unet"}}),
    "jujube": Paper(
        *(224, 1e-3, 32, 100),
        {
            "X-ResNeXt-50": _untrained("x-resnext-50"),
            "ROI-X-ResNeXt-50": _untrained("x-resnext-50", roi=True),
            "TL-ROI-X-ResNeXt-50": {"model": "x-resnext-50", "roi": True},
            "VGG-19": _untrained("vgg-19"),
            "Inception v2": _untrained("bn-inception"),
            "ResNet-50": _untrained("resnet-50"),
            "ResNeXt-50": _untrained("resnext-50"),
        },
    ),
    "apple": Paper(
        *(512, 1e-4, 2, 100),
        {
            "U-Net": {"model": "unet"},
            "FCN": {"model": "fcn"},
            "region growing": {"model": "region-growing"},
            "edge detection": {"model": "edges"},
        },
    ),
    "tea": Paper(
        *(256, 1e-4, 8, 100),
        {
            **{f"ResNet-{depth} and GrabCut": {"model": f"saliency-{depth}", "grabcut": True} for depth in DEPTHS},
            "ResNet-50 alone": {"model": "saliency-50"},
            "GrabCut from a rectangle": {"model": "grabcut"},
            "Otsu on G and G-B": {"model": "otsu"},
            "k-means on Lab": {"model": "k-means"},
        },
    ),
}


def input_size(model: str, recipe: str) -> int | None:
    """The long side that a model or a recipe brings with it, if it does."""
    if recipe in PAPERS:
        return PAPERS[recipe].size
    if model.startswith("saliency-") or model == "grabcut":  # both do all their work at full resolution
        return PAPERS["tea"].size
    return PAPERS["areca"].size if model == "vgg16-unet" else None
