"""Having jobs converted, here or by the workers. They can be at the next batch while this one is judged."""

from collections.abc import Iterable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from functools import partial

from landing.bronze.convert import in_stages
from landing.bronze.job import ConvertResult, Job
from landing.bronze.stages import Stages, in_turns
from landing.errors import LandingError, ProgramError, StorageError, explain
from landing.ledger import Transaction
from landing.pipeline.command import Command
from landing.pipeline.workers import Started, results_of
from landing.progress import Advance
from landing.readers.containers.kinds import endings_of
from landing.storage import Store

_TINY_BYTES = 128 << 10
_TINY_CELLS = 2 << 20


class Converter:
    """Close it when done, so that what was staged for nothing is thrown away."""

    def __init__(self, command: Command) -> None:
        self._command, self._lake = command, command.ledger.store
        self._work = partial(_convert, self._lake, frozenset(command.just_sealed))
        self._started: Started[ConvertResult, Job] = {}

    def start(self, jobs: Iterable[Job]) -> bool:
        """Send off the jobs that workers are to do, and return whether they are at work on any."""
        sent = {job for parcel in self._started.values() for job in parcel}
        new = [job for job in dict.fromkeys(jobs) if job not in sent]
        self._started |= self._command.workers.start(self._work, new, _size_bytes)
        return bool(self._started)

    def finish(self, transaction: Transaction, jobs: Iterable[Job], converted: dict[Job, ConvertResult]) -> None:
        """Add to `converted` the jobs that it lacks. One that a fault of the program stops fails the source."""
        todo = dict.fromkeys(job for job in jobs if job not in converted)
        self.start(todo)
        due = {future: parcel for future, parcel in self._started.items() if not todo.keys().isdisjoint(parcel)}
        self._started = {future: parcel for future, parcel in self._started.items() if future not in due}
        for job, result in results_of(self._work, [*todo], due, _size_bytes, self._command.progress.advance):
            for table in result.tables.values():
                transaction.keep(table.bronze, table.quarantine, scratch_key=table.scratch_key)
            if job in todo:
                converted[job] = result
            if job in todo and result.error:
                message = f"{job.delivery} could not be read, and is left as it was for the next run. {result.error}"
                self._command.outcome.add_error(job.delivery.source, ProgramError(message))

    def close(self) -> None:
        begun, self._started = [future for future in self._started if not future.cancel()], {}
        for future in wait(begun).done:
            if not future.cancelled() and future.exception() is None:
                _discard(self._lake, future.result())


def _size_bytes(job: Job) -> int:
    return job.size_bytes


def _convert(lake: Store, just_sealed: frozenset[str], jobs: Sequence[Job], advance: Advance) -> list[ConvertResult]:
    """This runs in a worker."""
    tiny, results = [job for job in jobs if _is_tiny(job)], dict[Job, ConvertResult]()
    try:
        for group in (tiny, *([job] for job in jobs if not _is_tiny(job))):
            for at, result in in_turns([_explained(lake, just_sealed, job, advance) for job in group]):
                results[group[at]] = result
    except BaseException:
        _discard(lake, results.values())
        raise
    return [results[job] for job in jobs]


def _is_tiny(job: Job) -> bool:
    """Return whether many such jobs fit in memory together. What is packed may unpack to any size."""
    is_packed = any(endings_of(part.file) for part in job.parts) or job.manifest.format.signed_by
    # Each row has a cell in every declared column, however few of them the file has.
    most_cells = job.size_bytes * max(len(table.columns) for table in job.manifest.tables.values())
    is_small = job.size_bytes <= _TINY_BYTES and most_cells <= _TINY_CELLS
    return is_small and job.manifest.format.has_lines and not is_packed


def _explained(lake: Store, just_sealed: frozenset[str], job: Job, advance: Advance) -> Stages[ConvertResult]:
    """A fault that one file sets off must not stop the source's other files."""
    try:
        return (yield from in_stages(job, lake, lake.begin, advance, just_sealed))
    except Exception as error:
        if isinstance(error, LandingError) and not isinstance(error, ProgramError):
            raise
        return ConvertResult(job, {}, explain(error))


def _discard(lake: Store, results: Iterable[ConvertResult]) -> None:
    with suppress(StorageError):  # What stays behind is swept later.
        for table in (table for result in results for table in result.tables.values()):
            for file in filter(None, (table.bronze, table.quarantine)):
                lake.discard(file.key, file.ticket)
            if table.scratch_key:
                lake.remove(table.scratch_key)
