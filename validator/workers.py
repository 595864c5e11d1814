"""Where chunk functions and refits run: on threads here, or on a Dask cluster."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from validator.errors import InputError

Item = TypeVar("Item")
Answer = TypeVar("Answer")
SCHEDULER_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    """Runs a function over items and yields the answers in order, so that no number depends on who ran what."""

    submit: Callable[..., Future[Any]]
    in_flight: Callable[[], int]
    remote: bool = False

    def map(self, function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
        if isinstance(items, Sized) and len(items) == 1 and not self.remote:
            # Each thread keeps the memory that it has freed, so a lone item reuses this one's.
            yield function(*items)
            return
        # Only a few items are under way at once, which bounds memory on a stream of chunks.
        pending: deque[Future[Answer]] = deque()
        for item in items:
            pending.append(self.submit(function, item))
            while len(pending) >= self.in_flight():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@lru_cache(maxsize=1)
def _native_pools(modules_loaded: int) -> Any:
    """The search takes longer than a small chunk's work, so it is repeated only after an import."""
    return ThreadpoolController()


def _one_native_thread() -> Any:
    """Native thread pools change the order of sums, and would fight our own threads for the cores."""
    return _native_pools(len(sys.modules)).limit(limits=1)


@contextmanager
def local_workers(jobs: int | None, a_core_is_taken: Callable[[], bool] = lambda: False) -> Iterator[Workers]:
    threads = jobs or cpu_count()
    # OpenMP's limit belongs to the thread that sets it.
    with _one_native_thread(), ThreadPoolExecutor(threads, initializer=_one_native_thread) as pool:
        yield Workers(pool.submit, lambda: max(1, threads - 1) if a_core_is_taken() else threads + 1)


def _on_cluster(function: Callable[[Item], Answer], item: Item) -> Answer:
    with _one_native_thread():
        return function(item)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Install it from a clone with: pip install ".[dask]"') from None
    with ExitStack() as stack:
        try:
            connect: Any = Client
            client = stack.enter_context(connect(address, timeout=SCHEDULER_TIMEOUT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=SCHEDULER_TIMEOUT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler with a worker answered at {address} ({error}). Start one, or leave --scheduler out."
            ) from None
        threads = sum(client.nthreads().values())
        yield Workers(partial(client.submit, _on_cluster, pure=False), lambda: 2 * threads + 1, remote=True)
