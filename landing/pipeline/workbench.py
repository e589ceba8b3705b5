"""Files that have been prepared for the next record, kept through lost races and thrown away if never recorded."""

from collections.abc import Sequence
from contextlib import suppress

from landing.errors import StorageError
from landing.ledger import Output, Parked
from landing.pipeline.convert import convert, vacate
from landing.pipeline.job import Converted, Job
from landing.pipeline.run import Run


class Workbench:
    def __init__(self, run: Run) -> None:
        self._run, self._ledger, self._store = run, run.ledger, run.ledger.store
        self._converted: dict[Job, Converted] = {}
        self._parked: list[Parked] = []

    def convert(self, jobs: Sequence[Job]) -> dict[Job, Converted]:
        for job in jobs:
            if job not in self._converted:
                converted = self._converted[job] = convert(
                    job, self._store, self._store.begin, self._run.progress.advance
                )
                self.hold(converted.bronze, converted.quarantine)
        return {job: self._converted[job] for job in jobs}

    def hold(self, *files: Parked | None) -> None:
        self._parked += filter(None, files)

    def vacate(self, key: str) -> None:
        """Draft a file of no rows in the place of a published one."""
        held = self._ledger.state.published[key]
        file = vacate(Job.as_judged(self._ledger, held.delivery, held.judged_in), key, self._store)
        self.hold(file)
        self._ledger.draft(Output(file, held.delivery, held.judged_in, vacant=True))

    def commit(self) -> None:
        self._ledger.commit()
        self.close()

    def close(self) -> None:
        self._ledger.discard(self._parked)
        with suppress(StorageError):  # What stays behind is swept later.
            for key in filter(None, (converted.scratch_key for converted in self._converted.values())):
                self._store.remove_scratch(key)
        self._converted, self._parked = {}, []
