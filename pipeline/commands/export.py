"""`packhouse export`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from pipeline.data.dataset import Dataset
from pipeline.data.labels.readers import FORMATS
from pipeline.data.labels.writing import Export
from pipeline.support.errors import UserError
from pipeline.support.names import counted
from pipeline.support.progress import log


def export_dataset(dataset: Dataset, format_name: str, out: Path) -> None:
    study, split, labels = dataset.study, dataset.split, dataset.labels.by_path
    writers = {name: own.write for name, own in FORMATS.items() if own.write and own.suits(study)}
    if format_name not in writers:
        raise UserError(f'The labels of {study.name} can be written as {" or ".join(writers)}, not as "{format_name}".')
    labelled = [
        (c, labels[c.path]) for c in dataset.catalog.captures if c.path in labels and c.path not in split.excluded
    ]
    if not labelled:
        raise UserError(f"{study.name} has no labelled captures to export.")
    sides = {capture.path: split.sides.get(capture.path, "aside") for capture, _ in labelled}
    export = Export(study, dataset.source, labelled, sides, split.groups if split.groups_given else {})
    with _appearing_whole(out.resolve()) as folder:
        limits = list(writers[format_name](export, folder))
    if unusual := sum(not capture.browsable for capture, _ in labelled):
        limits.append(
            f"Labels are for photos as they look upright. Check that your loader finds, and turns, the "
            f"{counted(unusual, 'photo')} in something other than plain, upright JPEG or PNG."
        )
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
