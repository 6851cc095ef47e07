"""Fine-tuning timm's ResNet-50, channels-last."""

from collections.abc import Iterator

import albumentations as A
import cv2
import numpy as np
import timm
import torch

from pipeline.data.dataset import Dataset

SIDE, BATCH, RATE = 224, 16, 5e-4


def network(classes: int) -> torch.nn.Module:
    net = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=classes)
    return net.to(memory_format=torch.channels_last)


def pairs(dataset: Dataset, side: str) -> list[tuple[np.ndarray, int]]:
    return [
        (
            cv2.resize(
                cv2.imread(dataset.file(capture), cv2.IMREAD_COLOR_RGB), (SIDE, SIDE), None, 0, 0, cv2.INTER_AREA
            ),
            dataset.study.classes.index(label.choice),
        )
        for capture, label in dataset.labelled(side)
    ]


def train(net: torch.nn.Module, data: list, steps: int, bf16: bool) -> Iterator[int]:
    rng, augment = np.random.default_rng(0), A.Compose([A.D4(), A.Normalize()], seed=0)
    optimiser = torch.optim.AdamW(net.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in range(1, steps + 1):
        chosen = [data[index] for index in rng.integers(len(data), size=BATCH)]
        logits = _logits(net.train(), [augment(image=image)["image"] for image, _ in chosen], bf16)
        optimiser.zero_grad()
        classes = torch.tensor([own for _, own in chosen], device=logits.device)
        torch.nn.functional.cross_entropy(logits, classes).backward()
        optimiser.step()
        schedule.step()
        yield step


@torch.no_grad()
def probabilities(net: torch.nn.Module, data: list) -> np.ndarray:
    normalise = A.Normalize()
    logits = [_logits(net.eval(), [normalise(image=image)["image"]], True) for image, _ in data]
    return torch.cat(logits).softmax(1).cpu().numpy()


def accuracy(net: torch.nn.Module, dataset: Dataset, side: str) -> float:
    data = pairs(dataset, side)
    return float(np.mean(probabilities(net, data).argmax(axis=1) == [own for _, own in data]))


def _logits(net: torch.nn.Module, images: list[np.ndarray], bf16: bool) -> torch.Tensor:
    device = next(net.parameters()).device
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        return net(torch.tensor(np.stack(images), device=device).permute(0, 3, 1, 2)).float()
