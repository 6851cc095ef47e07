"""annotations/STUDY/: what people decided. Commands write here, stages only read, and git keeps it.

Everything is keyed by capture id, so that work from two clones merges: by itself, or through `merging`.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.core import storage
from pipeline.core.records import Answer
from pipeline.core.study import SplitParams
from pipeline.data.captures.identity import Added
from pipeline.data.git import set_up_clone
from pipeline.data.splits import Rank, one_rank
from pipeline.support.errors import UserError
from pipeline.support.files import digest, write_whole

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


def read_ranks(params: SplitParams, *folders: Path) -> dict[str, Rank]:
    recorded = defaultdict(set)
    for file in (file for folder in folders for file in sorted((folder / "ranks").glob("*.json"))):
        for capture_id, (value, pin) in storage.RANKS.read(file)["ranks"].items():
            recorded[capture_id].add(Rank(value, pin))
    return {capture_id: one_rank(ranks, params) for capture_id, ranks in recorded.items()}


def write_ranks(folder: Path, batch: str, ranks: Mapping[str, Rank]) -> None:
    """The file is named by its content, so it replaces no other, here or in a merge."""
    lines = [f'  "{capture_id}": {json.dumps([rank.value, rank.pin])}' for capture_id, rank in sorted(ranks.items())]
    text = f'{{"format": {storage.RANKS.version}, "ranks": {{\n{_rows(lines)}\n}}}}\n'
    write_whole(folder / "ranks" / f"{batch}.{digest(text)[:8]}.json", text)


def read_names(folder: Path) -> dict[str, Added]:
    return {file.stem: Added(**storage.NAMES.read(file)) for file in sorted((folder / NAMES).glob("*.json"))}


def write_names(folder: Path, batch: str, added: Added) -> None:
    storage.NAMES.write(folder / NAMES / f"{batch}.json", vars(added), indent=1)


def read_exclusions(folder: Path) -> dict[str, dict[str, str]]:
    return {file.stem: storage.EXCLUSION.read(file) for file in sorted((folder / "excluded").glob("*.json"))}


def write_exclusion(folder: Path, capture_id: str, path: str, reason: str) -> None:
    set_up_clone(folder.parent.parent)
    storage.EXCLUSION.write(folder / "excluded" / f"{capture_id}.json", {"path": path, "reason": reason}, indent=1)


def read_all_pulled(folder: Path) -> dict[str, Pulled]:
    files = sorted((folder / "labels").glob("*.json"))
    return {file.stem: pulled for file in files if (pulled := read_pulled(folder, file.stem))}


def read_pulled(folder: Path, capture_id: str) -> Pulled | None:
    file = folder / "labels" / f"{capture_id}.json"
    pulled = read_pulled_file(file) if file.is_file() else None
    return pulled if pulled and (pulled.answers or pulled.changed_after_scoring) else None


def write_pulled(folder: Path, capture_id: str, pulled: Pulled) -> None:
    """A file whose answers were all withdrawn stays, as git cannot merge a deletion with a change."""
    set_up_clone(folder.parent.parent)
    file = folder / "labels" / f"{capture_id}.json"
    if pulled.answers or pulled.changed_after_scoring or file.exists():
        write_whole(file, pulled_text(pulled))


def pulled_text(pulled: Pulled) -> str:
    facts = {"path": pulled.path, "changed_after_scoring": pulled.changed_after_scoring}
    header = _json({"format": storage.PULLED.version, **facts})
    answers = [_answer_text(answer) for answer in sorted(pulled.answers, key=lambda answer: answer.source)]
    return f'{header[:-1]}, "answers": [\n{_rows(answers)}\n]}}\n'


def read_pulled_file(file: Path) -> Pulled:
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
