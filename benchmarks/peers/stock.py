"""The stock recipe for each task, trained on a study's `train` and answering its `test`."""

from functools import partial

import numpy as np
import torch

from benchmarks.peers import resnet, unet
from pipeline.core.geometry import regions_by_id
from pipeline.core.records import Label, Prediction, Region
from pipeline.core.study import Study
from pipeline.data.captures.decode import read_image
from pipeline.data.dataset import Dataset
from pipeline.data.labels.objects import objects_of
from pipeline.evaluation.figures import scoring_for
from pipeline.evaluation.results import score_images
from pipeline.evaluation.scores import Resamples
from pipeline.tasks.registry import task_of
from pipeline.training.hardware import choose_device, precision

UNET_STEPS, RESNET_STEPS = 600, 300
SPARSE_SHARE = 0.05  # of the pixels: with fewer labelled, its crops are aimed at them
DISTANCES = (0.15, 0.25, 0.35, 0.5)  # between the watershed's peaks, as shares of the usual object's side
NOTHING = np.zeros(1)


def answers(dataset: Dataset) -> dict[str, Prediction]:
    """By capture id."""
    return _masks(dataset) if dataset.study.has_masks else _classes(dataset)


def trained_unet(dataset: Dataset, steps: int = UNET_STEPS) -> tuple[torch.nn.Module, int]:
    """With the long side that it works at, which is ours."""
    study, device = dataset.study, choose_device()
    size = task_of(study).label_rules.working_size([label for _, label in dataset.labelled("train")], study)
    data = unet.pairs(dataset, "train", size)
    sparse = len(study.classes) == 1 and np.mean([(mask > 0).mean() for _, mask in data]) < SPARSE_SHARE
    torch.manual_seed(0)
    net = unet.network(len(study.classes) + 1).to(device)
    list(unet.train(net, data, steps, 0, precision(device) == torch.bfloat16, sparse=sparse))
    return net.eval(), size


def usual_side(dataset: Dataset) -> float:
    items = [item for _, label in dataset.labelled("train") for item in objects_of(label, dataset.study)]
    return float(np.sqrt(np.median([item.whole.area for item in items])))


def _classes(dataset: Dataset) -> dict[str, Prediction]:
    classes, device = dataset.study.classes, choose_device()
    torch.manual_seed(0)
    net = resnet.network(len(classes)).to(device)
    list(resnet.train(net, resnet.pairs(dataset, "train"), RESNET_STEPS, precision(device) == torch.bfloat16))
    shares = resnet.probabilities(net, resnet.pairs(dataset, "test"))
    return {
        c.id: Prediction(Label(c.size, choice=classes[own.argmax()]), 0, NOTHING, dict(zip(classes, own, strict=True)))
        for (c, _), own in zip(dataset.labelled("test"), shares, strict=True)
    }


def _masks(dataset: Dataset) -> dict[str, Prediction]:
    """Objects are parted by a watershed, with the distance that is best on `val`."""
    study, (net, size) = dataset.study, trained_unet(dataset)
    masks = {
        capture.id: unet.class_mask(unet.in_torch(net), read_image(dataset.file(capture))[0], size)
        for capture, _ in dataset.labelled("val", "test")
    }
    side, scoring = usual_side(dataset), scoring_for(study)

    def found(split: str, share: float) -> dict[str, Prediction]:
        label = partial(_objects, max(1, round(share * side)), side**2 / 50) if study.has_objects else _regions
        return {c.id: Prediction(label(study, masks[c.id]), 0, NOTHING) for c, _ in dataset.labelled(split)}

    def on_val(share: float) -> float:
        results = score_images(scoring, dataset.labelled("val"), found("val", share))
        return Resamples(results, dataset.split.groups).headline(scoring)[0]

    return found("test", max(DISTANCES, key=on_val) if study.has_objects else 0)


def _regions(study: Study, classes: np.ndarray) -> Label:
    regions = (Region.of(name, classes == study.class_id(name)) for name in study.classes)
    return Label(classes.shape[::-1], tuple(region for region in regions if region.area), merged=True)


def _objects(distance: int, least_area: float, study: Study, classes: np.ndarray) -> Label:
    regions = []
    for whole in regions_by_id(unet.object_ids(classes, distance)).values():
        if whole.area >= least_area:
            own = classes[whole.window] * whole.mask
            name = study.classes[np.bincount(own[own > 0]).argmax() - 1]
            regions.append(whole.named(study.parts.get(name, name)))
            regions += [Region.of(part, own == study.class_id(part), *whole.box[:2]) for part in study.parts]
    return Label(classes.shape[::-1], tuple(region for region in regions if region.area))
