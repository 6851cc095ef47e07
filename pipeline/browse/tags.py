"""People's tags are the one thing in the dataset that cannot be rebuilt, so the workspace keeps a copy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fiftyone as fo

from pipeline.browse.raw_documents import collection
from pipeline.core import storage
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import read_exclusions

RELABEL, EXCLUDE = "relabel", "exclude"
SENT, EXCLUDED = "sent", "excluded"
# In the App it is easy to tag a region instead of its sample, so either counts.
LABEL_FIELDS = ("truth", "prediction", "errors", "failures", "heat")
LABEL_TAGS = [f"{field}{inner}.tags" for field in LABEL_FIELDS for inner in ("", ".detections")]
CAPTURES = {"capture": {"$exists": True}}


@dataclass(frozen=True)
class Tagged:
    sample: dict[str, Any]
    tags: list[str]  # on any sample of the capture, or on a region of one

    def has(self, tag: str) -> bool:
        return tag in map(_plain, self.tags)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(tag for tag in self.tags if _plain(tag) not in (RELABEL, EXCLUDE, SENT, EXCLUDED))


def keep_tags(workspace: Workspace, study: Study, dataset: fo.Dataset) -> dict[str, list[str]]:
    """Updates the copy, and returns it: tags by capture id, also for captures that are gone for now."""
    present: dict[str, list[str]] = {
        sample["capture"]: [] for sample in collection(dataset).find(CAPTURES, {"capture": 1})
    }
    present |= {capture_id: own.tags for capture_id, own in tagged(dataset).items()}
    file = _file(workspace, study)
    kept: dict[str, list[str]] = storage.TAGS.read(file)["tags"] if file.is_file() else {}
    kept = {capture_id: sorted(tags) for capture_id, tags in (kept | present).items() if tags}
    storage.TAGS.write(file, {"tags": kept})
    return kept


def tagged(dataset: fo.Dataset) -> dict[str, Tagged]:
    """By capture id."""
    fields = dict.fromkeys(("capture", "path", "issue", "poor", "failure_kinds"), 1)
    paths = ["tags", *LABEL_TAGS]
    query = {**CAPTURES, "$or": [{f"{path}.0": {"$exists": True}} for path in paths]}
    found: dict[str, Tagged] = {}
    for sample in collection(dataset).find(query, {**fields, "all": [f"${path}" for path in paths]}):
        own = found.setdefault(sample["capture"], Tagged(sample, []))
        own.tags.extend(tag for tag in dict.fromkeys(_flat(sample["all"])) if tag not in own.tags)
    return found


def move_tags_to_samples(dataset: fo.Dataset) -> None:
    """Only for when the regions are about to be replaced: while one keeps its tag, that must be the one to remove."""
    samples = collection(dataset)
    for path in LABEL_TAGS:
        for tag in samples.distinct(path):
            samples.update_many({path: tag}, {"$addToSet": {"tags": tag}})


def mark(dataset: fo.Dataset, tag: str, capture_ids: Collection[str], where: Collection[str] | None = None) -> None:
    """Puts the tag on these captures, and takes it off the others: all of them, or those in `where`."""
    samples, chosen = collection(dataset), list(capture_ids)
    others = {"$nin": chosen} if where is None else {"$nin": chosen, "$in": list(where)}
    samples.update_many({"capture": {"$in": chosen}}, {"$addToSet": {"tags": tag}})
    samples.update_many({"capture": others, "tags": tag}, {"$pull": {"tags": tag}})


def mark_excluded(workspace: Workspace, study: Study, dataset: fo.Dataset) -> None:
    """The files decide: one may have been deleted, or have come from a colleague."""
    mark(dataset, EXCLUDED, read_exclusions(workspace.annotations(study)))


def untag(dataset: fo.Dataset, tag: str, captures: Mapping[str, Tagged]) -> None:
    if spellings := list({used for own in captures.values() for used in own.tags if _plain(used) == tag}):
        view = dataset.match({"capture": {"$in": list(captures)}})
        view.untag_labels(spellings)
        view.untag_samples(spellings)


def _plain(tag: str) -> str:
    return tag.strip().lower()


def _flat(tags: Any) -> list[str]:
    return [tag for own in tags for tag in _flat(own)] if isinstance(tags, list) else [tags] if tags else []


def _file(workspace: Workspace, study: Study) -> Path:
    return workspace.private / "tags" / f"{study.name}.json"
