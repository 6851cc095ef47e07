"""Damaged label files give a clear fault or a label, never a traceback or a hang.

PACKHOUSE_MUTATIONS sets how many each reader gets; the full run is 10000.
"""

import copy
import json
import os
import random
import time
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from pycocotools import mask as coco

from pipeline.data.captures.catalog import read_catalog
from pipeline.data.captures.decode import encode
from pipeline.data.labels.collect import collect_labels
from pipeline.data.labels.formats import brush
from pipeline.data.labels.objects import paint_classes
from pipeline.support.cache import Cache
from pipeline.support.errors import UserError
from tests.data.labels.test_boxes import voc
from tests.data.labels.test_readers import CORNERS, FRAME, NUT, png64
from tests.support import SIZE, noise, save, study, write

COUNT = int(os.environ.get("PACKHOUSE_MUTATIONS", 60))
ODD = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    -1e9,
    10**6,
    float("nan"),
    "",
    "x",
    "\ud800",
    "../../a.jpg",
    [],
    {},
    [[]],
    [0],
    {"a": 1},
]
DRAWN_ON = {"original_width": 96, "original_height": 64}
VALUES = [
    {"rle": brush.encode(NUT, SIZE)[:], "brushlabels": ["nut"]},
    {"points": CORNERS, "polygonlabels": ["nut"]},
    {"x": 5, "y": 5, "width": 9, "height": 9, "rotation": 3, "rectanglelabels": ["nut"]},
    {"x": 5, "y": 5, "radiusX": 9, "radiusY": 9, "ellipselabels": ["nut"]},
    {"vertices": [{"x": x, "y": y} for x, y in CORNERS], "closed": True, "vectorlabels": ["nut"]},
    {"imageDataURL": png64(FRAME * np.uint8(255)), "bitmasklabels": ["nut"]},
]
SHAPES = [
    {
        "label": "nut",
        "shape_type": kind,
        "points": CORNERS[: 4 if kind == "polygon" else 2],
        "group_id": 1,
        "mask": png64(noise(0)),
    }
    for kind in ("polygon", "rectangle", "circle", "line", "point", "mask")
]
OUTLINES = [
    [sum(CORNERS, [])],
    {"size": [64, 96], "counts": coco.encode(np.asfortranarray(FRAME))["counts"].decode()},
    {"size": [64, 96], "counts": [100, 44, 6000]},
]
SAMPLES = {
    "label studio": (
        "e.json",
        [
            {
                "id": 1,
                "data": {"image": "a.jpg"},
                "annotations": [
                    {
                        "completed_by": 1,
                        "result": [{"id": str(n), "value": v, **DRAWN_ON} for n, v in enumerate(VALUES)],
                    }
                ],
            }
        ],
    ),
    "json-min": ("e.json", [{"image": "a.jpg", "annotation_id": 1, "tag": [{**v, **DRAWN_ON} for v in VALUES]}]),
    "labelme": ("a.json", {"imagePath": "a.jpg", "imageWidth": 96, "imageHeight": 64, "flags": {}, "shapes": SHAPES}),
    "coco": (
        "c.json",
        {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 96, "height": 64}],
            "categories": [{"id": 1, "name": "nut"}],
            "annotations": [
                {"id": 1, "image_id": 1, "category_id": 1, "iscrowd": 0, "segmentation": s} for s in OUTLINES
            ],
        },
    ),
    "yolo": ("labels/a.txt", b"0 0.25 0.25 0.75 0.25 0.75 0.5\n0 0.1 0.1 0.2 0.1 0.2 0.3\n"),
    "yolo boxes": ("labels/a.txt", b"0 0.5 0.5 0.25 0.25\n0 0.1 0.1 0.1 0.1\n"),
    "voc boxes": ("a.xml", voc((24, 16, 72, 32)).encode()),
    "mask": ("masks/a.png", encode(FRAME.astype(np.uint8), ".png")),
}


def mutated(sample, rng):
    if not isinstance(sample, bytes) and rng.random() < 0.8:
        root = holder = [copy.deepcopy(sample)]
        key = 0
        while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9:
            holder = holder[key]
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if rng.random() < 0.2 and holder is not root:
            del holder[key]
        else:
            holder[key] = rng.choice(ODD)
        return json.dumps(root[0]).encode()
    content = bytearray(sample if isinstance(sample, bytes) else json.dumps(sample).encode())
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 1, 1, 9, 10**6])] = rng.choice(
            [b"", rng.randbytes(1), b"9" * 9, b"-", b" nan ", b"e99", b"[" * 2000]
        )
    return bytes(content)


@pytest.mark.parametrize("reader", SAMPLES)
def test_a_damaged_file_is_a_clear_fault_or_a_label(tmp_path, reader, monkeypatch):
    monkeypatch.setattr(Cache, "map", lambda _, work, items, *__: map(work, items))  # most of the time is its commits
    name, sample = SAMPLES[reader]
    save(tmp_path / "a.jpg", noise(0))
    write(tmp_path / "class_names.txt", "nut\n")
    catalog, nuts = (
        read_catalog({"": tmp_path}, tmp_path / ".cache"),
        study("boxes" if "boxes" in reader else "instances"),
    )
    write(tmp_path / name, sample)
    assert collect_labels(nuts, {"": tmp_path}, catalog, {}, tmp_path / ".cache").by_path["a.jpg"].regions
    tracemalloc.start()
    try:
        for seed in range(COUNT):
            write(tmp_path / name, mutated(sample, random.Random(seed)))
            started = time.process_time()
            with suppress(UserError):
                labels = collect_labels(nuts, {"": tmp_path}, catalog, {}, tmp_path / ".cache")
                labels.save(tmp_path / ".labels.json")
                assert all(paint_classes(label, nuts).shape == (64, 96) for label in labels.by_path.values())
            assert time.process_time() - started < 5 and tracemalloc.get_traced_memory()[1] < 500e6, seed
    finally:
        tracemalloc.stop()
