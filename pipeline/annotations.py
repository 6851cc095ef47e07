"""annotations/STUDY/: what people decided. Commands write here, stages only read, and git keeps it.

Everything is keyed by capture id, with one record a line or a file, so that work from two clones merges.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline import storage
from pipeline.errors import UserError
from pipeline.files import write_whole
from pipeline.records import Answer
from pipeline.splits import Rank

GUIDELINES, NAMES = "guidelines.md", "names"


@dataclass
class Pulled:
    """All that Label Studio has sent about one capture."""

    path: str  # when last pulled, for whoever reads a diff
    answers: list[Answer] = field(default_factory=list)
    changed_after_scoring: bool = False  # as the first release noted it

    @property
    def had_second_look(self) -> bool:
        return any(answer.round and answer.label is not None for answer in self.answers)


def read_ranks(*folders: Path) -> dict[str, Rank]:
    ranks: dict[str, Rank] = {}
    for file in (file for folder in folders for file in sorted((folder / "ranks").glob("*.json"))):
        for capture_id, (value, pin) in storage.RANKS.read(file)["ranks"].items():
            ranks.setdefault(capture_id, Rank(value, pin))
    return ranks


def write_ranks(folder: Path, batch: str, ranks: Mapping[str, Rank]) -> None:
    lines = [f'  "{capture_id}": {json.dumps([rank.value, rank.pin])}' for capture_id, rank in sorted(ranks.items())]
    text = f'{{"format": {storage.RANKS.version}, "ranks": {{\n{_rows(lines)}\n}}}}\n'
    write_whole(folder / "ranks" / f"{batch}.json", text)


def read_names(folder: Path) -> dict[str, dict[str, str]]:
    """By batch: the digest of each file that it came with, by path."""
    return {file.stem: storage.NAMES.read(file)["files"] for file in sorted((folder / NAMES).glob("*.json"))}


def write_names(folder: Path, batch: str, files: Mapping[str, str]) -> None:
    storage.NAMES.write(folder / NAMES / f"{batch}.json", {"files": files}, indent=1)


def read_exclusions(folder: Path) -> dict[str, dict[str, str]]:
    return {file.stem: storage.EXCLUSION.read(file) for file in sorted((folder / "excluded").glob("*.json"))}


def write_exclusion(folder: Path, capture_id: str, path: str, reason: str) -> None:
    storage.EXCLUSION.write(folder / "excluded" / f"{capture_id}.json", {"path": path, "reason": reason}, indent=1)


def read_all_pulled(folder: Path) -> dict[str, Pulled]:
    return {file.stem: _read_pulled(file) for file in sorted((folder / "labels").glob("*.json"))}


def read_pulled(folder: Path, capture_id: str) -> Pulled | None:
    file = folder / "labels" / f"{capture_id}.json"
    return _read_pulled(file) if file.is_file() else None


def write_pulled(folder: Path, capture_id: str, pulled: Pulled) -> None:
    file = folder / "labels" / f"{capture_id}.json"
    if not pulled.answers and not pulled.changed_after_scoring:
        file.unlink(missing_ok=True)
        return
    facts = {"path": pulled.path, "changed_after_scoring": pulled.changed_after_scoring}
    header = _json({"format": storage.PULLED.version, **facts})
    answers = [_answer_text(answer) for answer in sorted(pulled.answers, key=lambda answer: answer.source)]
    write_whole(file, f'{header[:-1]}, "answers": [\n{_rows(answers)}\n]}}\n')


def _read_pulled(file: Path) -> Pulled:
    data = storage.PULLED.read(file)
    try:
        return Pulled(
            data["path"], [Answer.from_json(answer) for answer in data["answers"]], data["changed_after_scoring"]
        )
    except (KeyError, TypeError) as error:
        raise UserError(f"{file} is damaged ({error}). Restore it with git.") from error


def _answer_text(answer: Answer) -> str:
    fields = {key: value for key, value in vars(answer).items() if key != "label"}
    label = _json(answer.label and answer.label.to_json())
    # A quote inside a name is escaped, so this matches only where a region starts.
    return f'{_json(fields)[:-1]},\n "label": {label}}}'.replace('{"name": ', '\n  {"name": ')


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _rows(lines: Iterable[str]) -> str:
    return ",\n".join(lines)
