"""A capture is known by its content, under whatever name it has now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.data.captures.stamps import stamp
from pipeline.support.cache import Cache
from pipeline.support.files import file_digest


@dataclass(frozen=True)
class Added:
    """How things stood when a batch was added. Neither a rename nor another clone's batch changes what it means."""

    files: dict[str, str]  # the digest of each, by path
    corrects: dict[str, str] = field(default_factory=dict)  # ids of earlier captures, by the paths that they had
    test_from_train: bool = False  # it pinned every capture, and left the study no `test`
    first_release: bool = False  # which read no data.yaml and no later sheet, and counted a photo in two batches twice


type Names = Mapping[str, Added]  # by batch


def digests(files: Sequence[Path], cache: Path) -> list[str]:
    """A file is read again unless its place on the disk, its size and both its times are as they were."""
    keys = [stamp(file) for file in files]
    return [value.decode() for value in Cache(cache, __name__).map(_digest, files, keys, "Hashing files")]


def former_names(then: Mapping[str, str], now: Mapping[str, str], labels_changed: bool) -> dict[str, str]:
    """From each former path of a photo to its present one. Both mappings give digests by path.

    Labels speak of photos by the names that they were added under. Where a name has passed to another photo and the
    labels were edited too, they are taken to have followed.
    """
    moved = {digest: path for path, digest in reversed(list(now.items())) if then.get(path) != digest}
    # Of a photo that lies in two batches, each may have been moved.
    in_batch = {
        (path.partition("/")[0], own): path for path, own in reversed(list(now.items())) if then.get(path) != own
    }
    added = set(then.values())
    return {
        # A deleted photo's label must not pass on with its name.
        path: in_batch.get((path.partition("/")[0], digest)) or moved.get(digest, f"{path} (deleted)")
        for path, digest in then.items()
        if now.get(path) != digest
        and (digest in moved or now.get(path) in added)
        and not (labels_changed and path in now)
    }


def _digest(file: Path) -> bytes:
    return file_digest(file).encode()
