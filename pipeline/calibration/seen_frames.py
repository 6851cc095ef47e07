"""The frames that a model is calibrated on."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.core.records import Prediction
from pipeline.data.dataset import Dataset
from pipeline.data.training_set import Example, TrainingSet
from pipeline.inference.card import Card
from pipeline.inference.engine import Engine
from pipeline.support.parallel import parallel_map
from pipeline.tasks.registry import task_of

MOST_COMPARED = 32


@dataclass(frozen=True)
class SeenFrames:
    dataset: Dataset
    data: TrainingSet
    train: Sequence[Example]
    val: Sequence[Example]

    def predict(self, card: Card, engine: Engine, examples: Sequence[Example]) -> list[Prediction]:
        def one(example: Example) -> Prediction:
            image = self.data.image(example)
            prediction: Prediction = task_of(card).decoder.decode(card, engine, image, image.shape[1::-1])
            return prediction

        return list(parallel_map(one, examples, "Calibrating"))
