"""Whether files have changed, without reading them."""

import time
import uuid
from pathlib import Path

from pipeline.data.captures.scan import list_files
from pipeline.support.files import digest, write_whole

SETTLED_SECONDS = 2  # the coarsest clock of any file system


def stamp(file: Path) -> str:
    """The same only while the file's place on the disk, its size and both its times are."""
    status = file.stat()
    if time.time() - max(status.st_mtime, status.st_ctime) < SETTLED_SECONDS:
        return uuid.uuid4().hex  # it could change again within one tick, unseen
    return ascii((file.name, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def folder_digest(folder: Path, cache: Path) -> str:
    """Of the names and contents of all its files, and so the same in every clone."""
    paths = list_files(folder)
    files = [folder / path for path in paths]
    known, state = cache / "folders" / digest(ascii(folder)), digest(ascii([paths, *map(stamp, files)]))
    if known.is_file() and (text := known.read_text()).startswith(state):
        return text.removeprefix(state)
    from pipeline.data.captures.identity import digests

    found = digest(ascii([paths, digests(files, cache)]))
    write_whole(known, state + found)
    return found
