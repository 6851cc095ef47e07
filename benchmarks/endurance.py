"""`watch` on 20,000 frames, in a new environment that is set up as docs/line.md says."""

import json
import shutil
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.common import arguments, row, study_of
from pipeline.core.study import AugmentParams, TrainParams
from pipeline.data.dataset import with_study
from pipeline.papers.trials import Trial

FRAMES, AHEAD, BROKEN_EVERY = 20_000, 200, 2500
CHECKOUT = Path(__file__).parents[1]


def line_pc(folder: Path) -> Path:
    """Its `packhouse` command."""
    pip, wheels, needs = folder / "bin/pip", folder / "wheels", CHECKOUT / "line-requirements.txt"
    for command in (
        (sys.executable, "-m", "venv", "--clear", folder),
        (pip, "wheel", "--wheel-dir", wheels, "-r", needs),
        (pip, "wheel", "--wheel-dir", wheels, "--no-deps", CHECKOUT),
        (pip, "install", "--no-index", "--find-links", wheels, "-r", needs),
        (pip, "install", "--no-index", "--find-links", wheels, "--no-deps", "packhouse"),
    ):
        subprocess.run(command, check=True, capture_output=True)
    return folder / "bin/packhouse"


def camera(photos: list[bytes], folder: Path, room: threading.Semaphore) -> None:
    for number in range(FRAMES):
        room.acquire()
        photo = photos[number % len(photos)]
        (folder / f"{number}.jpg").write_bytes(photo[:999] if number % BROKEN_EVERY == 1 else photo)


if __name__ == "__main__":
    given = arguments(__doc__)
    dataset = with_study(study_of("areca-sample", given), augment=AugmentParams(size=192))  # small, to be quick
    trial = Trial(dataset, TrainParams(steps=100), given.work / "endurance")
    trial.outcome()
    frames, out, room = given.work / "frames", given.work / "watched", threading.Semaphore(AHEAD)
    for folder in (frames, out):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    photos = [dataset.file(capture).read_bytes() for capture in dataset.catalog.captures]
    command = (line_pc(given.work / "line-pc"), "watch", trial.model, frames, "--out", out)
    threading.Thread(target=camera, args=(photos, frames, room), daemon=True).start()
    seen: Counter[str] = Counter()
    row("frames", "distinct", "failed", "resident memory, MB")
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=out, env={}) as watch:
        failed = 0
        for number, line in zip(range(1, FRAMES + 1), map(json.loads, watch.stdout), strict=False):
            room.release()
            seen[line["path"]] += 1
            failed += "error" in line
            (frames / line["path"]).unlink()
            if number % 2000 == 0:
                row(number, len(seen), failed, round(psutil.Process(watch.pid).memory_info().rss / 1e6))
        watch.terminate()
