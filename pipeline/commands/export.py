"""`packhouse export`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from pipeline.data.captures.scan import suffix
from pipeline.data.dataset import Dataset
from pipeline.data.labels.readers import FORMATS
from pipeline.data.labels.writing import Export
from pipeline.support.errors import UserError
from pipeline.support.names import counted
from pipeline.support.progress import log

PLAIN = (".jpg", ".jpeg", ".png")


def export_dataset(dataset: Dataset, format_name: str, out: Path) -> None:
    study, split, labels = dataset.study, dataset.split, dataset.labels.by_path
    writers = {name: own.write for name, own in FORMATS.items() if own.write and own.holds(study)}
    if format_name not in writers:
        raise UserError(f'The labels of {study.name} can be written as {" or ".join(writers)}, not as "{format_name}".')
    labelled = [
        (c, labels[c.path]) for c in dataset.catalog.captures if c.path in labels and c.path not in split.excluded
    ]
    if not labelled:
        raise UserError(f"{study.name} has no labelled captures to export.")
    # Loaders ignore EXIF, and pass over rare formats, so those photos are written anew, as the labels see them.
    paths = {c.path: c.path if c.browsable or suffix(c.path) in PLAIN else f"{c.path}.png" for c, _ in labelled}
    sides = {new: split.sides.get(old, "aside") for old, new in paths.items()}
    groups = {new: split.groups[old] for old, new in paths.items() if split.groups_given}
    files = {new: dataset.source / old for old, new in paths.items()}
    export = Export(study, files, [(replace(c, path=paths[c.path]), label) for c, label in labelled], sides, groups)
    with _appearing_whole(out.resolve()) as folder:
        limits = list(writers[format_name](export, folder))
    log.info("\n".join([f"Wrote {counted(len(labelled), 'capture')} to {out}.", *limits]))


@contextmanager
def _appearing_whole(out: Path) -> Iterator[Path]:
    """A folder that becomes `out` in one rename, so that an export cut short never passes for a smaller set."""
    _check_free(out)
    partial, lock = (out.with_name(f".{out.name}.{kind}") for kind in ("partial", "lock"))
    try:
        with FileLock(lock):
            _check_free(out)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                if out.exists():
                    shutil.copymode(out, partial)
                yield partial
                if out.exists():
                    out.rmdir()
                partial.rename(out)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    finally:
        if _is_taken(out):  # so whoever still waits for the lock will write nothing
            with suppress(OSError):
                lock.unlink()


def _is_taken(out: Path) -> bool:
    return out.exists() and (not out.is_dir() or any(out.iterdir()))


def _check_free(out: Path) -> None:
    if _is_taken(out):
        raise UserError(f"{out} is not empty, and an old export's files would mix with the new. Name a new folder.")
    if out == Path.cwd() or out.is_mount():
        raise UserError(f"{out} is the current folder or a whole drive, so it cannot be replaced. Name a folder in it.")
