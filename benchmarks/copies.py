"""Finding the copies among 20,000 photos, beside CleanVision's check for near duplicates."""

import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from cleanvision import Imagelab

from benchmarks.common import arguments, head, row
from benchmarks.scenes import write_batch
from pipeline.data.captures.catalog import read_catalog
from pipeline.data.captures.decode import encode, read_resized
from pipeline.support.files import write_whole

PHOTOS, PLANTED, SIZE = 20_000, 100, (1280, 960)


def plant(folder: Path) -> None:
    """Each copy is named after its original. Every one is resized and encoded again, and half are turned too."""
    for number in range(2 * PLANTED):
        pixels, turn = read_resized(folder / f"{number}.jpg", 1024), 1 + number % 7
        if number >= PLANTED:
            pixels = np.rot90(pixels if turn < 4 else pixels[:, ::-1], turn)
        write_whole(folder / f"{number}.copy.jpg", encode(np.ascontiguousarray(pixels), ".jpg", quality=75))


def found(sets: Iterable[Iterable[str]]) -> tuple[int, int, int]:
    """Upright copies, turned copies, and photos that were joined to another."""
    originals = [[int(Path(path).name.partition(".")[0]) for path in own] for own in sets]
    right = [number for own in originals for number in set(own) if own.count(number) > 1]
    upright = sum(number < PLANTED for number in right)
    return upright, len(right) - upright, sum(len(set(own)) - 1 for own in originals)


if __name__ == "__main__":
    work = arguments(__doc__).work / "copies"
    folder = write_batch(work / "photos", "areca", range(PHOTOS - 2 * PLANTED), SIZE, labelled=False)
    plant(folder)
    shutil.rmtree(work / "cache", ignore_errors=True)
    started = time.perf_counter()
    catalog = read_catalog({"": folder}, work / "cache")
    ours, paths = time.perf_counter() - started, {capture.id: capture.path for capture in catalog.captures}
    head(
        "finder", "seconds", "times ours", f"of {PLANTED} upright copies", f"of {PLANTED} turned", "other photos joined"
    )
    row("ours", round(ours), "", *found([paths[own] for own in ids] for ids in catalog.copies))
    started, lab = time.perf_counter(), Imagelab(str(folder), verbose=False)
    lab.find_issues({"near_duplicates": {}}, n_jobs=os.cpu_count(), verbose=False)
    theirs = time.perf_counter() - started
    row("CleanVision", round(theirs), f"{theirs / ours:.1f}", *found(lab.info["near_duplicates"]["sets"]))
