"""The one parallel map that all per-capture work goes through: on this machine's cores, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

from joblib import Parallel, cpu_count, delayed

from pipeline.support.errors import UserError
from pipeline.support.progress import track

CLUSTER = "PACKHOUSE_CLUSTER"
MOST_WORKERS = 8  # each may hold a few 12 MP frames
MOST_ITEMS_A_TASK = 16
SECONDS_TO_CONNECT = 30


def parallel_map[T, R](work: Callable[[T], R], items: Sequence[T], doing: str) -> Iterator[R]:
    """Results in order, as they come. Paths must be absolute, and `work` must change nothing in memory."""
    address = os.environ.get(CLUSTER)
    results = _on_cluster(address, work, items) if address and len(items) > 1 else _on_threads(work, items)
    return track(chain.from_iterable(results), len(items), doing)


def _on_threads[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[list[R]]:
    """Threads are enough, as decoding and array work release the GIL."""
    workers = max(1, min(cpu_count(), MOST_WORKERS, len(items)))
    tasks = (delayed(_each)(work, chunk) for chunk in _chunks(items, workers))
    return iter(Parallel(n_jobs=workers, prefer="threads", return_as="generator")(tasks))


def _on_cluster[T, R](address: str, work: Callable[[T], R], items: Sequence[T]) -> Iterator[list[R]]:
    client = _client(address)
    workers, running = sum(client.nthreads().values()), deque[Any]()
    sent = client.scatter(work, broadcast=True, hash=False)  # once, as it may hold a whole study
    for chunk in _chunks(items, workers):
        running.append(client.submit(_each, sent, chunk, pure=False))
        if len(running) > 4 * workers:  # so that results never pile up
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


@cache
def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError(f"{CLUSTER} is set, but Dask is not installed. Install packhouse[cluster].") from error
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT)
        client.wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise UserError(f"{CLUSTER} is {address}, where no Dask scheduler with a worker answers ({error}).") from error
    return client


def _chunks[T](items: Sequence[T], workers: int) -> Iterator[Sequence[T]]:
    step = max(1, min(MOST_ITEMS_A_TASK, len(items) // (4 * workers)))
    return (items[start : start + step] for start in range(0, len(items), step))


def _each[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    return [work(item) for item in items]
