"""The folder of scripts: OpenCV, the Label Studio SDK and albumentations, on a pool of two processes."""

import json
import random
import sys
from multiprocessing import Pool
from pathlib import Path

import albumentations as A
import cv2
import numpy as np
from label_studio_sdk.converter.brush import decode_rle


def prepare(task: dict, side: str, folder: Path, out: Path, size: int, classes: list[str], turns: list[str]) -> None:
    name = task["data"]["image"]
    image = cv2.imread(folder / name)
    mask, ids = np.zeros(image.shape[:2], np.uint8), np.zeros(image.shape[:2], np.uint16)
    for number, result in enumerate(task["annotations"][0]["result"], 1):
        inside = decode_rle(result["value"]["rle"]).reshape(*mask.shape, 4)[..., 3] > 127
        mask[inside] = class_id = classes.index(result["value"]["brushlabels"][0]) + 1
        if class_id == 1:
            ids[inside] = number
    layers = A.LongestMaxSize(size, interpolation=cv2.INTER_AREA)(image=image, masks=np.stack([mask, ids]))
    files = {"images/{}.jpg": layers["image"], "masks/{}.png": layers["masks"][0].astype(np.uint8)}
    if len(classes) > 1:
        files["instances/{}.png"] = layers["masks"][1]
    for turn in turns if side == "train" else ["e"]:
        for pattern, pixels in files.items():
            file = out / side / pattern.format(f"{name}-{turn}")
            file.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(file, A.D4().apply(pixels, group_element=turn))


if __name__ == "__main__":
    folder, out, size, test = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
    classes, turns = sys.argv[5].split(","), sys.argv[6].split(",")
    tasks = json.loads((folder / "export.json").read_bytes())
    random.Random(0).shuffle(tasks)
    rest = tasks[round(test * len(tasks)) :]
    sides = ["val" if place < 0.15 * len(rest) else "train" for place in range(len(rest))]
    with Pool(2, cv2.setNumThreads, [1]) as pool:
        pool.starmap(prepare, [(*pair, folder, out, size, classes, turns) for pair in zip(rest, sides, strict=True)], 4)
