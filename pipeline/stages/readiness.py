"""DVC stops at the first stage that fails, so a study that is not ready passes its reason down the graph instead."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.inference.card import NOT_READY
from pipeline.support.errors import NotReadyError
from pipeline.support.files import write_whole
from pipeline.support.progress import log


@contextmanager
def reason_kept_in(folder: Path) -> Iterator[None]:
    try:
        yield
    except NotReadyError as reason:
        write_whole(folder / NOT_READY, f"{reason}\n")
        log.info(reason)
