"""Loading 5,000 captures into FiftyOne, and starting the App on them, beside FiftyOne's own way."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.common import arguments, row
from benchmarks.planted import apples, near_misses
from pipeline.core.workspace import Workspace
from pipeline.data.captures.decode import encode
from pipeline.data.labels.objects import paint_classes
from pipeline.evaluation.predictions import save_predictions
from pipeline.inference.card import Card
from pipeline.stages import evaluate, ingest, labels, split
from pipeline.support.files import write_whole
from pipeline.support.services import claim_port

CAPTURES = 5000
OWN_START = """
import sys, fiftyone as fo
session = fo.launch_app(fo.load_dataset(sys.argv[1]), address="127.0.0.1", port=int(sys.argv[2]), remote=True)
print("FiftyOne is at", flush=True)
session.close()
"""


def seconds_to_start(workspace: Workspace, *command: str) -> float:
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *command], cwd=workspace.root, stdout=subprocess.PIPE, text=True) as app:
        next(line for line in app.stdout if "FiftyOne is at" in line)
        taken = time.perf_counter() - started
        app.terminate()
    return taken


if __name__ == "__main__":
    work = arguments(__doc__).work
    os.environ["FIFTYONE_DATABASE_DIR"] = tempfile.mkdtemp(dir=work)
    workspace, dataset = apples(work, CAPTURES)
    study, predictions = dataset.study, near_misses(dataset)
    save_predictions(workspace.build(study) / "predictions.json", predictions)
    write_whole(workspace.model(study) / "network.onnx", b"")
    Card(**study.label_schema().model_dump(), id="planted", study="s", size=0, frame=(0, 0), data="").save(
        workspace.model(study)
    )
    for stage in (ingest, labels, split):
        stage.run(workspace, "s")
    started = time.perf_counter()
    evaluate.run(workspace, "s")
    print(f"(the evaluate stage, which `dvc repro` has run by then: {time.perf_counter() - started:.1f} s)")
    for capture in dataset.catalog.captures:
        for kind, label in (
            ("truth", dataset.labels.by_path[capture.path]),
            ("prediction", predictions[capture.id].label),
        ):
            write_whole(work / kind / f"{capture.id}.png", encode(paint_classes(label, study), ".png"))

    import fiftyone as fo
    import fiftyone.brain  # noqa: F401  (start-up, which is left out on both sides)

    from pipeline.browse.database import ensure_database
    from pipeline.browse.sync import sync

    ensure_database()
    started = time.perf_counter()
    peer = fo.Dataset("peer")
    peer.add_samples(
        fo.Sample(
            dataset.file(c),
            **{k: fo.Segmentation(mask_path=str(work / k / f"{c.id}.png")) for k in ("truth", "prediction")},
        )
        for c in dataset.catalog.captures
    )
    peer.evaluate_segmentations(
        "prediction", gt_field="truth", eval_key="scores", mask_targets={0: "background", 1: "apple"}
    )
    theirs, started = time.perf_counter() - started, time.perf_counter()
    loaded = sync(workspace, study)
    ours = time.perf_counter() - started
    assert loaded.count("prediction") == CAPTURES
    row("what", "ours, s", "FiftyOne's, s", "result")
    row("load", ours, theirs, f"{theirs / ours:.1f} times faster")
    ours = min(seconds_to_start(workspace, "-m", "pipeline", "browse", "s", "--no-browser") for _ in range(2))
    theirs = min(seconds_to_start(workspace, "-c", OWN_START, loaded.name, str(claim_port())) for _ in range(2))
    row("start with nothing changed", ours, theirs, f"{ours - theirs:+.1f} s")
