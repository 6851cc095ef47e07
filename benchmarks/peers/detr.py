"""Fine-tuning transformers' DETR with a ResNet-50, from its COCO weights, at the photos' own size."""

import time

import numpy as np
import torch
from transformers import AutoImageProcessor, DetrForObjectDetection

from pipeline.core import geometry
from pipeline.core.records import Capture, Label, Region
from pipeline.data.captures.decode import read_image
from pipeline.data.dataset import Dataset
from pipeline.training.hardware import choose_device, mixed_precision

NAME, BATCH, RATE, BACKBONE_RATE = "facebook/detr-resnet-50", 2, 1e-4, 1e-5


class Detr:
    def __init__(self, dataset: Dataset) -> None:
        torch.manual_seed(0)
        self.dataset, self.classes, self.device = dataset, dataset.study.classes, choose_device()
        self.processor = AutoImageProcessor.from_pretrained(NAME, do_resize=False)
        settings = {"id2label": dict(enumerate(self.classes)), "ignore_mismatched_sizes": True}
        self.net = DetrForObjectDetection.from_pretrained(NAME, **settings).to(self.device)

    def train(self, seconds: float) -> int:
        """The rate falls to nothing as the time runs out. Gives the number of steps."""
        rng, labelled = np.random.default_rng(0), self.dataset.labelled("train")
        named = list(self.net.train().named_parameters())
        groups = [{"params": [p for name, p in named if ("backbone" in name) == own]} for own in (False, True)]
        optimiser, end, steps = torch.optim.AdamW(groups, weight_decay=1e-4), time.perf_counter() + seconds, 0
        while (left := (end - time.perf_counter()) / seconds) > 0:
            for group, rate in zip(optimiser.param_groups, (RATE, BACKBONE_RATE), strict=True):
                group["lr"] = rate * min(1, 2 * left)
            examples = [
                self._example(*labelled[i], rng.random() < 0.5) for i in rng.integers(len(labelled), size=BATCH)
            ]
            batch = self.processor(*map(list, zip(*examples, strict=True)), return_tensors="pt")
            labels = [own.to(self.device) for own in batch.pop("labels")]
            with mixed_precision(self.device):
                loss = self.net(**batch.to(self.device), labels=labels).loss
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.net.parameters(), 0.1)
            optimiser.step()
            steps += 1
        return steps

    @torch.no_grad()
    def boxes(self, capture: Capture) -> list[Region]:
        """All hundred, with their scores."""
        batch = self.processor(read_image(self.dataset.file(capture))[0].copy(), return_tensors="pt")
        with mixed_precision(self.device):
            outputs = self.net.eval()(**batch.to(self.device))
        (found,) = self.processor.post_process_object_detection(outputs, 0, [capture.size[::-1]])
        return [
            Region.filled(self.classes[number], geometry.whole_pixels(np.array(corners), capture.size), score)
            for number, corners, score in zip(*(found[k].tolist() for k in ("labels", "boxes", "scores")), strict=True)
        ]

    def _example(self, capture: Capture, label: Label, mirrored: bool) -> tuple[np.ndarray, dict]:
        image, annotations = read_image(self.dataset.file(capture))[0], []
        for region in label.regions:
            x, y, width, height = region.box
            box = [label.size[0] - x - width if mirrored else x, y, width, height]
            annotations.append({"bbox": box, "area": region.area, "category_id": self.classes.index(region.name)})
        return image[:, :: -1 if mirrored else 1].copy(), {"image_id": 0, "annotations": annotations}
