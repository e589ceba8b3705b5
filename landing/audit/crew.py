"""The workers of a verification. One that cannot see the lake must not take its files for missing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from landing import layout
from landing.errors import StorageError
from landing.ledger.log import record_numbers
from landing.pipeline.workers import Workers
from landing.storage import Store, Unavailable, read, sha256

T = TypeVar("T")
R = TypeVar("R")


class Crew:
    def __init__(self, store: Store, workers: Workers, *, is_elsewhere: bool) -> None:
        self._store, self.workers = store, workers
        self.is_elsewhere = is_elsewhere
        """The workers are a cluster's or an executor's. Then they read every file, so that no row comes here."""

    def spread(self, work: Callable[[T], R], jobs: Sequence[T], *, is_heavy: bool = False) -> Iterator[tuple[int, R]]:
        """Yield each job's position with its result, in any order."""
        if jobs and self.is_elsewhere:
            last = layout.record_key(max(record_numbers(self._store), default=1))
            work = partial(_in_the_same_lake, self._store, last, _digest_of(self._store, last), work)
        return self.workers.spread(work, jobs, is_heavy=is_heavy)


def _in_the_same_lake(store: Store, key: str, digest: str, work: Callable[[T], R], job: T) -> R:
    if _digest_of(store, key) != digest:
        raise Unavailable(
            f"A worker does not see the lake at {store.location} as it is here. Give each worker the lake at that "
            "path or URL, with credentials, and run again."
        )
    return work(job)


def _digest_of(store: Store, key: str) -> str:
    with suppress(StorageError):
        return sha256(read(store, key))
    return ""
