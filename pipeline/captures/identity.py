"""A capture is known by its content, under whatever name it has now."""

import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.cache import Cache
from pipeline.files import file_digest

type Names = Mapping[str, Mapping[str, str]]  # by batch: the digest of each of its files when it was added, by path
SETTLED_SECONDS = 2  # the coarsest clock of any file system


def digests(files: Sequence[Path], cache: Path) -> list[str]:
    """A file is read again unless its place on the disk, its size and both its times are as they were."""
    keys = [_stamp(file) for file in files]
    return [value.decode() for value in Cache(cache, __name__).map(_digest, files, keys, "Hashing files")]


def former_names(then: Mapping[str, str], now: Mapping[str, str], labels_changed: bool) -> dict[str, str]:
    """From each former path of a photo to its present one. Both mappings give digests by path.

    Labels speak of photos by the names that they were added under. Where a name has passed to another photo and the
    labels were edited too, they are taken to have followed.
    """
    moved = {digest: path for path, digest in reversed(list(now.items())) if then.get(path) != digest}
    added = set(then.values())
    return {
        path: moved.get(digest, f"{path} (deleted)")  # a deleted photo's label must not pass on with its name
        for path, digest in then.items()
        if now.get(path) != digest
        and (digest in moved or now.get(path) in added)
        and not (labels_changed and path in now)
    }


def _digest(file: Path) -> bytes:
    return file_digest(file).encode()


def _stamp(file: Path) -> str:
    status = file.stat()
    if time.time() - max(status.st_mtime, status.st_ctime) < SETTLED_SECONDS:
        return uuid.uuid4().hex  # it could change again within one tick, unseen
    return ascii((file.name, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
