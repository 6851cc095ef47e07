"""What each cell of a detector should say, and how far it is from that, after TTFNet (Liu and others, 2020)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from pipeline.training.networks.detector import STRIDE

HEAT, WEIGHT, CLASS, KNOWN, REACH = 0, 1, 2, 3, slice(4, 8)
SPREAD = 0.15  # of a box's side: the deviation of the bell on its centre
LEAST_HEAT = 0.1  # of a cell that learns the box
BOX_WEIGHT = 3.0


def cell_targets(boxes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(8, rows, columns), from (N, 5) corners in pixels with their class, and the cells to learn from."""
    target = np.zeros((8, *known.shape), np.float32)
    target[KNOWN] = known
    ys, xs = (STRIDE * (np.arange(count, dtype=np.float32) + 0.5) for count in known.shape)
    for left, top, right, bottom, number in boxes.tolist():
        (rows, down), (columns, across) = _bell(ys, top, bottom), _bell(xs, left, right)
        heat, own = np.outer(down, across), target[:, rows, columns]
        takes = heat > own[HEAT]
        weight = heat * (heat >= LEAST_HEAT)
        x, y = xs[columns], ys[rows, None]
        layers: tuple[np.ndarray | float, ...] = (
            heat,
            weight / weight.sum(),
            number,
            1,
            x - left,
            y - top,
            right - x,
            bottom - y,
        )
        for layer, values in zip(own, layers, strict=True):
            np.copyto(layer, values, where=takes)
    return target


def box_loss(maps: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Summed over the boxes, and how many those are."""
    logit, heat = maps[:, 0], targets[:, HEAT]
    chance, is_centre = logit.sigmoid(), heat == 1
    missed = -((1 - chance) ** 2) * functional.logsigmoid(logit)
    false = -((1 - heat) ** 4) * chance**2 * functional.logsigmoid(-logit) * targets[:, KNOWN]
    learns = targets[:, WEIGHT] > 0
    found, true = maps.permute(0, 2, 3, 1)[learns], targets.permute(0, 2, 3, 1)[learns]
    signs = torch.tensor([-1, -1, 1, 1], device=maps.device)
    astray = generalized_box_iou_loss(found[:, 1:5] * signs, true[:, REACH] * signs)
    confused = functional.cross_entropy(found[:, 5:], true[:, CLASS].long(), reduction="none")
    total = torch.where(is_centre, missed, false).sum() + ((BOX_WEIGHT * astray + confused) * true[:, WEIGHT]).sum()
    return total, is_centre.sum()


def _bell(centres: np.ndarray, start: float, end: float) -> tuple[slice, np.ndarray]:
    """Along one axis: the cells that the box covers, and their heat, which is 1 in the nearest."""
    cells = slice(min(int(start // STRIDE), len(centres) - 1), int(end // STRIDE) + 1)
    distances = ((centres[cells] - (start + end) / 2 + 1e-3) / max(SPREAD * (end - start), STRIDE / 3)) ** 2
    return cells, np.exp((distances.min() - distances) / 2)
