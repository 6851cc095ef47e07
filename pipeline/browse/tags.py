"""People's tags are the one thing in the dataset that cannot be rebuilt, so the workspace keeps a copy."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import fiftyone as fo

from pipeline import storage
from pipeline.study import Study
from pipeline.workspace import Workspace

RELABEL, EXCLUDE = "relabel", "exclude"
DONE = {RELABEL: "sent", EXCLUDE: "excluded"}
LABEL_TAGS = [
    f"{field}{inner}.tags" for field in ("truth", "prediction", "errors", "failures") for inner in ("", ".detections")
]


def collection(dataset: fo.Dataset) -> Any:
    return fo.core.odm.get_db_conn()[dataset._sample_collection_name]


def keep_tags(workspace: Workspace, study: Study, dataset: fo.Dataset) -> dict[str, list[str]]:
    """Updates the copy, and returns it: tags by capture id, also for captures that are gone for now."""
    samples = collection(dataset)
    # In the App it is easy to tag a region instead of its sample, and regions are replaced by the next model.
    for path in LABEL_TAGS:
        for tag in samples.distinct(path):
            samples.update_many({path: tag}, {"$addToSet": {"tags": tag}})
    present: dict[str, set[str]] = defaultdict(set)
    for sample in samples.find({"capture": {"$exists": True}}, {"capture": 1, "tags": 1}):
        present[sample["capture"]].update(sample.get("tags") or ())
    file = _file(workspace, study)
    kept: dict[str, list[str]] = storage.TAGS.read(file)["tags"] if file.is_file() else {}
    kept = {capture_id: sorted(tags) for capture_id, tags in (kept | present).items() if tags}
    storage.TAGS.write(file, {"tags": kept})
    return kept


def tagged(dataset: fo.Dataset, tag: str) -> list[dict[str, Any]]:
    fields = ("capture", "path", "split", "issue", "poor", "failure_kinds", "tags")
    return list(collection(dataset).find({"tags": {"$in": _spellings(dataset, tag)}}, dict.fromkeys(fields, 1)))


def mark_done(dataset: fo.Dataset, tag: str, samples: list[dict[str, Any]]) -> None:
    """So that the next `relabel` does not act on the same request again."""
    view = dataset.select([str(sample["_id"]) for sample in samples])
    spellings = _spellings(dataset, tag)
    view.tag_samples(DONE[tag])
    view.untag_labels(spellings)
    view.untag_samples(spellings)


def _spellings(dataset: fo.Dataset, tag: str) -> list[str]:
    return [used for used in collection(dataset).distinct("tags") if used and used.strip().lower() == tag]


def _file(workspace: Workspace, study: Study) -> Path:
    return workspace.private / "tags" / f"{study.name}.json"
