"""Who does the copying and converting. Only small descriptions travel: each worker reads and writes storage itself."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, TypeVar

from landing.bronze.threads import CORES
from landing.errors import LandingError, StorageError, UsageError
from landing.progress import Advance
from landing.storage import Unavailable
from landing.version import VERSION

T = TypeVar("T")
R = TypeVar("R")
Work = Callable[[Sequence[T], Advance], list[R]]
"""Does a parcel of jobs. Those that travel together share one manifest."""
Started = dict[Future[list[R]], list[T]]

SMALL_BYTES = 4 << 20
"""A larger file keeps every core busy by itself."""
CONNECT_SECONDS = 30
_THREADS = 8
_PARCEL = 25
_WORTH_THREADS = 4
_WORTH_PROCESSES = 150


class Workers:
    def __init__(self, given: Executor | str | None, *, may_spawn: bool, is_remote: bool) -> None:
        """`given` is an executor or a Dask scheduler's address, and gets every job.

        Without one, many small files go to threads if they mostly wait for a remote store, and else to processes.
        """
        self._given, self._may_spawn, self._is_remote = given, may_spawn and CORES > 1, is_remote
        self._opened = ExitStack()
        self._processes: Executor | None = None

    @cached_property
    def _cluster(self) -> tuple[Executor, int]:
        """The executor, and how many jobs it takes at once. An idle run never connects to it."""
        if isinstance(self._given, Executor):
            return self._given, _THREADS
        try:
            from distributed import Client
        except ImportError:
            raise UsageError("--scheduler needs Dask. Install landing with the extra `dask`.") from None
        try:
            client = self._opened.enter_context(Client(self._given, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError):
            message = f"No Dask scheduler with a worker answers at {self._given}. Start one, or leave --scheduler off."
            raise Unavailable(message) from None
        # Not pure: the same job twice must give two sets of files.
        return client.get_executor(pure=False), sum(client.nthreads().values())

    @property
    def width(self) -> int:
        """How many large files can be worked on at once."""
        return self._cluster[1] if self._given else 1

    @cached_property
    def _threads(self) -> Executor:
        return self._opened.enter_context(ThreadPoolExecutor(_THREADS))

    def _for_small(self, jobs: int) -> Executor | None:
        if self._is_remote:
            return self._threads if jobs >= _WORTH_THREADS else None
        if self._may_spawn and jobs >= _WORTH_PROCESSES and not self._processes:
            from landing.pipeline.processes import LocalProcesses

            self._processes = self._opened.enter_context(LocalProcesses(CORES))
        return self._processes

    def start(self, work: Work[T, R], jobs: Sequence[T], size_bytes: Callable[[T], int]) -> Started[R, T]:
        """Send off those of the jobs that others are to do, and return at once."""
        sent = [job for job in jobs if self._given or size_bytes(job) <= SMALL_BYTES]
        executor = self._cluster[0] if self._given and sent else self._for_small(len(sent))
        if not executor:
            return {}
        most = 1 if self._is_remote else min(len(sent) // (4 * self.cores), _PARCEL)
        return {executor.submit(_do, work, parcel, VERSION): parcel for parcel in _parcels(sent, size_bytes, most)}

    def map(
        self, work: Callable[[T, Advance], R], jobs: Sequence[T], size_bytes: Callable[[T], int], advance: Advance
    ) -> Iterator[tuple[T, R]]:
        """Yield each job with its result, in any order. A failure comes last, so that staged files can be cleared."""
        each = partial(_each, work)
        return results_of(each, jobs, self.start(each, jobs, size_bytes), size_bytes, advance, most=1)

    @property
    def cores(self) -> int:
        """How many jobs `spread` works on at once."""
        return self._cluster[1] if self._given else CORES

    @property
    def has_only_threads(self) -> bool:
        """Whether `spread` gains nothing on work that is all Python."""
        return not (self._given or self._may_spawn)

    def spread(self, work: Callable[[T], R], jobs: Sequence[T], *, is_heavy: bool) -> Iterator[tuple[int, R]]:
        """Yield each job's position with its result, in any order, for jobs that each keep one core busy.

        Without a given executor, they stay in this thread unless there are several and the work `is_heavy`.
        """
        if not jobs or not (self._given or (is_heavy and len(jobs) > 1 and CORES > 1)):
            yield from enumerate(map(work, jobs))
            return
        with ExitStack() as opened:
            from landing.pipeline.processes import LocalProcesses

            local = LocalProcesses if self._may_spawn else ThreadPoolExecutor
            executor = self._cluster[0] if self._given else opened.enter_context(local(min(CORES, len(jobs))))
            futures = {executor.submit(_do_one, work, job, VERSION): at for at, job in enumerate(jobs)}
            try:
                yield from ((futures[future], future.result()) for future in _succeeded(futures))
            except BaseException:
                if isinstance(executor, LocalProcesses):  # Such a job may take minutes, and writes nothing.
                    executor.kill()
                raise
            finally:
                for future in futures:
                    future.cancel()

    def close(self) -> None:
        self._opened.close()


def results_of(
    work: Work[T, R],
    jobs: Sequence[T],
    started: Started[R, T],
    size_bytes: Callable[[T], int],
    advance: Advance,
    *,
    most: int = _PARCEL,
) -> Iterator[tuple[T, R]]:
    """Yield the results of what was started, and then do the other jobs here, at `most` so many together."""
    try:
        for future in _succeeded(started):
            advance(sum(map(size_bytes, started[future])))
            yield from zip(started[future], future.result(), strict=True)
    finally:
        for future in started:
            future.cancel()
    elsewhere = {job for parcel in started.values() for job in parcel}
    for parcel in _parcels([job for job in jobs if job not in elsewhere], size_bytes, most):
        yield from zip(parcel, work(parcel, advance), strict=True)


def _parcels(jobs: Sequence[T], size_bytes: Callable[[T], int], most: int) -> Iterator[list[T]]:
    parcel: list[T] = []
    total_bytes = 0
    for job in jobs:
        total_bytes += size_bytes(job)
        if parcel and (len(parcel) >= most or total_bytes > SMALL_BYTES):
            yield parcel
            parcel, total_bytes = [], size_bytes(job)
        parcel.append(job)
    if parcel:
        yield parcel


def _each(work: Callable[[T, Advance], R], jobs: Sequence[T], advance: Advance) -> list[R]:
    return [work(job, advance) for job in jobs]


def _do(work: Work[T, R], jobs: list[T], version: str) -> list[R]:
    if version != VERSION:
        raise UsageError(f"A worker has landing {VERSION}, and this is {version}. Install the same on both.")
    return work(jobs, lambda size_bytes: None)


def _do_one(work: Callable[[T], R], job: T, version: str) -> R:
    return _do(lambda jobs, advance: [*map(work, jobs)], [job], version)[0]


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
