"""What a new batch does to the captures that a study already has."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pipeline.core.records import Capture
from pipeline.core.study import Study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import read_all_pulled
from pipeline.data.captures.catalog import Catalog
from pipeline.data.captures.pins import NOT_TEST
from pipeline.data.captures.scan import list_files, photos_and_masks
from pipeline.data.captures.sheet import read_later_sheets
from pipeline.data.dataset import current_split
from pipeline.data.labels.collect import Labels, collect_labels
from pipeline.data.labels.consensus import choose
from pipeline.data.labels.corrections import class_folder
from pipeline.data.labels.imported import answers_in, marks_in, open_batch
from pipeline.support.names import counted


def spoken_of(earlier: Catalog, files: Mapping[str, str]) -> dict[str, str]:
    """Ids by path: of the captures that a batch holds again or, if it holds no photos, of all."""
    held = {files[photo] for photo in photos_and_masks(list(files))[0]}
    return {path: own for path, own in earlier.ids_by_name.items() if own in held or not held}


@dataclass(frozen=True)
class Effect:
    corrects: dict[str, str]  # as in `Added`
    notes: list[str]
    is_any: bool

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        study: Study,
        batches: Mapping[str, Path],
        batch: str,
        earlier: Catalog,
        catalog: Catalog,
        labels: Labels,
    ) -> Self:
        folder, corrects = batches[batch], catalog.corrects[batch]
        files = list_files(folder)
        has_photos = bool(photos_and_masks(files)[0])
        if not corrects:
            return cls({}, [], has_photos)
        others = {name: own for name, own in batches.items() if name != batch}
        before = collect_labels(study, others, earlier, {}, workspace.cache).by_path
        changed = [c for c in earlier.captures if before.get(c.path) != labels.by_path.get(c.path)]
        undone = _as_they_came(workspace, study, others, earlier, labels, changed) if has_photos else {}
        changed = [capture for capture in changed if capture.id not in undone]
        pulled = read_all_pulled(workspace.annotations(study))
        outranked = {c.id: c for c in changed if c.id in pulled and choose(pulled[c.id].answers)}

        rows = {} if has_photos else read_later_sheets(folder, files, corrects)
        pins = {own: said.get("pin") for own, said in rows.items()}
        pins |= {own.id: own.pin.replace(NOT_TEST, "train") for own in catalog.repeats if own.batch == batch}
        sides = current_split(workspace, study, earlier).sides
        unmoved = [c for c in earlier.captures if pins.get(c.id) and pins[c.id] != sides.get(c.path)]
        told = {
            "Labelled anew": [capture for capture in changed if capture.id not in outranked],
            "Left with the correction that was made since it first came; adding its label alone can change that": list(
                undone.values()
            ),
            "Left with the label from Label Studio, which outranks a batch's": list(outranked.values()),
            "Left in the split that it was in, as a model may have learnt from it": unmoved,
        }
        notes = [f"{what}: {counted(len(own), 'capture')}, such as {own[0].path}." for what, own in told.items() if own]
        if has_photos:  # a label that only came along must not undo another clone's correction
            ids = {capture.id for capture in changed}
            return cls({path: own for path, own in corrects.items() if own in ids}, notes, True)
        if rows and not changed:
            notes.append("No label changed. A sheet gives classes in a column named `label`.")
        reading = open_batch(batch, folder, catalog, study), study, workspace.cache
        return cls(corrects, notes, bool(rows or answers_in(*reading)[0] or marks_in(*reading)))


def _as_they_came(
    workspace: Workspace,
    study: Study,
    batches: Mapping[str, Path],
    earlier: Catalog,
    labels: Labels,
    changed: list[Capture],
) -> dict[str, Capture]:
    """By id, those that come again with their old label. The folder that they lay in never heard of the correction."""
    with_photos = {capture.batch for capture in earlier.captures + earlier.repeats}
    folders = {name: own for name, own in batches.items() if name in with_photos}
    came = collect_labels(study, folders, earlier, {}, workspace.cache).by_path
    left = {
        (earlier.ids_by_name.get(now), choice)
        for former, now in earlier.renamed.items()
        if (choice := class_folder(former, study)) and choice != class_folder(now, study)
    }
    return {
        capture.id: capture
        for capture in changed
        if (label := labels.by_path.get(capture.path))
        and (label == came.get(capture.path) or (capture.id, label.choice) in left)
    }
