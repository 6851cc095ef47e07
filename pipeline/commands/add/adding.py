"""`packhouse add`: a batch is checked in full beside the workspace, and only then moved in."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from pipeline.commands.add.copying import copy_in
from pipeline.commands.add.effect import Effect, spoken_of
from pipeline.commands.add.params_file import write_block
from pipeline.commands.add.presets import AddOptions
from pipeline.commands.add.sorting import gather_masks
from pipeline.commands.add.study_block import block_with_batch
from pipeline.commands.init import write_guidelines
from pipeline.core.records import Capture
from pipeline.core.study import Study, check_name, parse_study
from pipeline.core.workspace import Workspace
from pipeline.data.annotations import read_names, read_ranks, write_names, write_ranks
from pipeline.data.captures.catalog import Catalog, batch_order, batches_in, read_catalog
from pipeline.data.captures.identity import Added, digests
from pipeline.data.captures.scan import list_files, suffix
from pipeline.data.dataset import current_split
from pipeline.data.git import add_lines, git, is_in_git, stage_new_records
from pipeline.data.labels.collect import Labels, collect_labels
from pipeline.data.labels.legend import LEGEND_NAME
from pipeline.data.splits import Rank, check_params_apply, draw_ranks, find_groups, group_ranks
from pipeline.data.tracking import keep_changes_by_hand, track_when_free
from pipeline.support.errors import UserError
from pipeline.support.files import digest
from pipeline.support.names import counted
from pipeline.support.progress import log


def add_batch(workspace: Workspace, name: str, path: Path, options: AddOptions) -> None:
    check_name(name)
    if workspace.root.is_relative_to(path.resolve()):
        raise UserError(f"{path} holds the workspace itself. Name the folder of photos.")
    staged = workspace.private / "incoming"
    workspace.private.mkdir(exist_ok=True)
    with FileLock(workspace.private / "add.lock"):
        shutil.rmtree(staged, ignore_errors=True)
        try:
            copy_in(path, staged)
            _add_staged(workspace, name, path, staged, options)
        finally:
            shutil.rmtree(staged, ignore_errors=True)


def _add_staged(workspace: Workspace, name: str, origin: Path, staged: Path, options: AddOptions) -> None:
    existing = workspace.study(name) if name in workspace.study_names() else None
    source = _raw_folder(workspace, name, existing)
    batches = batches_in(source)
    names = read_names(workspace.annotations(existing)) if existing else {}
    earlier = read_catalog(batches, workspace.cache, names)
    gather_masks(staged, (source / capture.path for capture in earlier.captures))
    files = _digests_in(staged, workspace)
    twin = next((batch for batch in batches if _is_same(files, names.get(batch), batches[batch], workspace)), None)
    batch = twin or _batch_name(workspace, source, origin, files, list(batches))
    batches.setdefault(batch, staged)

    def catalog_with(added: Added) -> Catalog:
        try:
            return earlier if twin else read_catalog(batches, workspace.cache, names | {batch: added})
        except UserError as error:
            raise UserError(str(error).replace(str(staged), str(origin))) from error

    added = Added(files, corrects=spoken_of(earlier, files))
    catalog = catalog_with(added)
    params = workspace.params(keep_comments=True)
    key = next((key for key in params["studies"] if str(key) == name), name)
    as_brought = replace(catalog, captures=catalog.captures + catalog.repeats, repeats=[])
    block, notes = block_with_batch(
        name, params["studies"].get(key), options, batch, batches[batch], as_brought, origin
    )
    study = parse_study(name, block)
    check_params_apply(catalog, study)
    try:
        labels = collect_labels(study, batches, catalog, {}, workspace.cache)
    except UserError as error:
        faults = str(error) if twin else str(error).replace(f"{study.source}/{batch}", str(origin))
        raise UserError(f"Nothing was added. {faults}") from error
    if not twin:
        effect = Effect.of(workspace, study, batches, batch, earlier, catalog, labels)
        if not effect.is_any:
            raise UserError("\n".join([f"{origin} holds no photos, and no labels for those that {name} has.", *notes]))
        notes = [*effect.notes, *notes]
        added = replace(added, corrects=effect.corrects)
        if _leaves_no_test(workspace, study, batch, earlier, catalog):
            added = replace(added, test_from_train=True)
            catalog = catalog_with(added)
            notes.append("Nothing was set apart as `test`, so that is drawn from the batch's `train`.")
    ranks = _new_ranks(workspace, study, earlier, catalog, labels)

    # In this order, an `add` that is cut short is completed by running it again.
    write_guidelines(workspace, study)
    if ranks:
        write_ranks(workspace.annotations(study), batch, ranks)
    if not twin:
        write_names(workspace.annotations(study), batch, added)
    add_lines(source / ".gitignore", "/*/")  # DVC's line for each batch would conflict with another clone's
    write_block(workspace, params, key, block)
    if not twin:
        staged.rename(source / batch)
    track_when_free(workspace, source / batch)
    keep_changes_by_hand(workspace)
    stage_new_records(workspace.root)
    log.info(
        f"These files are already in {name}, as batch {batch}." if twin else _summary(name, batch, catalog, labels)
    )
    for note in notes:
        log.info(note)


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


def _batch_name(workspace: Workspace, source: Path, origin: Path, files: dict[str, str], earlier: list[str]) -> str:
    """Where another clone or branch may give the same name to other photos, it ends in a mark of its own."""
    number = 1 + max((batch_order(batch)[0] for batch in earlier), default=0)
    title = re.sub(r"[^\w-]+", "-", origin.resolve().name if origin.is_dir() else origin.stem).strip("-")[:40]
    name = f"{number:03d}-{title or 'batch'}"
    is_shared = is_in_git(workspace.root) and (
        git(workspace.root, "remote") or git(workspace.root, "rev-list", "-1", "--all", "--", f"{source / name}.dvc")
    )
    return f"{name}-{digest(ascii([earlier, files]))[:6]}" if is_shared else name


def _digests_in(folder: Path, workspace: Workspace) -> dict[str, str]:
    files = list_files(folder)
    return dict(zip(files, digests([folder / file for file in files], workspace.cache), strict=True))


def _is_same(new: dict[str, str], added: Added | None, old: Path, workspace: Workspace) -> bool:
    """As the old batch is now or, if its photos were only renamed since, as it was added."""
    present, recorded = list_files(old), added.files if added else {}
    if added and added.first_release and all(suffix(path) == ".csv" for path in new):  # it was never read
        return False
    if len(present) - len(new) not in (0, 1):  # it may have been given a legend
        return False
    now = _digests_in(old, workspace)
    if LEGEND_NAME not in new:
        now.pop(LEGEND_NAME, None)
    return now == new or (new.items() <= recorded.items() and sorted(now.values()) == sorted(new.values()))


def _leaves_no_test(workspace: Workspace, study: Study, batch: str, earlier: Catalog, catalog: Catalog) -> bool:
    own = [capture for capture in catalog.captures if capture.batch == batch]
    fair = {capture.pin for capture in own if capture.slices.get("kept") != "doubtful"}
    if not study.split.test or fair & {"", "test"} or not fair - {"val"}:
        return False
    return "test" not in current_split(workspace, study, earlier).sides.values()


def _new_ranks(
    workspace: Workspace, study: Study, earlier: Catalog, catalog: Catalog, labels: Labels
) -> dict[str, Rank]:
    recorded = read_ranks(study.split, workspace.annotations(study))
    settled = dict(recorded)  # with those of photos that were put in by hand, which must not move either
    for group in find_groups(earlier, study.split.group_by):
        settled |= group_ranks(group, recorded, study.split.seed)

    def stratum(capture: Capture) -> str:
        label = labels.by_path.get(capture.path)
        columns = [capture.slices.get(column.lower()) for column in study.split.stratify]
        return repr([*columns, label and (label.main_class or "empty")])

    settled |= draw_ranks(find_groups(catalog, study.split.group_by), settled, stratum, study.split.seed)
    return {capture_id: rank for capture_id, rank in settled.items() if capture_id not in recorded}


def _summary(name: str, batch: str, catalog: Catalog, labels: Labels) -> str:
    own = [capture for capture in catalog.captures if capture.batch == batch]
    labelled = sum(capture.path in labels.by_path for capture in own)
    content = f"{counted(len(own), 'capture')}, {labelled} labelled" if own else "labels for earlier captures"
    if repeats := sum(capture.batch == batch for capture in catalog.repeats):
        content += f"; {name} already had {counted(repeats, 'photo')} of it"
    broken = [f"Set aside {path}: {why}." for path, why in catalog.unreadable.items() if path.startswith(f"{batch}/")]
    return "\n".join([f"Added batch {batch} to {name}: {content}.", *broken])
