"""The one parallel map that all per-capture work goes through."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed

from pipeline.progress import track

T = TypeVar("T")
R = TypeVar("R")
MOST_WORKERS = 8  # each may hold a few 12 MP frames
MOST_ITEMS_A_TASK = 16


def parallel_map(work: Callable[[T], R], items: Sequence[T], doing: str) -> Iterator[R]:
    """Results in order, as they come. Threads are enough, as decoding and array work release the GIL."""
    workers = max(1, min(cpu_count(), MOST_WORKERS, len(items)))
    step = max(1, min(MOST_ITEMS_A_TASK, len(items) // (4 * workers)))
    tasks = (delayed(_each)(work, items[start : start + step]) for start in range(0, len(items), step))
    results = Parallel(n_jobs=workers, prefer="threads", return_as="generator")(tasks)
    return track(chain.from_iterable(results), len(items), doing)


def _each(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [work(item) for item in items]
