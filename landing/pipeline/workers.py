"""Who does the copying and converting. Only small descriptions travel: each worker reads and writes storage itself."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import cached_property
from typing import Any, TypeVar

from landing.errors import LandingError, StorageError, UsageError
from landing.version import VERSION

T = TypeVar("T")
R = TypeVar("R")
Advance = Callable[[int], None]

SMALL_BYTES = 4 << 20
"""A larger file keeps every core busy by itself."""
CONNECT_SECONDS = 30
_FEW = 3


class Workers:
    """`given` is an executor, the address of a Dask scheduler, or None for this process's own threads."""

    def __init__(self, given: Executor | str | None, threads: int) -> None:
        self._given, self._threads = given, threads
        self._opened = ExitStack()
        self._width = 1

    @cached_property
    def _executor(self) -> Executor:
        """Made on first use, so that an idle run connects to nothing."""
        if isinstance(self._given, str):
            return self._connect(self._given)
        return self._given or self._opened.enter_context(ThreadPoolExecutor(self._threads))

    def _connect(self, address: str) -> Executor:
        try:
            from distributed import Client
        except ImportError:
            raise UsageError("--scheduler needs Dask. Install landing with the extra `dask`.") from None
        try:
            client = self._opened.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError):
            raise StorageError(f"No Dask scheduler with a worker answers at {address}.") from None
        self._width = sum(client.nthreads().values())
        executor: Executor = client.get_executor(pure=False)  # The same job twice must give two sets of files.
        return executor

    @property
    def width(self) -> int:
        """How many large files can be worked on at once."""
        if isinstance(self._given, str):
            _ = self._executor
        return self._width if not isinstance(self._given, Executor) else self._threads

    def map(
        self, work: Callable[[T, Advance], R], jobs: Sequence[T], size_bytes: Callable[[T], int], advance: Advance
    ) -> Iterator[tuple[T, R]]:
        """In any order. Where one fails, the results that there are come first, so that their files can be cleared."""
        sent = [job for job in jobs if self._given or size_bytes(job) <= SMALL_BYTES]
        if not self._given and (len(sent) <= _FEW or self._threads == 1):
            sent = []
        futures = {self._executor.submit(_do, work, job, VERSION): job for job in sent}
        try:
            for future in _succeeded(futures):
                advance(size_bytes(futures[future]))
                yield futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()
        elsewhere = set(map(id, sent))
        yield from ((job, work(job, advance)) for job in jobs if id(job) not in elsewhere)

    def close(self) -> None:
        self._opened.close()


def _do(work: Callable[[T, Advance], R], job: T, version: str) -> R:
    if version != VERSION:
        raise UsageError(f"A worker has landing {VERSION}, and this is {version}. Install the same on both.")
    return work(job, lambda size_bytes: None)


def _succeeded(futures: dict[Future[R], Any]) -> Iterator[Future[R]]:
    error = None
    for future in as_completed(futures):
        if not future.cancelled() and future.exception() is None:
            yield future
        elif error is None:
            error = StorageError("The workers were stopped.") if future.cancelled() else future.exception()
            for other in futures:
                other.cancel()
    if isinstance(error, Exception) and not isinstance(error, LandingError | MemoryError):
        raise StorageError(f"A worker failed ({type(error).__name__}). Nothing is lost: run again.") from error
    if error:
        raise error
