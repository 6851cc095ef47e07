"""`packhouse add`: a batch is checked in full beside the workspace, and only then moved in."""

import re
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo
from filelock import FileLock

from pipeline.annotations import read_names, read_ranks, write_names, write_ranks
from pipeline.captures.catalog import Catalog, batch_order, batches_in, read_catalog
from pipeline.captures.identity import digests
from pipeline.captures.scan import list_files
from pipeline.errors import UserError
from pipeline.intake.bring import bring
from pipeline.intake.create import write_guidelines
from pipeline.intake.params_file import write_block
from pipeline.intake.presets import Wishes
from pipeline.intake.settle import settle_block
from pipeline.labels.collect import Labels, collect_labels
from pipeline.labels.legend import LEGEND_NAME
from pipeline.names import counted
from pipeline.progress import log
from pipeline.records import Capture
from pipeline.splits import Rank, draw_ranks, find_groups, group_ranks
from pipeline.study import Study, check_name, parse_study
from pipeline.workspace import Workspace


def add_batch(workspace: Workspace, name: str, path: Path, wishes: Wishes) -> None:
    check_name(name)
    if workspace.root.is_relative_to(path.resolve()):
        raise UserError(f"{path} holds the workspace itself. Name the folder of photos.")
    staged = workspace.private / "incoming"
    workspace.private.mkdir(exist_ok=True)
    with FileLock(workspace.private / "add.lock"):
        shutil.rmtree(staged, ignore_errors=True)
        try:
            bring(path, staged)
            _add_staged(workspace, name, path, staged, wishes)
        finally:
            shutil.rmtree(staged, ignore_errors=True)


def _add_staged(workspace: Workspace, name: str, origin: Path, staged: Path, wishes: Wishes) -> None:
    existing = workspace.study(name) if name in workspace.study_names() else None
    source = _raw_folder(workspace, name, existing)
    batches = batches_in(source)
    names, files = read_names(workspace.annotations(existing)) if existing else {}, _digests_in(staged, workspace)
    twin = next((batch for batch in batches if _is_same(files, names.get(batch, {}), batches[batch], workspace)), None)
    number = 1 + max((batch_order(batch)[0] for batch in batches), default=0)
    batch = twin or f"{number:03d}-{_batch_name(origin)}"
    batches.setdefault(batch, staged)
    try:
        catalog = read_catalog(batches, workspace.cache, {own: names[own] for own in names if own != batch or twin})
    except UserError as error:
        raise UserError(str(error).replace(str(staged), str(origin))) from error

    params = workspace.params(keep_comments=True)
    key = next((key for key in params["studies"] if str(key) == name), name)
    block, notes = settle_block(name, params["studies"].get(key), wishes, batch, batches[batch], catalog, origin)
    study = parse_study(name, block)
    labels = collect_labels(study, batches, catalog, {}, workspace.cache)
    ranks = _new_ranks(workspace, study, batch, catalog, labels)

    # In this order, an `add` that is cut short is completed by running it again.
    write_guidelines(workspace, study)
    if ranks:
        write_ranks(workspace.annotations(study), batch, ranks)
    if not twin:
        write_names(workspace.annotations(study), batch, files)
    source.mkdir(parents=True, exist_ok=True)
    write_block(workspace, params, key, block)
    if not twin:
        staged.rename(source / batch)
    _track(workspace, source / batch)
    log.info(
        f"These files are already in {name}, as batch {batch}." if twin else _summary(name, batch, catalog, labels)
    )
    for note in notes:
        log.info(note)


def _track(workspace: Workspace, folder: Path) -> None:
    # DVC writes these in place, and stops at one that a kill or a full disk left empty.
    for file in (workspace.root / ".dvc" / "tmp" / "rwlock", Path(f"{folder}.dvc")):
        if file.is_file() and not file.stat().st_size:
            file.unlink()
    try:
        with Repo(str(workspace.root)) as repo:
            # DVC's relinking deletes each file and puts it back. Without it, `dvc checkout` must be told of the folder.
            repo.add(str(folder), relink=False)
            repo.state.save_link(str(folder), repo.fs)
    except (DvcException, sqlite3.Error) as error:
        raise UserError(f"DVC could not track {folder} ({error}). Put that right, and run `add` again.") from error


def _raw_folder(workspace: Workspace, name: str, existing: Study | None) -> Path:
    source = workspace.source(existing) if existing else workspace.root / "data" / "raw" / name
    if source.parent == workspace.root / "data" / "samples":
        raise UserError(f"{name} is a rendered sample. Give your photos a study of their own, with `--like {name}`.")
    if clash := [other for other in workspace.study_names() if other != name and other.lower() == name.lower()]:
        raise UserError(f'There is a study "{clash[0]}", and some systems cannot tell the two names apart.')
    if absent := [file.stem for file in source.glob("*.dvc") if not file.with_suffix("").exists()]:
        raise UserError(f"Batch {absent[0]} is not on this machine, so copies cannot be found. Run `dvc pull` first.")
    if "" in batches_in(source):
        raise UserError(f"{source} holds photos of its own, not batches. Put further photos there yourself.")
    return source


def _batch_name(origin: Path) -> str:
    name = origin.resolve().name if origin.is_dir() else origin.stem
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:40] or "batch"


def _digests_in(folder: Path, workspace: Workspace) -> dict[str, str]:
    files = list_files(folder)
    return dict(zip(files, digests([folder / file for file in files], workspace.cache), strict=True))


def _is_same(new: dict[str, str], recorded: dict[str, str], old: Path, workspace: Workspace) -> bool:
    """As the old batch is now or, if its photos were only renamed since, as it was added."""
    present = list_files(old)
    if len(present) - len(new) not in (0, 1):  # it may have been given a legend
        return False
    now = _digests_in(old, workspace)
    if LEGEND_NAME not in new:
        now.pop(LEGEND_NAME, None)
    return now == new or (new.items() <= recorded.items() and sorted(now.values()) == sorted(new.values()))


def _new_ranks(workspace: Workspace, study: Study, batch: str, catalog: Catalog, labels: Labels) -> dict[str, Rank]:
    recorded = read_ranks(workspace.annotations(study))
    settled = dict(recorded)  # with those of photos that were put in by hand, which must not move either
    earlier = replace(catalog, captures=[capture for capture in catalog.captures if capture.batch != batch])
    for group in find_groups(earlier, study.split.group_by):
        settled |= group_ranks(group, recorded, study.split.seed)

    def stratum(capture: Capture) -> str:
        label = labels.by_path.get(capture.path)
        columns = [capture.slices.get(column.lower()) for column in study.split.stratify]
        return repr([*columns, label and (label.choice or "labelled")])

    settled |= draw_ranks(find_groups(catalog, study.split.group_by), settled, stratum, study.split.seed)
    return {capture_id: rank for capture_id, rank in settled.items() if capture_id not in recorded}


def _summary(name: str, batch: str, catalog: Catalog, labels: Labels) -> str:
    own = [capture for capture in catalog.captures if capture.batch == batch]
    labelled = sum(capture.path in labels.by_path for capture in own)
    content = f"{counted(len(own), 'capture')}, {labelled} labelled" if own else "labels for earlier captures"
    broken = [f"Set aside {path}: {why}." for path, why in catalog.unreadable.items() if path.startswith(f"{batch}/")]
    return "\n".join([f"Added batch {batch} to {name}: {content}.", *broken])
