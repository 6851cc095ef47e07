"""`packhouse export`."""

from pathlib import Path

from pipeline.dataset import Dataset
from pipeline.errors import UserError
from pipeline.labels.export import Export
from pipeline.labels.registry import CLASS_WRITERS, MASK_WRITERS
from pipeline.names import counted
from pipeline.progress import log


def export_dataset(dataset: Dataset, format_name: str, out: Path) -> None:
    study, split, labels = dataset.study, dataset.split, dataset.labels.by_path
    writers = MASK_WRITERS if study.has_masks else CLASS_WRITERS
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
    limits = list(writers[format_name](Export(study, dataset.source, labelled, sides, split.groups), out))
    log.info("\n".join([f"Wrote {counted(len(labelled), 'capture')} to {out}.", *limits]))
