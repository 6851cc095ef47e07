"""`packhouse export`."""

import shutil
from pathlib import Path

from pipeline.dataset import Dataset
from pipeline.errors import UserError
from pipeline.labels.export import Export
from pipeline.labels.registry import FORMATS
from pipeline.names import counted
from pipeline.progress import log


def export_dataset(dataset: Dataset, format_name: str, out: Path) -> None:
    study, split, labels = dataset.study, dataset.split, dataset.labels.by_path
    writers = {name: own.write for name, own in FORMATS.items() if own.write and own.suits(study)}
    if format_name not in writers:
        raise UserError(f'The labels of {study.name} can be written as {" or ".join(writers)}, not as "{format_name}".')
    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty, and an old export's files would mix with the new. Name a new folder.")
    labelled = [
        (c, labels[c.path]) for c in dataset.catalog.captures if c.path in labels and c.path not in split.excluded
    ]
    if not labelled:
        raise UserError(f"{study.name} has no labelled captures to export.")
    sides = {capture.path: split.sides.get(capture.path, "aside") for capture, _ in labelled}
    # An export that is cut short must not pass for a smaller set.
    partial = out.resolve().with_name(f".{out.resolve().name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    limits = list(writers[format_name](Export(study, dataset.source, labelled, sides, split.groups), partial))
    if out.exists():  # it may be somebody's current folder, or have its own permissions
        for written in partial.iterdir():
            shutil.move(written, out)
        partial.rmdir()
    else:
        partial.rename(out)
    log.info("\n".join([f"Wrote {counted(len(labelled), 'capture')} to {out}.", *limits]))
