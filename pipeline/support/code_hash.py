"""The identity of a module's code: its source, and that of everything of ours that it imports."""

import re
from functools import cache
from pathlib import Path

from pipeline.support.files import digest

ROOT = Path(__file__).parents[2]
IMPORT = re.compile(r"^\s*from (pipeline[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
ROLE = re.compile(r"(?:task_of\([\w.]+\)|\btask)\.(\w+)")


def code_hash(module: str) -> str:
    seen: set[str] = set()
    waiting = {module}
    while waiting:
        name = waiting.pop()
        seen.add(name)
        waiting |= _imports(name) - seen
    return digest("".join(name + _source(name) for name in sorted(seen)))


@cache
def _imports(module: str) -> frozenset[str]:
    names = []
    for parent, members in IMPORT.findall(_source(module)):
        names += [parent, *(f"{parent}.{member}" for member in re.findall(r"\b[a-z_0-9]+\b", members))]
    roles = set(ROLE.findall(_source(module)))  # a task's modules are imported by name
    for task in (f"pipeline.tasks.{file.parent.name}" for file in ROOT.glob("pipeline/tasks/*/__init__.py") if roles):
        names += [task, *(f"{task}.{role}" for role in roles)]
    # The top package holds the version, which must not retrain anything.
    return frozenset(name for name in names if name != "pipeline" and _source(name))


@cache
def _source(module: str) -> str:
    """A module's text, with the page template of the same name. Reading as text normalises newlines."""
    base = ROOT.joinpath(*module.split("."))
    files = [base.with_suffix(".py"), base.with_suffix(".html"), base / "__init__.py"]
    return "".join(file.read_text(encoding="utf-8") for file in files if file.is_file())
