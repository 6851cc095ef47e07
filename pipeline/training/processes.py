"""Training under `torchrun`. Without it there is one process, and all this does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed, nn


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def in_step(network: nn.Module, device: torch.device) -> Iterator[nn.Module]:
    """The network to take steps with: its gradients are averaged over all processes."""
    if count() == 1:
        yield network
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield nn.parallel.DistributedDataParallel(network)
    finally:
        distributed.destroy_process_group()
