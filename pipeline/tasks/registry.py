"""The tasks. Where nothing else says which a study is, the first that its labels suggest is taken."""

from importlib import import_module
from typing import Protocol

from pipeline.tasks.interface import Task

NAMES = ("instances", "semantic", "classification", "boxes")
TASKS: dict[str, Task] = {name: import_module(f"pipeline.tasks.{name}").TASK for name in NAMES}


class HasTask(Protocol):
    @property
    def task(self) -> str: ...


def task_of(study: HasTask) -> Task:
    return TASKS[study.task]


def tasks_with(setting: str) -> list[str]:
    return [name for name, task in TASKS.items() if setting in task.settings]
