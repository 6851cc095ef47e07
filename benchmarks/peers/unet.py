"""The stock recipe: segmentation-models-pytorch's ResNet-18 U-Net, and a watershed on its distance transform."""

from collections.abc import Callable, Iterator

import albumentations as A
import cv2
import numpy as np
import segmentation_models_pytorch as smp
import timm
import torch
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.measure import regionprops_table
from skimage.segmentation import watershed

from pipeline.core.geometry import fitted
from pipeline.core.records import IGNORED
from pipeline.data.dataset import Dataset
from pipeline.data.labels.objects import paint_classes

CROP, RATE = 256, 1e-3
MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])
Forward = Callable[[np.ndarray], np.ndarray]  # (1, 3, H, W) float32 to (1, classes, H, W) logits


def network(classes: int) -> torch.nn.Module:
    net = smp.Unet("resnet18", encoder_weights=None, classes=classes)
    net.encoder.load_state_dict(timm.create_model("resnet18.tv_in1k", pretrained=True).state_dict())
    return net


def pairs(dataset: Dataset, side: str, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (
            resized(cv2.imread(str(dataset.file(capture)), cv2.IMREAD_COLOR_RGB), size),
            cv2.resize(
                paint_classes(label, dataset.study), fitted(capture.size, size), None, 0, 0, cv2.INTER_NEAREST_EXACT
            ),
        )
        for capture, label in dataset.labelled(side)
    ]


def resized(image: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(image, fitted(image.shape[1::-1], size), interpolation=cv2.INTER_AREA)


def train(
    net: torch.nn.Module, data: list, steps: int, seed: int, bf16: bool, batch: int = 8, sparse: bool = False
) -> Iterator[int]:
    """Yields after each step. `sparse` is what people do about a rare foreground, without which it learns little."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    on_object = [A.CropNonEmptyMaskIfExists(CROP, CROP, p=0.8)] if sparse else []
    augment = A.Compose([*on_object, A.RandomCrop(CROP, CROP, pad_if_needed=True), A.D4(), A.Normalize()], seed=seed)
    layout = torch.channels_last if bf16 else torch.contiguous_format
    device = next(net.to(memory_format=layout).parameters()).device
    encoder = {"params": net.encoder.parameters(), "lr": RATE / 5 if sparse else RATE}
    decoder = {"params": [*net.decoder.parameters(), *net.segmentation_head.parameters()]}
    optimiser = torch.optim.AdamW([encoder, decoder], RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    dice = smp.losses.DiceLoss("multiclass", classes=[1] if sparse else None, ignore_index=IGNORED)
    for step in range(1, steps + 1):
        crops = [augment(image=data[i][0], mask=data[i][1]) for i in rng.integers(len(data), size=batch)]
        images = torch.tensor(np.stack([crop["image"] for crop in crops]), device=device).permute(0, 3, 1, 2)
        masks = torch.tensor(np.stack([crop["mask"] for crop in crops]), device=device).long()
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            logits = net.train()(images.contiguous(memory_format=layout)).float()
        optimiser.zero_grad()
        (torch.nn.functional.cross_entropy(logits, masks, ignore_index=IGNORED) + dice(logits, masks)).backward()
        optimiser.step()
        schedule.step()
        yield step


def in_torch(net: torch.nn.Module) -> Forward:
    device = next(net.parameters()).device
    return torch.inference_mode()(lambda batch: net.eval()(torch.from_numpy(batch).to(device)).cpu().numpy())


def class_mask(forward: Forward, image: np.ndarray, size: int) -> np.ndarray:
    """At the image's own size."""
    small = (resized(image, size) - MEAN) / STD
    height, width = small.shape[:2]
    batch = np.pad(small, ((0, -height % 32), (0, -width % 32), (0, 0))).transpose(2, 0, 1)[None]
    logits = forward(batch)[0, :, :height, :width].transpose(1, 2, 0)
    return cv2.resize(np.ascontiguousarray(logits), image.shape[1::-1]).argmax(axis=2).astype(np.uint8)


def object_ids(classes: np.ndarray, least_distance: int) -> np.ndarray:
    distance = ndimage.distance_transform_edt(classes > 0)
    peaks = peak_local_max(distance, least_distance, least_distance / 4, exclude_border=False)
    markers = np.zeros(classes.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return watershed(-distance, markers, mask=classes > 0)


def rows(ids: np.ndarray) -> dict[str, np.ndarray]:
    return regionprops_table(ids, properties=("label", "centroid", "area", "bbox"))


def dice(net: torch.nn.Module, dataset: Dataset, side: str, size: int) -> float:
    shared = total = 0
    for capture, label in dataset.labelled(side):
        true = paint_classes(label, dataset.study)
        found = class_mask(in_torch(net), cv2.imread(dataset.file(capture), cv2.IMREAD_COLOR_RGB), size)
        true, found = true[true != IGNORED] > 0, found[true != IGNORED] > 0
        shared, total = shared + 2 * (true & found).sum(), total + true.sum() + found.sum()
    return float(shared / total)
