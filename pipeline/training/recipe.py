"""All that the loop needs to know about a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.core.study import TrainParams
from pipeline.data.training_set import TrainingSet
from pipeline.inference.card import Processing
from pipeline.inference.frames import rounded_up
from pipeline.training import processes
from pipeline.training.models import model_for
from pipeline.training.networks.parts import Spec

WARM_UP_SHARE, LEAST_WARM_UP = 0.05, 20
WEIGHT_DECAY = 0.02


class Recipe(ABC):
    learning_rate: float
    encoder_share: float  # of that rate, for the layers that are pretrained
    is_square = False  # the network then takes one size of input, and not any
    chooses_on_val = True  # or else the last weights are kept

    def __init__(self, data: TrainingSet, params: TrainParams) -> None:
        self.data, self.params = data, params
        self.model = model_for(params, data.schema)
        self.pretrained = self.model.has_weights and params.pretrained is not False
        self.processing = Processing(model=params.model, letterbox=self.model.letterbox, roi=params.roi)

    @cached_property
    def steps(self) -> int:
        """Each process brings a batch to every step."""
        return math.ceil((self.params.steps or self.enough_steps()) / processes.count())

    def network(self) -> nn.Module:
        return self.model.build(Spec(self.data.schema, rounded_up(self.data.size), self.pretrained))

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        rate = self.model.learning_rate or self.learning_rate
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, weights in network.named_parameters():
            if weights.requires_grad:
                share = self.encoder_share if self.pretrained and name.startswith("encoder.") else 1
                groups.setdefault((rate * share, WEIGHT_DECAY if weights.ndim > 1 else 0), []).append(weights)
        settings = [{"params": own, "lr": rate, "weight_decay": decay} for (rate, decay), own in groups.items()]
        return torch.optim.AdamW(settings, betas=(0.9, 0.99), fused=True)

    def pace(self, step: int) -> float:
        """The share of the learning rate at a step, counted from 1: up, and then straight down."""
        warm_up = max(min(LEAST_WARM_UP, self.steps / 4), WARM_UP_SHARE * self.steps)
        return min(step / warm_up, (self.steps - step + 1) / ((1 - WARM_UP_SHARE) * self.steps), 1)

    @abstractmethod
    def enough_steps(self) -> int:
        """For `auto`. They follow from the data and never from the clock, so that every machine trains alike."""

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(N, H, W, 3) uint8 images and their targets."""

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor) -> Tensor: ...

    def training_loss(self, outputs: Sequence[Tensor], targets: Tensor) -> Tensor:
        return self.loss(outputs[0], targets)

    @abstractmethod
    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        """Figures on `val`. The lowest "loss" marks the best checkpoint."""

    def prepare(self, network: nn.Module, device: torch.device) -> dict[str, Any]:
        """Anything to do before the first step. What it returns is stored with the trained network."""
        return {}
