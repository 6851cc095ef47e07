"""The tasks that are on the server, kept free of doubles and stale pre-labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.label_studio.prelabels import Prelabels
from pipeline.label_studio.project import Project
from pipeline.label_studio.reasons import Reason, may_see_model
from pipeline.support.names import counted
from pipeline.support.progress import log, track

type Task = dict[str, Any]
TASKS_A_REQUEST = 250
TASK_FIELDS = (
    "id",
    "data",
    "is_labeled",
    "total_annotations",
    "cancelled_annotations",
    "total_predictions",
    "predictions_model_versions",
    "draft_exists",
)


def own_tasks(project: Project, fields: Sequence[str]) -> list[Task]:
    return [task for task in project.client.tasks(project.id, fields) if {"capture", "round"} <= task["data"].keys()]


def is_answered(task: Task) -> bool:
    return bool(task["total_annotations"] or task["cancelled_annotations"])


def waiting_captures(tasks: Sequence[Task]) -> set[str]:
    return {task["data"]["capture"] for task in tasks if not is_answered(task)}


def set_reason(project: Project, task: Task, reason: Reason, side: str | None) -> None:
    if (shown := reason.data(side))["reason"] != task["data"]["reason"]:
        task["data"] |= shown
        project.client.sdk.tasks.update(task["id"], data=task["data"])


def tidy(project: Project, prelabels: Prelabels) -> list[Task]:
    """Removes untouched doubles, and brings what waiting tasks show up to date. Nobody's own work is changed."""
    tasks = _without_doubles(project)
    captures = {capture.id: capture for capture in prelabels.dataset.catalog.captures}
    stale = []
    for task in tasks:
        capture, second_look = captures.get(task["data"]["capture"]), task["data"]["round"] > 0
        if capture is None or (task["is_labeled"] and task["total_annotations"]):
            continue
        side, is_drawn = prelabels.side(capture), prelabels.exists(capture, second_look)
        if second_look:
            set_reason(project, task, Reason.read(task["data"], side), side)
        is_begun = task["total_annotations"] or task["draft_exists"]
        must_hide = not is_drawn and not may_see_model(side)
        shown = (task["total_predictions"], task["predictions_model_versions"] or "")
        if (must_hide or not is_begun) and shown != ((1, prelabels.version) if is_drawn else (0, "")):
            stale.append((task["id"], capture, second_look))
    for chunk in chunks(stale, "Refreshing pre-labels, in batches"):
        project.client.act(project.id, "delete_tasks_predictions", [task_id for task_id, _, _ in chunk])
        fresh = ({**p, "task": task_id} for task_id, capture, again in chunk for p in prelabels.of(capture, again))
        project.client.post_in_batches(f"projects/{project.id}/import/predictions", fresh)
    if stale:
        log.info(f"Refreshed the pre-labels of {counted(len(stale), 'waiting task')}.")
    return tasks


def _without_doubles(project: Project) -> list[Task]:
    by_key = defaultdict(list)
    for task in own_tasks(project, TASK_FIELDS):
        by_key[task["data"]["capture"], task["data"]["round"]].append(task)
    tasks, doubles = [], []
    for same in by_key.values():
        first, *others = sorted(same, key=lambda task: (not is_answered(task), not task["draft_exists"]))
        tasks.append(first)
        doubles += [task["id"] for task in others if not (is_answered(task) or task["draft_exists"])]
    project.client.act(project.id, "delete_tasks", doubles)
    return tasks


def chunks[T](items: Sequence[T], doing: str) -> Iterator[Sequence[T]]:
    starts = range(0, len(items), TASKS_A_REQUEST)
    return track((items[start : start + TASKS_A_REQUEST] for start in starts), len(starts), doing)
