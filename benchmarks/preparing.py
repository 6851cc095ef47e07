"""ingest, labels, split and augment at the papers' sizes: cold beside a plain script, and again after small changes."""

import shutil
import sys
import time
from pathlib import Path

from benchmarks.common import arguments, head, row, run, workspace_with
from benchmarks.scenes import write_batch
from pipeline.core.records import Answer, Label
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import Pulled, write_pulled
from pipeline.data.augmentation import TURNS, _turner
from pipeline.data.dataset import Dataset
from pipeline.data.training_set import TrainingSet
from pipeline.stages import augment, ingest, labels, split

SETS = {"areca": (923, (1280, 960)), "tea": (612, (4032, 3024))}
STAGES = {"ingest": ingest, "labels": labels, "split": split, "augment": augment}


def in_process(workspace: Workspace) -> float:
    """Without start-up. As under DVC, the outputs are deleted first."""
    shutil.rmtree(workspace.root / "build", ignore_errors=True)
    times = [time.perf_counter()]
    for stage in STAGES.values():
        stage.run(workspace, "s")
        times.append(time.perf_counter())
    print("(" + ", ".join(f"{name} {times[n + 1] - times[n]:.2f} s" for n, name in enumerate(STAGES)) + ")")
    return times[-1] - times[0]


if __name__ == "__main__":
    given = arguments(__doc__, list(SETS))
    _turner()
    head("set", "what", "ours, s", "beside, s", "times faster")
    for name in given.sets:
        (count, size), folder = SETS[name], given.work / f"{name}-large"
        photos = write_batch(folder / "photos", name, range(count), size)
        more = write_batch(folder / "more", name, range(count, count + count // 100), size)
        for old in ("work", "script"):
            shutil.rmtree(folder / old, ignore_errors=True)
        workspace = workspace_with(folder / "work", photos, name)
        shutil.rmtree(workspace.cache)
        ours = sum(run(workspace, "packhouse", "stage", stage, "s") for stage in STAGES)
        study, data = workspace.study("s"), TrainingSet.load(workspace.root / "build/s/augmented")
        classes = sorted(study.classes, key=lambda own: own in study.parts)
        settings = (data.size, study.split.test, ",".join(classes), ",".join(TURNS[study.augment.copies]))
        script = Path(__file__).with_name("peers") / "script.py"
        theirs = run(workspace, sys.executable, script, photos, folder / "script", *settings)
        row(name, "cold, beside the script", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}")

        shutil.rmtree(workspace.cache)
        cold = in_process(workspace)
        run(workspace, "packhouse", "add", "s", more)
        warm = in_process(workspace)
        row(name, "1% more captures, beside cold", f"{warm:.1f}", f"{cold:.1f}", f"{cold / warm:.1f}")
        for capture, label in Dataset.built(workspace, study).labelled("train")[-10:]:
            changed = Pulled(capture.path, [Answer(Label(label.size, label.regions[:1]))])
            write_pulled(workspace.annotations(study), capture.id, changed)
        warm = in_process(workspace)
        row(name, "ten labels changed, beside cold", f"{warm:.1f}", f"{cold:.1f}", f"{cold / warm:.1f}")
