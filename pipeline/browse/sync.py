"""Brings a study's FiftyOne dataset up to date."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import fiftyone as fo
import numpy as np
from filelock import FileLock
from pymongo import InsertOne, UpdateOne

from pipeline.browse.appearance import declare_fields, set_appearance
from pipeline.browse.database import ensure_database
from pipeline.browse.documents import Documents, field_name
from pipeline.browse.raw_documents import collection, new_sample
from pipeline.browse.tags import keep_tags, mark_excluded, move_tags_to_samples
from pipeline.browse.views import views
from pipeline.core.records import Prediction
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.dataset import Dataset
from pipeline.data.summary import inputs_digest
from pipeline.evaluation.findings import latest_findings
from pipeline.inference.card import CARD
from pipeline.support.code_hash import code_hash
from pipeline.support.files import digest, file_digest
from pipeline.support.progress import log, track

SIMILARITY = "similar"
SIMILARITY_DIMENSIONS = 48
SAMPLES_A_WRITE = 500


def sync(workspace: Workspace, study: Study) -> fo.Dataset:
    ensure_database()
    # The database is shared by all of a user's workspaces.
    name = f"{study.name}-{digest(f'{workspace.root}/{study.name}')[:8]}"
    with FileLock(workspace.private / "browse.lock"):
        dataset = fo.load_dataset(name) if fo.dataset_exists(name) else fo.Dataset(name, persistent=True)
        dataset.reload()
        mark_excluded(workspace, study, dataset)
        tags = keep_tags(workspace, study, dataset)
        state = _state(workspace, study)
        if (
            dataset.info.get("state") == state
            and dataset.info.get("captures") == len(dataset)
            and workspace.cache.exists()
        ):
            return dataset
        log.info(f"Loading {study.name} into FiftyOne.")
        data, predictions, findings = latest_findings(workspace, study)
        columns = sorted({column for found in findings["captures"].values() for column in found["slices"]})
        declare_fields(dataset, study, [field_name(column) for column in columns])
        documents = Documents(data, predictions, findings["captures"], workspace.cache / "pictures")
        move_tags_to_samples(dataset)
        _write_samples(dataset, documents, tags, [field_name(column) for column in columns])
        mark_excluded(workspace, study, dataset)
        set_appearance(dataset, study)
        _save_views(dataset, data, findings)
        _index_similarity(dataset, documents, predictions)
        dataset.info = {**dataset.info, "state": state, "captures": len(data.catalog.captures)}
    return dataset


def _state(workspace: Workspace, study: Study) -> str:
    built = [workspace.model(study) / CARD, workspace.build(study) / "findings.json"]
    parts = [inputs_digest(workspace, study), code_hash(__name__), *(file_digest(f) for f in built if f.is_file())]
    return digest(" ".join(parts))


def _write_samples(
    dataset: fo.Dataset, documents: Documents, tags: Mapping[str, list[str]], columns: list[str]
) -> None:
    """Samples that are there are updated in place, which leaves their tags and any fields of the user's own."""
    samples, now = collection(dataset), datetime.now(UTC)
    identified = dict(documents.identified())
    present = {sample["_id"] for sample in samples.find({}, {"_id": 1})}
    samples.delete_many({"_id": {"$in": list(present - identified.keys())}})

    def write(sample_id: Any) -> Any:
        capture = identified[sample_id]
        document = {**dict.fromkeys(columns), **documents.of(capture), "last_modified_at": now}
        if sample_id in present:
            return UpdateOne({"_id": sample_id}, {"$set": document})
        return InsertOne({**new_sample(dataset, sample_id, now), "tags": tags.get(capture.id, []), **document})

    writes = map(write, track(identified, len(identified), "Loading"))
    with ThreadPoolExecutor(1) as writer:  # the database stores one batch while the next is made
        stored = writer.submit(int)
        while batch := list(islice(writes, SAMPLES_A_WRITE)):
            stored.result()
            stored = writer.submit(samples.bulk_write, batch)
        stored.result()
    dataset.reload()


def _save_views(dataset: fo.Dataset, data: Dataset, findings: Mapping[str, Any]) -> None:
    """Replaces ours, and leaves those that people saved."""
    for saved_as in set(dataset.info.get("views", [])) & set(dataset.list_saved_views()):
        dataset.delete_saved_view(saved_as)
    taken = {_slug(name) for name in dataset.list_saved_views()}
    saved = []
    for number, view in enumerate(views(data, findings), 1):
        # A view's address is made from the ASCII letters of its name, which a Chinese name may lack or share.
        saved_as = view.name if _slug(view.name) not in {"", *taken} else f"{view.name[:60]} ({number})"
        taken.add(_slug(saved_as))
        dataset.save_view(saved_as, dataset.match(view.match).sort_by([view.order], create_index=False))
        saved.append(saved_as)
    dataset.info = {**dataset.info, "views": saved}


def _slug(name: str) -> str:
    try:
        return str(fo.core.utils.to_slug(name))
    except ValueError:
        return ""


def _index_similarity(dataset: fo.Dataset, documents: Documents, predictions: Mapping[str, Prediction]) -> None:
    if dataset.has_brain_run(SIMILARITY):
        dataset.delete_brain_run(SIMILARITY)
    known = {str(key): predictions[c.id].embedding for key, c in documents.identified() if c.id in predictions}
    if len(known) > 1:
        from fiftyone.brain import compute_similarity

        embeddings = np.array(list(known.values()))
        embeddings -= embeddings.mean(axis=0)
        # FiftyOne stores them as JSON text, so only the directions in which they differ most are kept.
        directions = np.linalg.eigh(embeddings.T @ embeddings)[1][:, -SIMILARITY_DIMENSIONS:]
        index = compute_similarity(dataset, embeddings=False, brain_key=SIMILARITY, backend="sklearn")
        index.add_to_index((embeddings @ directions).astype(float).round(4), np.array(list(known)), reload=False)
        index.save()
