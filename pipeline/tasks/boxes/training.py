"""Learning boxes from crops."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from pipeline.core.records import IGNORED
from pipeline.core.study import TrainParams
from pipeline.data.training_set import Example, TrainingSet
from pipeline.inference.frames import padded, rounded_up
from pipeline.tasks.boxes.targets import box_loss, cell_targets
from pipeline.training import crops
from pipeline.training.kept_frames import KeptFrames
from pipeline.training.networks.detector import STRIDE, Detector
from pipeline.training.networks.encoder import dense_encoder
from pipeline.training.networks.parts import Spec
from pipeline.training.recipe import Recipe

STEPS, PIXELS_A_STEP = 1000, 8 * 128**2
LEAST_CROP, MOST_CROP = 128, 256
ON_BOX_SHARE = 0.7
MOST_SCALE, MOST_STRETCH, MOST_GAIN, MOST_TINT = 1.35, 1.1, 1.28, 1.06
LEAST_SHOWN = 0.4  # of a box. With less in the crop, it is neither to be found nor wrong to find
MOST_VAL_PIXELS, VAL_PIXELS_A_STEP = 8_000_000, 6_000


class Detection(Recipe):
    learning_rate, encoder_share = 3e-3, 1 / 8
    chooses_on_val = False  # a focal loss rises on `val` while the boxes still improve

    def __init__(self, data: TrainingSet, params: TrainParams) -> None:
        super().__init__(data, params)
        self._train = data.side("train")
        self._frames = KeptFrames(self._read)
        boxes = {example.capture: data.boxes(example) for example in data.one_turn_each()}
        weights = np.sqrt([len(boxes[example.capture]) + 0.5 for example in self._train])
        self._chances = weights / weights.sum()
        every = np.concatenate(list(boxes.values()))
        large = data.size * np.percentile((every[:, 2:4] - every[:, :2]).mean(axis=1), 90)
        self._side = int(np.clip(rounded_up(int(1.5 * large)), LEAST_CROP, MOST_CROP))

    def enough_steps(self) -> int:
        return STEPS

    def batch(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        chosen = rng.choice(len(self._train), max(4, PIXELS_A_STEP // self._side**2), p=self._chances)
        images, targets = zip(*(self._crop(self._train[index], rng) for index in chosen), strict=True)
        return np.stack(images), np.stack(targets)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        total, boxes = box_loss(logits, targets)
        return total / boxes.clamp(min=len(targets))

    def validate(self, network: nn.Module, device: torch.device) -> dict[str, float]:
        sums, pixels = torch.zeros(2, device=device), 0
        for example in self.data.side("val"):
            image, known, boxes = self._frames(example)
            image = padded(image)
            target = cell_targets(boxes, _cells(known, np.eye(2, 3), image.shape[1::-1]))
            maps = network(torch.tensor(image[None], device=device))[0]
            sums += torch.stack(box_loss(maps, torch.tensor(target[None], device=device)))
            if (pixels := pixels + known.size) > min(MOST_VAL_PIXELS, VAL_PIXELS_A_STEP * self.steps):
                break
        return {"loss": float(sums[0] / sums[1].clamp(min=1))}

    def _crop(self, example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Never tilted, which would loosen every box."""
        (image, known, boxes), side = self._frames(example), self._side
        scale = MOST_SCALE ** rng.uniform(-1, 1) * MOST_STRETCH ** rng.uniform(-1, 1, 2)
        extent = np.array(known.shape[::-1])
        centre = rng.uniform(0, extent)
        if len(boxes) and rng.random() < ON_BOX_SHARE:
            of_one_class = boxes[boxes[:, 4] == rng.choice(np.unique(boxes[:, 4]))]
            centre = rng.choice(of_one_class)[:4].reshape(2, 2).mean(axis=0) + rng.uniform(-0.4, 0.4, 2) * side / scale
        margin = np.minimum(extent, 0.8 * side / scale) / 2
        scale[0] *= rng.choice([-1, 1])
        shift = side / 2 - scale * centre.clip(margin, extent - margin)
        move = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])  # OpenCV counts from the pixels' centres
        crop = cv2.warpAffine(image, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
        cells = _cells(known, move, (side, side))
        corners = np.sort(boxes[:, :4].reshape(-1, 2, 2) * scale + shift, axis=1)
        inside = corners.clip(0, side)
        shown = np.diff(inside, axis=1).prod(axis=(1, 2)) / np.diff(corners, axis=1).prod(axis=(1, 2))
        for (left, top), (right, bottom) in (inside[(shown > 0) & (shown < LEAST_SHOWN)] // STRIDE).astype(int):
            cells[top : bottom + 1, left : right + 1] = 0
        kept = np.column_stack([inside.reshape(-1, 4), boxes[:, 4]])[shown >= LEAST_SHOWN]
        return crops.apply(crops.lighting(MOST_GAIN, MOST_TINT), rng, image=crop)["image"], cell_targets(kept, cells)

    def _read(self, example: Example) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The image, 1 where it is labelled, and its boxes in pixels."""
        known = (self.data.ids(example, "masks") != IGNORED).view(np.uint8)
        return self.data.image(example), known, self.data.boxes(example) * [*known.shape[::-1] * 2, 1]


def _cells(known: np.ndarray, move: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Beyond the frame's edge there is nothing to find."""
    moved = cv2.warpAffine(known, move, size, flags=cv2.INTER_NEAREST, borderValue=1)
    return moved[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE].copy()


def network(spec: Spec, name: str | None = None) -> nn.Module:
    return Detector(dense_encoder(name, spec.pretrained, ("layer1",)), len(spec.schema.classes))


RECIPE = PAPER_RECIPE = Detection
