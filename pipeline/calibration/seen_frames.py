"""The frames that a model is calibrated on."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.core.records import Capture, Label, Prediction, Size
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
        return list(parallel_map(lambda example: self._decode(card, engine, example), examples, "Calibrating"))

    def judge_val(self, card: Card, engine: Engine) -> list[tuple[Capture, Label, Prediction]]:
        """At each capture's own size."""
        labelled = {capture.id: (capture, label) for capture, label in self.dataset.labelled("val")}

        def one(example: Example) -> tuple[Capture, Label, Prediction]:
            capture, label = labelled[example.capture]
            return capture, label, self._decode(card, engine, example, capture.size)

        return list(parallel_map(one, self.val, "Calibrating"))

    def _decode(self, card: Card, engine: Engine, example: Example, size: Size | None = None) -> Prediction:
        image = self.data.image(example)
        prediction: Prediction = task_of(card).decoder.decode(card, engine, image, size or image.shape[1::-1])
        return prediction
