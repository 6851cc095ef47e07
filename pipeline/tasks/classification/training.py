"""Learning classes: fit the head on frozen features, then tune the encoder from that good start."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.core.study import Schema, TrainParams
from pipeline.data.training_set import Example, TrainingSet
from pipeline.inference.frames import squared
from pipeline.support.progress import log
from pipeline.training import crops
from pipeline.training.hardware import mixed_precision
from pipeline.training.networks.classifier import Classifier
from pipeline.training.networks.encoder import Encoder, takes_one_size
from pipeline.training.networks.parts import Spec
from pipeline.training.published import Published
from pipeline.training.recipe import Recipe

BATCH = 16
VIEWS_A_CAPTURE, LEAST_STEPS, MOST_STEPS = 20, 300, 400
SMOOTHING = 0.1
MANY_CLASSES = 6
MARK_WEIGHT = 0.5
PROBE_PENALTY = 100  # scikit-learn's alpha
MOST_SHIFT, MOST_TINT = 0.04, 1.01
GAINS, MOST_MEASURED = (1.05, 1.4), 200
FOLDS = 5
MOST_CHECKED = 500  # of `val`, whose order is that of its hashes


class OwnEncoder(NamedTuple):
    name: str
    frozen: tuple[str, ...]
    share: float  # of the learning rate


class Classification(Recipe):
    learning_rate, encoder_share = 1e-3, 1 / 5
    is_square = True
    chooses_on_val = False  # `val` fixes the thresholds, which hold only if it had no say in the network

    def __init__(self, data: TrainingSet, params: TrainParams) -> None:
        super().__init__(data, params)
        if params.model == "default":
            self.encoder_share = own_encoder(data.schema).share
        self._train = data.side("train")
        self._classes = self._class_ids(self._train)
        # Between drawing by capture and by class: a rare defect is seen often, and is not taken for common.
        weights = np.bincount(self._classes)[self._classes] ** -0.5
        self._chances = weights / weights.sum()

    def enough_steps(self) -> int:
        return int(np.clip(VIEWS_A_CAPTURE * len(self.data.one_turn_each()) // BATCH, LEAST_STEPS, MOST_STEPS))

    def prepare(self, network: nn.Module, device: torch.device) -> dict[str, Any]:
        """Also gives each capture the verdict of a head that never saw it, which is how wrong labels are found."""
        if not isinstance(network, Classifier):
            return {}
        examples = self.data.one_turn_each()
        if marked := sum(example.area > 0 for example in examples) * (not self.params.roi):
            log.info(f"Outlines or boxes show where to look on {marked:,} of the {len(examples):,} training photos.")
        with torch.no_grad(), mixed_precision(device):
            features = self._outputs(network.eval(), examples, device, 1)
        scaled = network.standardise(features).cpu().numpy()
        classes = self._class_ids(examples)
        weight, bias = self._probe(scaled, classes)
        network.head.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        unseen = {}
        folds = np.argsort(np.argsort(classes, kind="stable")) % FOLDS
        for fold in np.unique(folds):
            weight, bias = self._probe(scaled[folds != fold], classes[folds != fold])
            for index in np.flatnonzero(folds == fold):
                shares = torch.tensor(weight @ scaled[index] + bias).softmax(0)
                unseen[examples[index].capture] = [round(float(share), 4) for share in shares]
        return {"unseen_probabilities": unseen}

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self._batch_of(rng.choice(len(self._train), BATCH, p=self._chances), rng)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets, label_smoothing=SMOOTHING)

    def training_loss(self, outputs: Sequence[Tensor], targets: Tensor) -> Tensor:
        classes = targets[:, 0, 0, 0].long()
        loss = self.loss(outputs[0], classes)
        has_heat = len(outputs) == len(Classifier.outputs)
        return loss + MARK_WEIGHT * heat_astray(outputs[2], classes, targets[..., 1]) if has_heat else loss

    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        examples = self.data.side("val")[:MOST_CHECKED]
        logits = self._outputs(network, examples, device, 0)
        truth = torch.tensor(self._class_ids(examples), device=device)
        return {"loss": float(self.loss(logits, truth)), "accuracy": float((logits.argmax(1) == truth).float().mean())}

    def _batch_of(self, chosen: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Targets are (N, H, W, 2): the class, which is the same throughout, and 1 in a mark."""
        images, marks = map(np.stack, zip(*(self._jittered(self._train[i], rng) for i in chosen), strict=True))
        classes = np.broadcast_to(self._classes[chosen, None, None].astype(np.uint8), marks.shape)
        return images, np.stack([classes, marks], axis=3)

    def _jittered(self, example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Gently: a crop that loses the defect teaches a lie, and grades go by size and by colour."""
        image = squared(self.data.image(example), self.params.roi)
        has_mark = example.area and not self.params.roi
        mark = squared(self.data.ids(example, "masks")) if has_mark else np.zeros(image.shape[:2], np.uint8)
        centre, way = len(image) * (0.5 + rng.uniform(-MOST_SHIFT, MOST_SHIFT, 2)), rng.choice([-1, 1])
        image, mark = (crops.around(layer[:, ::way], centre, len(layer)) for layer in (image, mark))
        return crops.apply(crops.lighting(self._most_gain, MOST_TINT), rng, image=image)["image"], mark

    @cached_property
    def _most_gain(self) -> float:
        """Photos are relit by as much as those of one class differ."""
        examples = self.data.one_turn_each()[:MOST_MEASURED]
        lights, classes = np.log([self.data.image(own).mean() + 1 for own in examples]), self._class_ids(examples)
        usual = np.bincount(classes, lights)[classes] / np.bincount(classes)[classes]
        return float(np.exp(np.std(lights - usual)).clip(*GAINS))

    def _class_ids(self, examples: list[Example]) -> np.ndarray:
        return np.array([self.data.schema.classes.index(str(example.choice)) for example in examples], np.int64)

    def _outputs(self, network: nn.Module, examples: list[Example], device: torch.device, output: int) -> Tensor:
        chunks = (examples[start : start + BATCH] for start in range(0, len(examples), BATCH))
        batches = (
            np.stack([squared(self.data.image(example), self.params.roi) for example in chunk]) for chunk in chunks
        )
        return torch.cat([network(torch.tensor(batch, device=device))[output].float() for batch in batches])

    def _probe(self, features: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logistic regression, as a weight and a bias for every class. One that was not seen is never chosen."""
        from sklearn.linear_model import LogisticRegression

        count, seen = len(self.data.schema.classes), np.unique(classes)
        weight, bias = np.zeros((count, features.shape[1])), np.full(count, -10.0)
        bias[seen] = 0
        if len(seen) > 1:
            probe = LogisticRegression(alpha=PROBE_PENALTY, max_iter=1000).fit(features, classes)
            halves = np.array([-0.5, 0.5]) if len(seen) == 2 else np.ones(len(seen))
            weight[seen], bias[seen] = halves[:, None] * probe.coef_, halves * probe.intercept_
        return weight, bias


class PublishedClassification(Published, Classification):
    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return self._batch_of(rng.integers(len(self._train), size=self.paper.batch), rng)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(logits, targets)


def heat_astray(heat: Tensor, classes: Tensor, marks: Tensor) -> Tensor:
    """How far the (N, classes, h, w) heat for each photo's class is from lying on its mark. Without a mark it is 0."""
    heat = heat.float()
    own = (heat - heat.mean(1, keepdim=True))[torch.arange(len(heat)), classes]
    marked = functional.adaptive_max_pool2d(marks.float(), own.shape[1:]).flatten(1)
    return -((own.flatten(1).log_softmax(1) * marked).sum(1) / marked.sum(1).clamp(min=1)).mean()


def network(spec: Spec, name: str | None = None) -> nn.Module:
    own = own_encoder(spec.schema)
    options = {"img_size": spec.side} if name and takes_one_size(name) else {}
    encoder = Encoder(name or own.name, spec.pretrained, 32, **options)
    if spec.pretrained and not name:
        encoder.freeze(*own.frozen)
    return Classifier(encoder, spec.classes)


def own_encoder(schema: Schema) -> OwnEncoder:
    """A ResNet learns small defects best, and an EfficientNet tells many like classes apart best."""
    if len(schema.classes) < MANY_CLASSES:
        return OwnEncoder("resnet18.tv_in1k", ("conv1", "bn1", "layer1"), 0.3)
    return OwnEncoder("efficientnet_b0.ra_in1k", ("conv_stem", "bn1", "blocks.0", "blocks.1"), 1)


RECIPE, PAPER_RECIPE = Classification, PublishedClassification
