"""Learning masks from crops. For objects the network also learns each one's core, which its neighbour never touches."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.inference.frames import padded
from pipeline.records import IGNORED
from pipeline.training import crops
from pipeline.training.networks.encoder import Encoder
from pipeline.training.networks.segmenter import Segmenter
from pipeline.training.recipe import Recipe
from pipeline.training_set import Example, TrainingSet

ENCODER, DEEPEST_STRIDE = "resnet18.tv_in1k", 16
FROZEN = ("conv1", "bn1", "layer1")
CROP, BATCH = 128, 8
ON_OBJECT_SHARE = 0.7
SLIDE_SHARE = 0.5
CORE_DEPTH = 0.35  # of the way from an object's edge to its deepest point
MOST_BYTES_KEPT = 1 << 30
MOST_VAL_PIXELS = 8_000_000
POINTS_A_CLASS = 256


@dataclass(frozen=True)
class Loaded:
    image: np.ndarray  # (H, W, 3) uint8
    target: np.ndarray  # (H, W, 2) uint8: class id, and 1 in an object's core
    objects: np.ndarray | None  # (H, W) uint16
    points: np.ndarray  # (N, 2) x, y of some labelled pixels


class Segmentation(Recipe):
    learning_rate, encoder_rate = 4e-3, 5e-4

    def __init__(self, data: TrainingSet) -> None:
        super().__init__(data)
        self._train = data.side("train")
        self._classes = len(data.schema.classes) + 1
        self._kept: dict[Example, Loaded] = {}
        self._bytes_kept = 0
        # Between drawing by capture and by labelled pixel. Empty captures are drawn too.
        areas = np.array([example.area for example in self._train], float)
        weights = np.sqrt(areas + 0.1 * areas.mean() + 1)
        self._chances = weights / weights.sum()

    def network(self) -> nn.Module:
        encoder = Encoder(ENCODER, DEEPEST_STRIDE)
        encoder.freeze(*FROZEN)
        return Segmenter(encoder, self._classes, self.data.schema.has_objects)

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        pairs = [
            self._crop(self._load(self._train[index]), rng)
            for index in rng.choice(len(self._train), BATCH, p=self._chances)
        ]
        return np.stack([image for image, _ in pairs]), np.stack([target for _, target in pairs])

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return _loss_from(self._sums(logits, targets))

    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        sums, pixels = [], 0
        counts = torch.zeros(2, device=device)
        for example in self.data.side("val"):
            loaded = self._load(example)
            height, width = loaded.image.shape[:2]
            logits = network(torch.tensor(padded(loaded.image)[None], device=device))[0][..., :height, :width]
            target = torch.tensor(loaded.target[None], device=device)
            sums.append(self._sums(logits, target))
            truth, found = target[..., 0], logits[:, : self._classes].max(1).indices
            known = truth != IGNORED
            counts += torch.stack(
                [2 * ((found == truth) & (truth > 0)).sum(), ((found > 0) & known).sum() + ((truth > 0) & known).sum()]
            )
            if (pixels := pixels + height * width) > MOST_VAL_PIXELS:
                break
        return {"loss": float(_loss_from(torch.stack(sums).sum(0))), "dice": float(counts[0] / counts[1].clamp(min=1))}

    def _sums(self, logits: Tensor, targets: Tensor) -> Tensor:
        """(5, maps): cross-entropy, pixels, overlap, found and true, for each class but background and the cores."""
        classes = targets[..., 0].long()
        known = (classes != IGNORED)[:, None]
        log_shares = logits[:, : self._classes].log_softmax(1)
        entropy = functional.nll_loss(log_shares, classes, ignore_index=IGNORED, reduction="sum")
        found = log_shares[:, 1:].exp()
        truth = classes[:, None] == torch.arange(1, self._classes, device=logits.device).view(-1, 1, 1)
        if self.data.schema.has_objects:
            core, true_core = logits[:, -1:], targets[:, None, ..., 1] > 0
            entropy = entropy + functional.binary_cross_entropy_with_logits(
                core, true_core.float(), known.float(), reduction="sum"
            )
            found, truth = torch.cat([found, core.sigmoid()], 1), torch.cat([truth, true_core], 1)
        found = found * known
        overlap, true_size = (found * truth).sum((0, 2, 3)), truth.sum((0, 2, 3))
        totals = [entropy.expand_as(overlap), known.sum().expand_as(overlap)]
        return torch.stack([*totals, overlap, found.sum((0, 2, 3)), true_size])

    def _crop(self, loaded: Loaded, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        extent = np.array(loaded.image.shape[1::-1])
        centre = rng.uniform(0, extent)
        if len(loaded.points) and rng.random() < ON_OBJECT_SHARE:
            centre = rng.choice(loaded.points) + rng.uniform(-0.4, 0.4, 2) * CROP
        margin = np.minimum(extent, CROP) / 2
        matrix = crops.placement(rng, centre.clip(margin, extent - margin), CROP, crops.SCALE_JITTER)
        image, target = crops.warp_image(loaded.image, matrix, CROP), crops.warp_target(loaded.target, matrix, CROP)
        if loaded.objects is not None and len(loaded.points) and rng.random() < SLIDE_SHARE:
            x, y = point = rng.choice(loaded.points)
            matrix = crops.placement(rng, point, CROP, crops.SCALE_JITTER)
            own = cv2.warpAffine(loaded.objects, matrix, (CROP, CROP), flags=cv2.INTER_NEAREST) == loaded.objects[y, x]
            if not (own[[0, -1]].any() or own[:, [0, -1]].any()):
                donor_target = crops.warp_target(loaded.target, matrix, CROP) * own[..., None]
                crops.slide_in(image, target, crops.warp_image(loaded.image, matrix, CROP), donor_target, rng)
        return crops.relit(image, rng), target

    def _load(self, example: Example) -> Loaded:
        if example in self._kept:
            return self._kept[example]
        classes = self.data.ids(example, "masks")
        objects = self.data.ids(example, "instances") if self.data.schema.has_objects else None
        target = np.dstack([classes, np.zeros_like(classes) if objects is None else cores(objects)])
        loaded = Loaded(self.data.image(example), target, objects, self._points(classes))
        if self._bytes_kept < MOST_BYTES_KEPT:
            self._kept[example] = loaded
            self._bytes_kept += 7 * classes.size
        return loaded

    def _points(self, classes: np.ndarray) -> np.ndarray:
        """As many on each class that is there, so that a rare one is not drowned by its neighbours."""
        pixels = [np.flatnonzero(classes == number) for number in range(1, self._classes)]
        chosen = [own[np.linspace(0, len(own) - 1, POINTS_A_CLASS).astype(int)] for own in pixels if len(own)]
        rows, columns = np.divmod(np.array(chosen, int).ravel(), classes.shape[1])
        return np.column_stack([columns, rows])


def cores(objects: np.ndarray) -> np.ndarray:
    """(H, W) uint8: 1 well inside each object of an (H, W) id image."""
    kernel = np.ones((3, 3), np.uint8)
    inside = (cv2.dilate(objects, kernel) == cv2.erode(objects, kernel)) & (objects > 0)
    depth = np.minimum(cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5), max(objects.shape))[inside] + 1
    deepest = np.zeros(int(objects.max()) + 1, np.float32)
    np.maximum.at(deepest, objects[inside], depth)
    core = np.zeros(objects.shape, np.uint8)
    core[inside] = depth > CORE_DEPTH * deepest[objects[inside]]
    return core


def _loss_from(sums: Tensor) -> Tensor:
    """Dice counts only the classes that are there: on an absent one it would push a rare class out of existence."""
    entropy, pixels, overlap, found, true = sums
    shortfall = (1 - (2 * overlap + 1) / (found + true + 1)) * (true > 0)
    return entropy[0] / pixels[0].clamp(min=1) + shortfall.sum() / (true > 0).sum().clamp(min=1)
