"""`packhouse label push`, and the sending half of `relabel`.

A task is known by the capture and round in its data. Each push compares what the server has with what it should
have, so one that was cut short is completed by the next.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from pipeline.annotations import read_pulled
from pipeline.dataset import Dataset
from pipeline.errors import NotReadyError
from pipeline.inference.card import Card
from pipeline.inference.stored import predict_captures
from pipeline.labels.formats.label_studio import IMAGE
from pipeline.names import counted
from pipeline.progress import log
from pipeline.records import Capture
from pipeline.splits import SPLITS
from pipeline.studio.client import Client
from pipeline.studio.home import Home
from pipeline.studio.ordering import at_random, interleave, most_informative_first
from pipeline.studio.photos import place_photos
from pipeline.studio.prelabels import NO_MODEL, Prelabels
from pipeline.studio.project import Project, prepare_project
from pipeline.studio.tasks import Task, chunks, is_answered, own_tasks, tidy
from pipeline.study import Study
from pipeline.workspace import Workspace


@dataclass(frozen=True)
class Request:
    capture: Capture
    round: int = 0
    reason: str = ""

    def data(self, address: str) -> dict[str, Any]:
        shown = {IMAGE: address, "path": self.capture.path, "reason": self.reason}
        return {**shown, "capture": self.capture.id, "size": self.capture.size, "round": self.round}


def push(workspace: Workspace, study: Study, limit: int | None = None, overlap: float | None = None) -> None:
    with _exchange(workspace, study) as (project, prelabels, tasks):
        if overlap is not None:
            share = {"overlap_cohort_percentage": max(1, round(100 * overlap))} if overlap else {}
            project.update(maximum_annotations=2 if overlap else 1, **share)
        queue = _queue(prelabels, {task["data"]["capture"] for task in tasks})
        requests = [Request(capture) for capture in queue[:limit]]
        _send(project, prelabels, requests)
        drawn = sum(prelabels.exists(request.capture, False) for request in requests)
        rest = f"; {len(queue) - len(requests):,} more are still to be sent" if len(queue) > len(requests) else ""
        log.info(f"Sent {counted(len(requests), 'capture')}, {drawn:,} with a pre-label{rest}.")
    log.info(f"Label at {project.address}, and then run `packhouse label pull {study.name}`.")


def send_back(workspace: Workspace, study: Study, reasons: Mapping[str, str]) -> None:
    """Asks for a second look at captures, by id. A labelled task is never served again, so each gets a new one."""
    with _exchange(workspace, study) as (project, prelabels, tasks):
        captures = {capture.id: capture for capture in prelabels.dataset.catalog.captures}
        sent = {(task["data"]["capture"], task["data"]["round"]) for task in tasks}
        requests = []
        for capture_id in sorted(reasons.keys() & captures.keys()):
            pulled = read_pulled(workspace.annotations(study), capture_id)
            answered = max((answer.round for answer in pulled.answers), default=0) if pulled else 0
            if (capture_id, answered + 1) not in sent:
                requests.append(Request(captures[capture_id], answered + 1, reasons[capture_id]))
        _send(project, prelabels, requests)
        before = f" ({len(reasons) - len(requests)} had been sent before)" if len(requests) < len(reasons) else ""
        log.info(f"Sent {counted(len(requests), 'capture')} for a second look{before}.")
    log.info(f"Label at {project.address}, and then run `packhouse label pull {study.name}`.")


@contextmanager
def _exchange(workspace: Workspace, study: Study) -> Iterator[tuple[Project, Prelabels, list[Task]]]:
    home = Home(workspace)
    unfinished = home.state(study, "unfinished")
    with FileLock(home.state(study, "lock")):
        project = prepare_project(Client.connect(home), workspace, study)
        prelabels = _prelabels(workspace, study)
        was_cut_short = unfinished.exists()
        unfinished.touch()
        yield project, prelabels, tidy(project, prelabels)
        # The server goes on with a killed push's last request, which may have landed after we looked.
        tasks = (
            tidy(project, prelabels)
            if was_cut_short
            else own_tasks(project, ("data", "total_annotations", "cancelled_annotations"))
        )
        # The server forgets a version that has no predictions, so this comes last.
        project.fields = project.client.call("GET", f"projects/{project.id}/")
        if project.fields["total_predictions_number"]:
            project.update(model_version=prelabels.version)
        home.save_waiting(study, {task["data"]["capture"] for task in tasks if not is_answered(task)})
        unfinished.unlink()


def _prelabels(workspace: Workspace, study: Study) -> Prelabels:
    dataset, model = Dataset.current(workspace, study), workspace.model(study)
    try:
        card = Card.load(model)
    except NotReadyError:
        return Prelabels(dataset, {}, NO_MODEL)
    captures = [c for c in dataset.catalog.captures if dataset.split.sides.get(c.path) in ("train", "val")]
    return Prelabels(dataset, predict_captures(model, dataset.source, captures, workspace.cache), card.id)


def _queue(prelabels: Prelabels, sent: set[str]) -> list[Capture]:
    dataset = prelabels.dataset
    photo_of, sides = dataset.catalog.photo_of, dataset.split.sides
    sent_photos = {photo_of.get(capture_id) for capture_id in sent}
    waiting = at_random(
        [c for c in dataset.to_be_labelled() if photo_of[c.id] not in sent_photos], dataset.study.split.seed
    )
    done = [
        c for c in dataset.catalog.captures if c.path in sides and (c.id in sent or c.path in dataset.labels.by_path)
    ]
    queues = {side: [capture for capture in waiting if sides[capture.path] == side] for side in SPLITS}
    if prelabels.predictions:
        known = [capture for capture in done if sides[capture.path] == "train"]
        queues["train"] = most_informative_first(queues["train"], prelabels.predictions, known)
    return interleave(queues, Counter(sides[capture.path] for capture in done))


def _send(project: Project, prelabels: Prelabels, requests: Sequence[Request]) -> None:
    for chunk in chunks(requests, "Sending, in lots"):
        addresses = place_photos(project, prelabels.dataset.source, [request.capture for request in chunk])
        tasks = (
            {
                "data": request.data(addresses[request.capture.id]),
                "predictions": prelabels.of(request.capture, request.round > 0),
            }
            for request in chunk
        )
        project.client.post_in_lots(f"projects/{project.id}/import", tasks)
