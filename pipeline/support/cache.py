"""Results kept by content and code, since DVC reruns a stage whole. Deleting the cache changes nothing."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pipeline.support.code_hash import code_hash
from pipeline.support.errors import UserError
from pipeline.support.parallel import parallel_map

SECONDS_A_COMMIT = 2


class Cache:
    def __init__(self, folder: Path, module: str, version: str = "") -> None:
        """`module` computes the results: a change to its code, or to `version`, starts an empty cache."""
        self.file = folder / f"{module}-{code_hash(module)}{version}.sqlite"
        folder.mkdir(parents=True, exist_ok=True)
        for outdated in set(folder.glob(f"{module}-*.sqlite")) - {self.file}:
            outdated.unlink(missing_ok=True)

    def map[T](
        self, work: Callable[[T], bytes], items: Sequence[T], keys: Sequence[str], doing: str
    ) -> Iterator[bytes]:
        """`work` on each item, in order. A key must cover everything that the item's result depends on."""
        with self._opened() as database:
            known = {key for (key,) in database.execute("SELECT key FROM results")}
            missing = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
            results = zip(missing, parallel_map(work, list(missing.values()), doing), strict=True)
            while some := list(_for_a_while(results)):  # no lock is held while they are worked out
                with database:
                    database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", some)
            for key in keys:
                yield database.execute("SELECT value FROM results WHERE key = ?", (key,)).fetchone()[0]

    def once(self, work: Callable[[], bytes], key: str) -> bytes:
        return next(self.map(lambda _: work(), [None], [key], ""))

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=60)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)")
                yield database
        except sqlite3.Error as error:
            raise UserError(f"The cache {self.file} failed ({error}). Free some disk space, or delete it.") from error


def _for_a_while[T](items: Iterator[T]) -> Iterator[T]:
    until = time.monotonic() + SECONDS_A_COMMIT
    for item in items:
        yield item
        if time.monotonic() > until:
            return
