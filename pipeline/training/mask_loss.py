"""Cross-entropy and Dice, from sums that can be added over frames."""

import torch
from torch import Tensor
from torch.nn import functional

from pipeline.core.records import IGNORED


def enlarged(logits: Tensor, targets: Tensor) -> Tensor:
    """(N, maps, H, W), at the size of the (N, H, W, 2) targets."""
    size = targets.shape[1:3]
    return logits if logits.shape[2:] == size else functional.interpolate(logits.contiguous(), size, mode="bilinear")


def sums(logits: Tensor, targets: Tensor, classes: int) -> Tensor:
    """(5, maps): cross-entropy, pixels, overlap, found and true, for each class but background and for any cores."""
    logits, true_classes = enlarged(logits, targets), targets[..., 0].long()
    known = (true_classes != IGNORED)[:, None]
    log_shares = logits[:, :classes].log_softmax(1)
    entropy = functional.nll_loss(log_shares, true_classes, ignore_index=IGNORED, reduction="sum")
    found = log_shares[:, 1:].exp()
    truth = true_classes[:, None] == torch.arange(1, classes, device=logits.device).view(-1, 1, 1)
    if logits.shape[1] > classes:
        core, true_core = logits[:, -1:], targets[:, None, ..., 1] > 0
        entropy = entropy + functional.binary_cross_entropy_with_logits(
            core, true_core.float(), known.float(), reduction="sum"
        )
        found, truth = torch.cat([found, core.sigmoid()], 1), torch.cat([truth, true_core], 1)
    found = found * known
    overlap, true_size = (found * truth).sum((0, 2, 3)), truth.sum((0, 2, 3))
    totals = [entropy.expand_as(overlap), known.sum().expand_as(overlap)]
    return torch.stack([*totals, overlap, found.sum((0, 2, 3)), true_size])


def cross_entropy(totals: Tensor) -> Tensor:
    return totals[0, 0] / totals[1, 0].clamp(min=1)


def with_dice(totals: Tensor) -> Tensor:
    """Dice counts only the classes that are there: on an absent one it would push a rare class out of existence."""
    overlap, found, true = totals[2:]
    shortfall = (1 - (2 * overlap + 1) / (found + true + 1)) * (true > 0)
    return cross_entropy(totals) + shortfall.sum() / (true > 0).sum().clamp(min=1)
