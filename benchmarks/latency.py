"""From a 1280x960 JPEG to rows and masks, beside the stock recipe and the areca paper's network."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from benchmarks.common import arguments, row, run, study_of
from benchmarks.peers import stock, unet
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.captures.decode import encode
from pipeline.data.labels.objects import paint_classes, paint_objects
from pipeline.inference.frames import padded
from pipeline.inference.predictor import Predictor
from pipeline.papers.trials import Trial
from pipeline.samples import areca
from pipeline.support.files import write_whole
from pipeline.training.networks.parts import Spec
from pipeline.training.networks.vgg16_unet import vgg16_unet

FRAME = (1280, 960)


def with_ours(predictor: Predictor, file: Path) -> None:
    prediction = predictor.predict(file)
    predictor.describe(prediction)
    paint_classes(prediction.label, predictor.card), paint_objects(prediction.label, predictor.card)


def with_stock(forward: unet.Forward, size: int, distance: int, file: Path) -> None:
    unet.rows(unet.object_ids(unet.class_mask(forward, cv2.imread(file, cv2.IMREAD_COLOR_RGB), size), distance))


def on_openvino(net: torch.nn.Module, size: int, file: Path) -> unet.Forward:
    """In the precision that OpenVINO picks, which is bf16 where ours is."""
    import openvino

    example = torch.zeros(1, 3, -(-size * 3 // 4 // 32) * 32, size)
    torch.onnx.export(net, (example,), file, dynamo=False)
    compiled = openvino.compile_model(file, "CPU")
    return lambda batch: compiled(batch)[0]


def as_in_the_paper(study: Study) -> Callable[[Path], None]:
    """Untrained, which costs the same. It is spared all work after its mask."""
    network = vgg16_unet(Spec(study, 512, pretrained=False)).eval()

    @torch.inference_mode()
    def predict(file: Path) -> None:
        boxed = padded(unet.resized(cv2.imread(file, cv2.IMREAD_COLOR_RGB), 512), letterbox=True)
        mask = network(torch.from_numpy(boxed[None]))[0][0].max(0).indices.byte().numpy()
        cv2.resize(mask[:384], FRAME, interpolation=cv2.INTER_NEAREST)

    return predict


def milliseconds(predict: Callable[[Path], None], photos: list[Path], frames: int) -> np.ndarray:
    taken = []
    for index in range(frames + 1):
        started = time.perf_counter()
        predict(photos[index % len(photos)])
        taken.append(1000 * (time.perf_counter() - started))
    return np.percentile(taken[1:], [50, 99])


if __name__ == "__main__":
    given = arguments(__doc__, ["beans", "areca-sample"])
    row("set", "method", "frames", "median, ms", "99th percentile, ms", "times ours")
    for name in given.sets:
        dataset = study_of(name, given)
        trial = Trial(dataset, dataset.study.train, given.work / f"{name}-suite")
        (net, size), distance = stock.trained_unet(dataset), round(0.35 * stock.usual_side(dataset))
        trial.outcome()
        photos = [dataset.file(capture) for capture in dataset.catalog.captures if capture.size == FRAME]
        if name == "areca-sample":
            photos, distance = [given.work / f"tray-{index}.jpg" for index in range(12)], 2 * distance
            for index, photo in enumerate(photos):
                write_whole(photo, encode(areca.render(index, np.random.default_rng([1, index]), FRAME).image, ".jpg"))
        methods = {
            "ours": (partial(with_ours, Predictor(trial.model)), 300),
            "stock, on OpenVINO": (
                partial(with_stock, on_openvino(net.cpu(), size, given.work / "stock.onnx"), size, distance),
                30,
            ),
            "stock, in torch": (partial(with_stock, unet.in_torch(net), size, distance), 30),
            "VGG16-UNet, in torch": (as_in_the_paper(dataset.study), 5),
        }
        taken = {method: milliseconds(predict, photos, frames) for method, (predict, frames) in methods.items()}
        for method, (median, slowest) in taken.items():
            row(name, method, methods[method][1], f"{median:.1f}", f"{slowest:.1f}", f"{median / taken['ours'][0]:.1f}")
        command = ("packhouse", "predict", trial.model, photos[0], "--out", given.work / "one-photo")
        seconds = [run(Workspace(given.work / name), *command) for _ in range(3)]
        print(f"(`predict` on one of {len(photos)} photos, from its start: {np.median(seconds):.2f} s)")
