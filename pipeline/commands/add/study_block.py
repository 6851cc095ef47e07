"""What a new batch means for its study's block in params.yaml."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.commands.add.params_file import as_yaml, styled
from pipeline.commands.add.presets import PRESETS, AddOptions, Preset, apply_options, new_block
from pipeline.commands.add.survey import Survey, distinct
from pipeline.core.study import Schema, parse_study
from pipeline.data.captures.catalog import Catalog
from pipeline.data.labels.imported import open_batch
from pipeline.data.labels.legend import LEGEND_NAME, UNNAMED
from pipeline.support.errors import UserError
from pipeline.support.names import counted, plain
from pipeline.tasks.registry import TASKS, tasks_with


def block_with_batch(
    name: str,
    block: dict[str, Any] | None,
    options: AddOptions,
    batch: str,
    folder: Path,
    catalog: Catalog,
    origin: Path,
) -> tuple[dict[str, Any], list[str]]:
    """The study's block with this batch in it, and what to tell the user about that."""
    existing = parse_study(name, block) if block is not None else None
    preset = PRESETS.get(options.like or "")
    if existing and options.task not in (None, existing.task):
        raise UserError(f"The task of {name} is {existing.task}. For --task {options.task}, name a new study.")
    task = existing.task if existing else options.task or (preset.task if preset else None)
    stated = distinct([*(existing.classes if existing else []), *options.classes])
    is_new = not Path(f"{folder}.dvc").exists()  # or the study holds it already, and it is being added again

    def surveyed(task: str | None) -> Survey:
        schema = Schema.model_validate({"task": task, "classes": stated}) if task else None
        return Survey.of(open_batch(batch, folder, catalog, schema), str(origin), is_new)

    survey = surveyed(task)
    own = [capture for capture in catalog.captures if capture.batch == batch]
    if not own and not survey.labels and not survey.marked:
        broken = [f" {path}: {reason}." for path, reason in catalog.unreadable.items() if path.startswith(f"{batch}/")]
        fault = f"{origin} holds no photos that can be read, and no labels for earlier ones.{''.join(broken[:1])}"
        raise UserError("\n".join([fault, *survey.notes]))
    is_open, task = task is None, task or survey.task
    if is_open and options.parts and task not in tasks_with("parts"):
        task = tasks_with("parts")[0]
    if task is None and options.reject:
        task = next(name for name in tasks_with("line.reject") if not TASKS[name].has_masks)
    if task is None:
        way_out = f"Name it with --task {'|'.join(TASKS)}, or say which job it is like: --like {'|'.join(PRESETS)}."
        raise UserError("\n".join([f"{origin} has no labels to tell the task from. {way_out}", *survey.notes]))
    notes = []
    if named := survey.name_the_unnamed(options.classes or stated):
        meanings = ", ".join(f"{value} as {name}" for value, name in named.items())
        notes.append(f"Nothing names the classes, so read {meanings}. The batch's {LEGEND_NAME} now says so.")
    if named or (is_open and survey.batch.rectangles.total()):  # whether a box will do depends on the task
        survey = surveyed(task)
    if survey.batch.without_photo:
        orphans = survey.batch.without_photo
        if not survey.labels:
            raise UserError(f'The labels in {origin} match none of its photos; the first is for "{orphans[0]}".')
        notes.append(f'Passed over {counted(len(orphans), "label")} with no photo here, such as "{orphans[0]}".')

    notes += survey.notes

    found = [c for c in survey.classes(has_masks=TASKS[task].has_masks) if not c.startswith(UNNAMED)]
    # In a study that has its classes, a new name is more often a typo, so it is a fault unless --classes lists it.
    classes = stated or found
    if block is None:
        preset = replace(preset, task=task) if preset else Preset(task)
        classes = classes or list(preset.classes) or ["object"]
        columns = {column for capture in own for column in capture.slices}
        if task in tasks_with("parts"):
            options = replace(options, parts=_parts_seen(survey, options) | options.parts)
        block, left_out = new_block(name, preset, options, classes, columns)
        apply_options(block, options)
        notes += [
            f"Set in params.yaml:\n{as_yaml({name: styled(block)})}",
            *(f"Left out: {line}." for line in left_out),
        ]
        if len(found) > 1:  # a slip of the keys shows as a class with hardly a label
            counts = Counter(map(plain, survey.counts(TASKS[task].has_masks).elements()))
            notes.append(f"Labels of each class: {', '.join(f'{own} {counts[plain(own)]:,}' for own in found)}.")
        if not found and not options.classes:
            notes.append(
                f"No labels were found, so the classes are the preset's. Change them in studies.{name}.classes."
            )
        return block, notes
    if len(classes) > len(known := existing.classes if existing else []):
        block["classes"] = styled(classes, depth=1)
        notes.append(f"Added to studies.{name}.classes: {', '.join(classes[len(known) :])}.")
    apply_options(block, options)
    return block, notes


def _parts_seen(survey: Survey, options: AddOptions) -> dict[str, str]:
    """Were rot an object of its own, it would be rejected and its fruit would pass."""
    stated = set(map(plain, options.parts))
    holders = {own: survey.holder_of(own) for own in map(plain, options.reject + options.harmless) if own not in stated}
    return {name: holder for name, holder in holders.items() if holder and not holders.get(plain(holder))}
