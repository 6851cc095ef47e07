"""`packhouse label pull`.

Only what a surviving task says is believed: its annotations replace those that it sent before. So deleting an
annotation withdraws a label, and losing a task, a project or the whole server withdraws none.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from pipeline.core import storage
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import Pulled, read_pulled, write_pulled
from pipeline.data.git import stage_new_records
from pipeline.data.labels.agreement import describe_agreement
from pipeline.data.labels.consensus import choose
from pipeline.data.labels.formats.label_studio_json import read_answer
from pipeline.label_studio.client import Client
from pipeline.label_studio.home import Home
from pipeline.label_studio.project import Project, find_projects
from pipeline.label_studio.sent_tasks import Task, own_tasks, waiting_captures
from pipeline.support.errors import UserError, raise_faults
from pipeline.support.files import digest, file_digest
from pipeline.support.names import counted
from pipeline.support.progress import log, track

TASKS_A_REQUEST = 200  # their ids must fit in an address
PATHS_SHOWN = 5


def pull(workspace: Workspace, study: Study) -> None:
    home = Home(workspace)
    projects = find_projects(Client.connect(home), workspace, study)
    if not projects:
        raise UserError(
            f"Label Studio has no project for {study.name}, so nothing changed: `packhouse label push` makes one."
        )
    merger, waiting = Merger(workspace, study), set[str]()
    with FileLock(home.state(study, "lock")):
        for project in projects:
            cursor = Cursor(home.state(study, "pulled.json"), project, workspace.annotations(study) / "labels")
            listed = own_tasks(project, ("id", "data", "updated_at", "total_annotations", "cancelled_annotations"))
            for tasks in _fetch(project, cursor.changed(listed)):
                merger.merge(tasks, project.mark)
            waiting |= waiting_captures(listed)
            if not merger.faults:
                cursor.advance(listed)
        home.save_waiting(study, waiting)
    stage_new_records(workspace.root)
    changes = merger.changes()
    for kind, paths in changes.items():
        more = f" and {len(paths) - PATHS_SHOWN:,} more" if len(paths) > PATHS_SHOWN else ""
        log.info(f"{len(paths):,} {kind}: {', '.join(paths[:PATHS_SHOWN])}{more}")
    if agreement := describe_agreement([record.answers for record in merger.written()]):
        log.info(f"In this pull, {agreement}")
    raise_faults(
        "Everything else was pulled, but these annotations cannot be read. Correct them in Label Studio:", merger.faults
    )
    done = (
        f"Updated {counted(sum(map(len, changes.values())), 'capture')} in annotations/{study.name}. Next: `dvc repro`"
    )
    log.info(done if changes else "Nothing has changed since the last pull.")


class Cursor:
    """Each task's stamp at the last pull. They count only while the files are as that pull left them.

    A stamp is only ever compared with the same task's, and for equality: the server's clock may run in any order.
    """

    def __init__(self, file: Path, project: Project, labels: Path) -> None:
        self._file, self._project, self._labels = file, project, labels

    def changed(self, tasks: Sequence[Task]) -> list[int]:
        saved = storage.CURSOR.read(self._file) if self._file.is_file() else {}
        stamps = saved["recent"] if saved.get("for") == self._situation() else {}
        return [task["id"] for task in tasks if stamps.get(str(task["id"])) != str(task["updated_at"])]

    def advance(self, tasks: Sequence[Task]) -> None:
        """`tasks` were listed before they were fetched, so what was saved in between is fetched again."""
        stamps = {str(task["id"]): str(task["updated_at"]) for task in tasks}
        storage.CURSOR.write(self._file, {"for": self._situation(), "recent": stamps})

    def _situation(self) -> str:
        files = sorted((file.name, file_digest(file)) for file in self._labels.rglob("*") if file.is_file())
        return digest(f"{self._project.mark} {files}")


class Merger:
    def __init__(self, workspace: Workspace, study: Study) -> None:
        self._workspace, self._study = workspace, study
        self._before: dict[str, Pulled] = {}
        self._after: dict[str, Pulled] = {}
        self.faults: list[str] = []

    def merge(self, tasks: Sequence[Task], mark: str) -> None:
        for task in tasks:
            if {"capture", "round", "size"} <= task["data"].keys():
                try:
                    self._merge(task, mark)
                except (ValueError, KeyError, TypeError, AttributeError, UserError) as error:
                    self.faults.append(f"task {task['id']} ({task['data'].get('path')}): {error}")

    def written(self) -> list[Pulled]:
        return list(self._after.values())

    def changes(self) -> dict[str, list[str]]:
        kinds = defaultdict(list)
        for capture_id, after in self._after.items():
            kinds[_kind(self._before[capture_id], after)].append(after.path)
        return dict(kinds)

    def _merge(self, task: Task, mark: str) -> None:
        data, folder = task["data"], self._workspace.annotations(self._study)
        capture_id, origin = str(data["capture"]), f"Label Studio project {mark}, task {task['id']}, "
        if not capture_id.isalnum():
            raise ValueError("its capture id has been edited")
        size = (int(data["size"][0]), int(data["size"][1]))
        answers = [
            replace(read_answer(annotation, size, f"{origin}annotation {annotation['id']}"), round=int(data["round"]))
            for annotation in task["annotations"]
        ]
        old = read_pulled(folder, capture_id) or Pulled(data["path"])
        kept = [answer for answer in old.answers if not answer.source.startswith(origin)]
        if Counter(kept + answers) != Counter(old.answers):
            new = replace(old, answers=kept + answers)
            write_pulled(folder, capture_id, new)
            self._before.setdefault(capture_id, old)
            self._after[capture_id] = new


def _kind(before: Pulled, after: Pulled) -> str:
    old, new = choose(before.answers), choose(after.answers)
    if new is None:
        return "withdrawn" if old is not None else "skipped" if after.answers else "no longer skipped"
    if after.had_second_look and not before.had_second_look:
        return "relabelled"
    return "newly labelled" if old is None else "answered again, with the same label" if new == old else "edited"


def _fetch(project: Project, task_ids: Sequence[int]) -> Iterator[list[Task]]:
    starts = range(0, len(task_ids), TASKS_A_REQUEST)
    for start in track(starts, len(starts), "Pulling, in batches"):
        yield project.client.export(project.id, task_ids[start : start + TASKS_A_REQUEST])
