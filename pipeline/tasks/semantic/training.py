"""Learning masks from crops."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from pipeline.core.records import IGNORED
from pipeline.core.study import TrainParams
from pipeline.data.training_set import Example, TrainingSet
from pipeline.inference.frames import padded, rounded_up
from pipeline.training import crops, mask_loss
from pipeline.training.kept_frames import KeptFrames
from pipeline.training.networks.encoder import dense_encoder
from pipeline.training.networks.parts import Spec
from pipeline.training.networks.segmenter import Segmenter
from pipeline.training.published import Published
from pipeline.training.recipe import Recipe

CROP, BATCH, STEPS = 128, 8, 2400
ON_OBJECT_SHARE = 0.7
MOST_SCALE, MOST_GAIN, MOST_TINT = 1.55, 1.28, 1.06
PATCH = 2 * CROP  # which a crop is turned and scaled from
MOST_VAL_PIXELS, VAL_PIXELS_A_STEP = 8_000_000, 6_000  # checks then take a tenth of the time
POINTS_A_CLASS = 256


class Loaded(NamedTuple):
    image: np.ndarray  # (H, W, 3) uint8
    target: np.ndarray  # (H, W, 2) uint8: class id, and 1 in an object's core
    objects: np.ndarray  # (H, W) ids
    points: np.ndarray  # (N, 2) x, y of some labelled pixels


class Segmentation(Recipe):
    learning_rate, encoder_share = 4e-3, 1 / 8

    def __init__(self, data: TrainingSet, params: TrainParams) -> None:
        super().__init__(data, params)
        self._train = data.side("train")
        self._classes = len(data.schema.classes) + 1
        self._load = KeptFrames(self._read)
        # Between drawing by capture and by labelled pixel. Empty captures are drawn too.
        areas = np.array([example.area for example in self._train], float)
        weights = np.sqrt(areas + 0.1 * areas.mean() + 1)
        self._chances = weights / weights.sum()

    def enough_steps(self) -> int:
        return STEPS

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        pairs = [
            self._crop(self._load(self._train[index]), rng)
            for index in rng.choice(len(self._train), BATCH, p=self._chances)
        ]
        return np.stack([image for image, _ in pairs]), np.stack([target for _, target in pairs])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return mask_loss.with_dice(mask_loss.sums(logits, targets, self._classes))

    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        sums, pixels = [], 0
        counts = torch.zeros(2, device=device)
        for example in self.data.side("val"):
            loaded = self._load(example)
            image = padded(loaded.image)
            margins = (0, image.shape[0] - loaded.image.shape[0], 0, image.shape[1] - loaded.image.shape[1])
            marks = cv2.copyMakeBorder(loaded.target, *margins, cv2.BORDER_CONSTANT, value=(IGNORED, 0))
            target = torch.tensor(marks[None], device=device)
            logits = mask_loss.enlarged(network(torch.tensor(image[None], device=device))[0], target)
            sums.append(mask_loss.sums(logits, target, self._classes))
            truth, found = target[..., 0], logits[:, : self._classes].max(1).indices
            known = truth != IGNORED
            counts += torch.stack(
                [2 * ((found == truth) & (truth > 0)).sum(), ((found > 0) & known).sum() + ((truth > 0) & known).sum()]
            )
            if (pixels := pixels + marks[..., 0].size) > min(MOST_VAL_PIXELS, VAL_PIXELS_A_STEP * self.steps):
                break
        loss = mask_loss.with_dice(torch.stack(sums).sum(0))
        return {"loss": float(loss), "dice": float(counts[0] / counts[1].clamp(min=1))}

    def _crop(self, loaded: Loaded, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        extent = np.array(loaded.image.shape[1::-1])
        centre = rng.uniform(0, extent)
        if len(loaded.points) and rng.random() < ON_OBJECT_SHARE:
            centre = rng.choice(loaded.points) + rng.uniform(-0.4, 0.4, 2) * CROP
        margin = np.minimum(extent, CROP) / 2
        image, target = self._placed(loaded, centre.clip(margin, extent - margin), rng)
        return self._finished(loaded, image, target, rng), target

    def _finished(self, loaded: Loaded, image: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return crops.apply(crops.lighting(MOST_GAIN, MOST_TINT), rng, image=image)["image"]

    def _placed(
        self, loaded: Loaded, centre: np.ndarray, rng: np.random.Generator, within: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The target is 0 outside `within`, which is a (PATCH, PATCH) mask."""
        image, target = (
            crops.around(loaded.image, centre, PATCH),
            crops.around(loaded.target, centre, PATCH, (IGNORED, 0)),
        )
        target = target if within is None else cv2.copyTo(target, within.view(np.uint8))
        placed = crops.apply(crops.placement(CROP, MOST_SCALE), rng, image=image, mask=target)
        return placed["image"], placed["mask"]

    def _objects(self, example: Example, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's object, and whether it is in that one's core. Plain masks have neither."""
        return np.zeros_like(classes), np.zeros_like(classes)

    def _read(self, example: Example) -> Loaded:
        classes = self.data.ids(example, "masks")
        image, (objects, cores) = self.data.image(example), self._objects(example, classes)
        if self.model.letterbox:
            image = padded(image, letterbox=True)
            margins = [(0, len(image) - side) for side in classes.shape]
            classes, objects, cores = (np.pad(layer, margins) for layer in (classes, objects, cores))
        return Loaded(image, np.dstack([classes, cores]), objects, self._points(classes))

    def _points(self, classes: np.ndarray) -> np.ndarray:
        """As many on each class that is there, so that a rare one is not drowned by its neighbours."""
        pixels = [np.flatnonzero(classes == number) for number in range(1, self._classes)]
        chosen = [own[np.linspace(0, len(own) - 1, POINTS_A_CLASS).astype(int)] for own in pixels if len(own)]
        rows, columns = np.divmod(np.array(chosen, int).ravel(), classes.shape[1])
        return np.column_stack([columns, rows])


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


def network(spec: Spec, name: str | None = None, cores: bool = False, thinned: Sequence[str] = ()) -> nn.Module:
    return Segmenter(dense_encoder(name, spec.pretrained, thinned), spec.classes, cores)


RECIPE, PAPER_RECIPE = Segmentation, PublishedSegmentation
