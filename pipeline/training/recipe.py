"""All that the loop needs to know about a task."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.training_set import TrainingSet


class Recipe(ABC):
    learning_rate: float
    encoder_rate: float
    starts_useful = False  # then the weights after `prepare` compete with the checkpoints

    def __init__(self, data: TrainingSet) -> None:
        self.data = data

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(N, H, W, 3) uint8 images and their targets."""

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor) -> Tensor: ...

    @abstractmethod
    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        """Figures on `val`. The checkpoint with the lowest "loss" is kept."""

    def prepare(self, network: nn.Module, device: torch.device) -> dict[str, Any]:
        """Anything to do before the first step. What it returns is stored with the trained network."""
        return {}
