"""Push and pull of 2,000 tasks with brush pre-labels, beside the loops that the SDK's docs give."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from label_studio_sdk import LabelStudio
from label_studio_sdk.converter.brush import decode_rle, mask2rle

from benchmarks.common import arguments, row
from benchmarks.planted import apples, near_misses
from pipeline.data.annotations import read_all_pulled
from pipeline.data.labels.collect import Labels
from pipeline.label_studio.client import Client
from pipeline.label_studio.config import label_config
from pipeline.label_studio.home import Home
from pipeline.label_studio.prelabels import Prelabels
from pipeline.label_studio.project import find_projects
from pipeline.label_studio.pull import pull
from pipeline.label_studio.push import push
from pipeline.support.services import claim_port

TASKS = 2000


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peer_push(sdk: LabelStudio, prelabels: Prelabels) -> None:
    captures = prelabels.dataset.catalog.captures
    project = sdk.projects.create(title="peer", label_config=label_config(prelabels.dataset.study))
    tasks = [{"image": f"/data/local-files/?d=photos/{capture.id}.jpg", "reason": ""} for capture in captures]
    ids = sdk.projects.import_tasks(id=project.id, request=tasks, return_task_ids=True).task_ids
    for task_id, capture in zip(ids, captures, strict=True):
        tags = {"from_name": "brush", "to_name": "image", "type": "brushlabels"}
        size = {"original_width": capture.size[0], "original_height": capture.size[1]}
        masks = [
            region.in_frame(capture.size) * np.uint8(255) for region in prelabels.predictions[capture.id].label.regions
        ]
        values = [{"format": "rle", "rle": mask2rle(mask), "brushlabels": ["apple"]} for mask in masks]
        sdk.predictions.create(
            task=task_id, model_version="peer", result=[{**tags, **size, "value": v} for v in values]
        )


def peer_pull(sdk: LabelStudio, project: int) -> None:
    for task in sdk.tasks.list(project=project, fields="all"):
        for annotation in task.annotations:
            for result in annotation["result"] if isinstance(annotation, dict) else annotation.result:
                rgba = decode_rle(result["value"]["rle"]).reshape(
                    result["original_height"], result["original_width"], 4
                )
                np.count_nonzero(rgba[..., 3] > 127)


if __name__ == "__main__":
    workspace, dataset = apples(arguments(__doc__).work, TASKS)
    study, predictions = dataset.study, near_misses(dataset)
    # Unlabelled and all in `train`, so that every task is sent, with a pre-label.
    everything = replace(dataset.split, sides=dict.fromkeys(dataset.split.sides, "train"))
    prelabels = Prelabels(replace(dataset, labels=Labels({}, [], []), split=everything), predictions, "planted")
    command = [sys.executable, "-m", "pipeline", "label", "serve", "--port", str(claim_port())]
    with subprocess.Popen(command, cwd=workspace.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout if "Ctrl+C" in line)
            client = Client.connect(Home(workspace))
            sdk = client.sdk
            row("what", "ours, s", "beside, s", "times faster")
            with patch("pipeline.label_studio.push._prelabels", return_value=prelabels):
                ours = timed(lambda: push(workspace, study))
            project = find_projects(client, workspace, study)[0].id
            print(f"(ours: {ours:.1f} s)", flush=True)
            theirs = timed(lambda: peer_push(sdk, prelabels))
            row("push, beside a prediction call a task", ours, theirs, theirs / ours)

            accept = {"selectedItems": {"all": True, "excluded": []}, "model_version": "planted"}
            client.post("dm/actions", params={"id": "predictions_to_annotations", "project": project}, json=accept)
            tasks = client.tasks(project, ("id",))
            first = [sdk.annotations.list(id=task["id"])[0] for task in tasks[:10]]
            full, theirs = timed(lambda: pull(workspace, study)), timed(lambda: peer_pull(sdk, project))
            assert len(read_all_pulled(workspace.annotations(study))) == TASKS
            row("pull, beside list and `decode_rle`", full, theirs, theirs / full)
            for annotation in first:
                sdk.annotations.update(annotation.id, result=[])
            ours = timed(lambda: pull(workspace, study))
            row("pull of ten changes, beside our full one", ours, full, full / ours)
        finally:
            server.terminate()
