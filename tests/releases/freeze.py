"""Stores a tiny workspace for each task, with the answers that it gives, for later releases to open.

Run it with a release's own Python: `python tests/releases/freeze.py`. The photos are rendered, the labels that pass
through Label Studio are the renderer's, and the network is a toy, so that the archives stay small.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
from label_studio_sdk import LabelStudio
from ruamel.yaml import YAML

from pipeline import __version__
from pipeline.core.records import Label, Region
from pipeline.data.labels.formats.label_studio_json import write_results

SUBJECTS = {"instances": "areca", "semantic": "apple", "classification": "jujube"}
LINES = {
    "instances": {"mm_per_px": 1.75, "dose": {"ml_per_mm2": 0.003, "max_ml": 1.5}, "min_confidence": 0.5},
    "classification": {"reject": ["defect"], "miss_rate": 0.1},
}
SIDE, PORT = 128, 8123
TOY = """#!{python}
import sys
from pipeline.cli.main import main
if sys.argv[1:3] == ["stage", "train"]:
    from pipeline.training import models
    from pipeline.training.networks import classifier, encoder, segmenter
    segmenter.WIDTHS.update(dict.fromkeys(segmenter.WIDTHS, 8))
    def toy(spec):
        levels = encoder.Encoder("test_resnet", False, 16, channels=(8, 8, 8, 8), stem_width=8)
        if spec.schema.has_masks:
            return segmenter.Segmenter(levels, spec.classes, spec.schema.has_objects)
        return classifier.Classifier(levels, spec.classes)
    models.MODELS["default"] = models.Model(toy, models.MASKS + models.CLASSES, 0.01, has_weights=False)
main()
"""
TAG = """
from pipeline.browse import load_dataset
dataset = load_dataset("s")
for path, tags in {tags}.items():
    dataset.match({{"path": path}}).tag_samples(tags)
"""
STORED = [".dvc/cache/files", ".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitattributes", ".gitignore"]
STORED += [
    ".packhouse/tags",
    "annotations",
    "build",
    "data",
    "dvc.lock",
    "dvc.yaml",
    "models",
    "params.yaml",
    "reports",
]


def run(folder, *command):
    subprocess.run(list(map(str, command)), cwd=folder, check=True, timeout=600)


def render(subject, numbers, folder):
    """The label of each photo, by name."""
    folder.mkdir(parents=True)
    labels = {}
    for number in numbers:
        scene = import_module(f"pipeline.samples.{subject}").render(number, np.random.default_rng(number))
        size = tuple(round(side * SIDE / max(scene.image.shape)) for side in scene.image.shape[1::-1])
        photo = cv2.resize(scene.image, size, interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / f"{number}.jpg"), photo[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])
        masks = [(name, cv2.resize(mask * 1.0, size, interpolation=cv2.INTER_AREA)) for name, mask in scene.regions]
        regions = tuple(Region.of(name, mask > 0.5) for name, mask in masks if (mask > 0.5).any())
        labels[f"{number}.jpg"] = Label(size, regions, scene.choice)
    return labels


def label_waiting_tasks(root, labels):
    """The first of several is skipped."""
    token = json.loads((root / ".packhouse/label-studio/login.json").read_bytes())["token"]
    sdk = LabelStudio(base_url=f"http://127.0.0.1:{PORT}", api_key=token)
    waiting = [task for task in sdk.tasks.list(project=1) if not task.total_annotations + task.cancelled_annotations]
    for task in waiting:
        if task is waiting[0] and len(waiting) > 1:
            sdk.annotations.create(id=task.id, result=[], was_cancelled=True)
        else:
            sdk.annotations.create(id=task.id, result=write_results(labels[task.data["path"].rpartition("/")[2]]))
    run(root, "packhouse", "label", "pull", "s")


def freeze(task, folder, archive):
    subject, root = SUBJECTS[task], folder / "workspace"
    first, second = render(subject, range(16), folder / "first"), render(subject, range(16, 22), folder / "second")
    tasks = [{"data": {"image": n}, "annotations": [{"result": write_results(own)}]} for n, own in first.items()]
    (folder / "first/export.json").write_text(json.dumps(tasks))
    rows = "".join(f"{number}.jpg,{f'pair {number // 2}' * (number < 6)},{number % 2}\n" for number in range(16))
    (folder / "first/captures.csv").write_text(f"path,group,camera\n{rows}")
    run(folder, "packhouse", "init", root)
    for batch in ("first", "second"):
        run(root, "packhouse", "add", "s", folder / batch, "--like", subject)
    params = YAML().load(root / "params.yaml")
    block = params["studies"]["s"]
    block["split"]["test"], block["augment"], block["train"]["steps"] = 0.25, {"size": SIDE}, 300
    block.update({"line": LINES[task]} if task in LINES else {})
    YAML().dump(params, root / "params.yaml")
    (root / "data/raw/s/001-first/7.jpg").rename(root / "data/raw/s/001-first/renamed.jpg")

    if (served := folder.parent / "label-studio").exists():  # its first start is slow
        shutil.copytree(served, root / ".packhouse/label-studio")
    with subprocess.Popen(
        ["packhouse", "label", "serve", "--port", str(PORT)], cwd=root, stdout=subprocess.PIPE
    ) as server:
        try:
            any(b"Ctrl+C" in line for line in server.stdout)
            if not served.exists():
                shutil.copytree(root / ".packhouse/label-studio", served)
            run(root, "packhouse", "label", "push", "s", "--limit", 5)
            label_waiting_tasks(root, second)
            tags = {"001-first/8.jpg": ["exclude"], "001-first/9.jpg": ["relabel", "看"], "001-first/10.jpg": ["odd"]}
            run(root, sys.executable, "-c", TAG.format(tags=tags))
            run(root, "packhouse", "relabel", "s")
            label_waiting_tasks(root, {"9.jpg": first["11.jpg"]})
        finally:
            server.terminate()
    run(root, "dvc", "repro")

    render(subject, range(30, 34), folder / "expected/photos")
    run(root, "packhouse", "predict", "s", folder / "expected/photos", "--out", folder / "expected/answers")
    with tarfile.open(archive, "w:xz") as tar:
        tar.add(folder / "expected", "expected")
        for name in STORED:
            tar.add(root / name, f"workspace/{name}")


if __name__ == "__main__":
    out = Path(__file__).resolve().parent / __version__
    out.mkdir()
    with tempfile.TemporaryDirectory() as temporary:
        (program := Path(temporary) / "packhouse").write_text(TOY.format(python=sys.executable))
        program.chmod(0o755)
        os.environ["PATH"] = os.pathsep.join([temporary, str(Path(sys.executable).parent), os.environ["PATH"]])
        os.environ["FIFTYONE_DATABASE_DIR"] = f"{temporary}/database"
        for task in SUBJECTS:
            freeze(task, Path(temporary) / task, out / f"{task}.tar.xz")
