"""Drawn photos and ways to run the product, shared by the tests."""

import csv
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import psutil
from PIL import Image

from pipeline.commands.add.adding import add_batch
from pipeline.commands.add.presets import AddOptions
from pipeline.core.records import Label, Region
from pipeline.core.study import parse_study
from pipeline.data.captures.catalog import read_catalog
from pipeline.data.dataset import Dataset
from pipeline.data.labels.collect import collect_labels

SIZE = (96, 64)
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def noise(seed, size=SIZE):
    """A photo unlike that of any other seed."""
    coarse = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def tray(seed, size=(128, 96)):
    """Three red discs on a mottled ground, and their label."""
    rng = np.random.default_rng(seed)
    image, regions = noise(seed, size) // 4 + 150, []
    for column in range(3):
        mask = np.zeros(size[::-1], np.uint8)
        centre = (size[0] * (2 * column + 1) // 6 + int(rng.integers(-3, 4)), int(rng.integers(20, size[1] - 20)))
        cv2.circle(mask, centre, int(rng.integers(11, 16)), 1, -1)
        image[mask > 0] = (170, 30, 30)
        regions.append(Region.of("nut", mask > 0))
    return image, Label(size, tuple(regions))


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def save_turned(path, upright, orientation, **options):
    """Stores `upright` as a camera would that was held in the given EXIF orientation."""
    stored = {
        1: upright,
        2: upright[:, ::-1],
        3: upright[::-1, ::-1],
        4: upright[::-1],
        5: upright.swapaxes(0, 1),
        6: np.rot90(upright),
        7: upright[::-1, ::-1].swapaxes(0, 1),
        8: np.rot90(upright, -1),
    }[orientation]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return save(path, np.ascontiguousarray(stored), exif=exif.tobytes(), **options)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def box(name, x, y, width, height, score=None):
    return Region.of(name, np.ones((height, width), bool), x, y, score)


def study(task="instances", classes=("nut",), **settings):
    return parse_study("s", {"source": "data/raw/s", "task": task, "classes": list(classes), **settings})


def labels_in(folder, *args, **settings):
    """What the product reads from one batch, by path."""
    catalog = read_catalog({"": folder}, folder / ".cache")
    return collect_labels(study(*args, **settings), {"": folder}, catalog, {}, folder / ".cache").by_path


def write_trays(folder, seeds, labelled=True):
    from pipeline.data.labels.formats.label_studio_json import write_results

    tasks = []
    for seed in seeds:
        image, label = tray(seed)
        save(folder / f"{seed}.png", image)
        tasks.append({"data": {"image": f"{seed}.png"}, "annotations": [{"result": write_results(label)}]})
    if labelled:
        write(folder / "export.json", tasks)
    return folder


def write_classes(folder, seeds):
    for seed in seeds:
        name = ("good", "坏")[seed % 2]
        save(folder / name / f"{seed}.png", tray(seed)[0] if seed % 2 else noise(seed, (128, 96)) // 4 + 150)
    return folder


def add(workspace, name, folder, **options):
    add_batch(workspace, name, folder, AddOptions(**options))
    return current(workspace, name)


def current(workspace, name):
    return Dataset.current(workspace, workspace.study(name))


def run_stages(workspace, name, *stages):
    for stage in stages:
        import_module(f"pipeline.stages.{stage}").run(workspace, name)


def run(folder, *command, ok=True, **environment):
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env={**os.environ, **ENVIRONMENT, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=500,
    )
    assert (done.returncode == 0) == ok, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def start(workspace, *arguments):
    command = [sys.executable, "-m", "pipeline", *map(str, arguments)]
    return subprocess.Popen(
        command, cwd=workspace.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )


@contextmanager
def serving(workspace, last_words, *arguments, stop=signal.SIGTERM):
    """Runs a `packhouse` command that stays up, and gives what it said until it was ready. It must leave nothing."""
    with start(workspace, *arguments) as process:
        try:
            output = ""
            while last_words not in output:
                line = process.stdout.readline()
                assert line, output
                output += line
            yield output
        finally:
            started = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
            process.send_signal(stop)
            try:
                rest = process.communicate(timeout=40)[0]
            finally:
                process.kill()
                left = psutil.wait_procs(started, timeout=20)[1]
                left = [own for own in left if own.status() != psutil.STATUS_ZOMBIE and not own.kill()]
        assert process.returncode == 0 and "Traceback" not in rest and not left, rest


def repro(workspace, *targets):
    """The stages that `dvc repro` ran."""
    output = run(workspace.root, "dvc", "repro", *targets)
    return {line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")} - {"code"}


def commit(workspace, message="state"):
    run(workspace.root, "git", "add", "-A")
    run(workspace.root, "git", "commit", "--allow-empty", "-m", message)


def edit_params(workspace, old, new):
    text = workspace.params_file.read_text(encoding="utf-8")
    assert old in text
    workspace.params_file.write_text(text.replace(old, new), encoding="utf-8")


def set_steps(workspace, name, steps):
    from ruamel.yaml import YAML

    params = workspace.params(keep_comments=True)
    params["studies"][name]["train"]["steps"] = steps
    YAML().dump(params, workspace.params_file)


def rows(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))
