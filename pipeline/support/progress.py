"""What the library has to say goes to one logger, which the command line prints."""

import logging
import time
from collections.abc import Iterable, Iterator

SECONDS_BETWEEN_LINES = 5

log = logging.getLogger("packhouse")


def track[T](items: Iterable[T], total: int, doing: str) -> Iterator[T]:
    """Quick work stays silent, and slow work never does."""
    said = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - said > SECONDS_BETWEEN_LINES and done < total:
            log.info(f"{doing}: {done:,} of {total:,}")
            said = time.monotonic()
