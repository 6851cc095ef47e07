"""A paper's own recipe: whole frames, plain cross-entropy, and Adam at one rate for so many epochs."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.core.paper_settings import PAPERS
from pipeline.core.records import IGNORED
from pipeline.core.study import TrainParams
from pipeline.data.training_set import TrainingSet
from pipeline.inference.frames import rounded_up
from pipeline.tasks.classification.training import Classification
from pipeline.tasks.semantic.training import Segmentation
from pipeline.training import mask_loss, processes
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


class PublishedSegmentation(Published, Segmentation):
    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        frames = [self._load(self._train[index]) for index in rng.integers(len(self._train), size=self.paper.batch)]
        height, width = (rounded_up(max(frame.image.shape[axis] for frame in frames)) for axis in (0, 1))
        images, targets = [], []
        for frame in frames:
            margins = (0, height - frame.image.shape[0], 0, width - frame.image.shape[1])
            images.append(cv2.copyMakeBorder(frame.image, *margins, cv2.BORDER_REPLICATE))
            targets.append(cv2.copyMakeBorder(frame.target, *margins, cv2.BORDER_CONSTANT, value=(IGNORED, 0)))
        return np.stack(images), np.stack(targets)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return mask_loss.cross_entropy(mask_loss.sums(logits, targets, self._classes))


class PublishedClassification(Published, Classification):
    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self._batch_of(rng.integers(len(self._train), size=self.paper.batch), rng)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets)
