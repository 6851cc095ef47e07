"""A paper's own recipe: whole frames, plain cross-entropy, and Adam at one rate for so many epochs."""

import math

import torch
from torch import nn

from pipeline.core.paper_settings import PAPERS
from pipeline.core.study import TrainParams
from pipeline.data.training_set import TrainingSet
from pipeline.training import processes
from pipeline.training.recipe import Recipe


class Published(Recipe):
    def __init__(self, data: TrainingSet, params: TrainParams) -> None:
        super().__init__(data, params)
        self.paper = PAPERS[params.recipe]
        self.steps = math.ceil(self.paper.epochs * len(data.side("train")) / self.paper.batch / processes.count())

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        return torch.optim.Adam(network.parameters(), self.paper.learning_rate, fused=True)

    def pace(self, step: int) -> float:
        return 1.0
