"""`packhouse label push`, and the sending half of `relabel`.

A task is known by the capture and round in its data. Each push compares what the server has with what it should
have, so one that was cut short is completed by the next.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from pipeline.core.records import Capture
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import read_pulled
from pipeline.data.dataset import Dataset
from pipeline.data.labels.formats.label_studio_json import IMAGE
from pipeline.data.splits import SPLITS
from pipeline.evaluation.predictions import predict_captures
from pipeline.inference.card import Card
from pipeline.label_studio.client import Client
from pipeline.label_studio.home import Home
from pipeline.label_studio.ordering import at_random, interleave, most_informative_first
from pipeline.label_studio.photos import place_photos
from pipeline.label_studio.prelabels import NO_MODEL, Prelabels
from pipeline.label_studio.project import Project, prepare_project
from pipeline.label_studio.reasons import Reason, may_see_model
from pipeline.label_studio.sent_tasks import Task, chunks, is_answered, own_tasks, set_reason, tidy, waiting_captures
from pipeline.support.errors import NotReadyError
from pipeline.support.names import counted
from pipeline.support.progress import log


@dataclass(frozen=True)
class Request:
    capture: Capture
    round: int = 0
    reason: Reason | None = None

    def data(self, address: str, side: str | None) -> dict[str, Any]:
        shown = {
            IMAGE: address,
            "path": self.capture.path,
            **(self.reason.data(side) if self.reason else {"reason": ""}),
        }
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


def send_back(workspace: Workspace, study: Study, reasons: Mapping[str, Reason]) -> set[str]:
    """Asks for a second look at captures, by id, and returns those that now wait for one.

    A labelled task is never served again, so each gets a new one, unless one is waiting already.
    """
    with _exchange(workspace, study) as (project, prelabels, tasks):
        captures = {capture.id: capture for capture in prelabels.dataset.catalog.captures}
        by_capture = defaultdict(list)
        for task in tasks:
            by_capture[task["data"]["capture"]].append(task)
        requests, lines = [], {}
        for capture in (captures[capture_id] for capture_id in sorted(reasons.keys() & captures.keys())):
            own, side = by_capture[capture.id], prelabels.side(capture)
            pulled = read_pulled(workspace.annotations(study), capture.id)
            rounds = {answer.round for answer in pulled.answers} if pulled else set()
            # A new task would show the label from before that answer, and then outrank it.
            if any(is_answered(task) and task["data"]["round"] not in rounds for task in own):
                log.info(f"Not sent: {capture.path} has a new answer. Run `packhouse label pull {study.name}` first.")
                continue
            next_round = max(rounds, default=0) + 1
            waiting = next((task for task in own if task["data"]["round"] == next_round), None)
            reason, answered = _with_open_notes(reasons[capture.id], own, waiting, side)
            if waiting:
                set_reason(project, waiting, reason, side)
            else:
                requests.append(Request(capture, next_round, reason))
            left_out = f" (answered before: {'; '.join(answered)})" if answered else ""
            lines[capture.id] = f"\n  {capture.path}: {reason.data(side)['reason']}{left_out}"
        _send(project, prelabels, requests)
    if lines:
        log.info(f"Sent {counted(len(lines), 'capture')} for a second look:{''.join(sorted(lines.values()))}")
        log.info(f"Label at {project.address}, and then run `packhouse label pull {study.name}`.")
    return set(lines)


def _with_open_notes(
    reason: Reason, tasks: Sequence[Task], waiting: Task | None, side: str | None
) -> tuple[Reason, list[str]]:
    """Adds the waiting task's notes. Those that were answered are still tags, and are returned apart."""
    closed = [Reason.read(task["data"], side) for task in tasks if task["total_annotations"]]
    answered = [note for note in reason.notes if any(old.says(note) for old in closed)]
    earlier = Reason.read(waiting["data"], side).notes if waiting else ()
    notes = dict.fromkeys([*earlier, *(note for note in reason.notes if note not in answered)])
    return Reason(tuple(notes), reason.finding), answered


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
        project.reload()
        if project.fields.total_predictions_number:
            project.update(model_version=prelabels.version)
        home.save_waiting(study, waiting_captures(tasks))
        unfinished.unlink()


def _prelabels(workspace: Workspace, study: Study) -> Prelabels:
    dataset, model = Dataset.current(workspace, study), workspace.model(study)
    try:
        card = Card.load(model)
    except NotReadyError:
        return Prelabels(dataset, {}, NO_MODEL)
    captures = [c for c in dataset.catalog.captures if may_see_model(dataset.split.sides.get(c.path))]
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
    for chunk in chunks(requests, "Sending, in batches"):
        addresses = place_photos(project, prelabels.dataset.source, [request.capture for request in chunk])
        tasks = (
            {
                "data": request.data(addresses[request.capture.id], prelabels.side(request.capture)),
                "predictions": prelabels.of(request.capture, request.round > 0),
            }
            for request in chunk
        )
        project.client.post_in_batches(f"projects/{project.id}/import", tasks)
