"""Large batches, made quickly: each rendered scene is used many times, moved about so that no two are one photo."""

import json
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from pipeline.core.geometry import resize_ids
from pipeline.core.records import Label, Region, Size
from pipeline.data.captures.decode import encode
from pipeline.data.labels.formats.label_studio_json import write_results
from pipeline.samples.scene import Scene
from pipeline.samples.writer import SUBJECTS
from pipeline.support.files import write_whole
from pipeline.support.parallel import parallel_map

SCENES = 200
GRAIN = 6  # grey levels. An enlarged scene would otherwise compress, and decode, far better than a photo


def write_batch(folder: Path, subject: str, numbers: range, size: Size, labelled: bool = True) -> Path:
    """Photos with a Label Studio export. A batch that is there already is kept."""
    if not (folder / ".done").is_file():
        tasks = list(parallel_map(partial(_write_one, folder, subject, size, labelled), numbers, "Rendering"))
        if labelled:
            write_whole(folder / "export.json", json.dumps(tasks, separators=(",", ":")))
        (folder / ".done").touch()
        _scene.cache_clear()
    return folder


@cache
def _scene(subject: str, index: int) -> Scene:
    return SUBJECTS[subject].render(index, np.random.default_rng([3, index]))


@cache
def _grain(size: Size) -> np.ndarray:
    return np.random.default_rng(0).integers(GRAIN + 1, size=(size[1], size[0], 1), dtype=np.uint8).repeat(3, axis=2)


def _write_one(folder: Path, subject: str, size: Size, labelled: bool, number: int) -> dict:
    scene, rng = _scene(subject, number % SCENES), np.random.default_rng(number)
    extent = np.array(scene.image.shape[1::-1])
    centre = extent * rng.uniform(0.4, 0.6, 2)
    move = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), rng.uniform(1, 1.25))
    small = tuple(map(int, np.minimum(extent, size)))
    move *= (small / extent)[:, None]
    image = cv2.resize(cv2.warpAffine(scene.image, move, small, borderMode=cv2.BORDER_REPLICATE), size)
    write_whole(folder / f"{number}.jpg", encode(cv2.subtract(image, _grain(size)), ".jpg", quality=90))
    masks = [(name, cv2.warpAffine(mask.view(np.uint8), move, small)) for name, mask in scene.regions if labelled]
    regions = tuple(Region.of(name, resize_ids(mask, size).view(bool)) for name, mask in masks if mask.any())
    return {"data": {"image": f"{number}.jpg"}, "annotations": [{"result": write_results(Label(size, regions))}]}
