"""Files that have been prepared for the next record, kept through lost races and thrown away if never recorded."""

from landing.ledger import Output, Parked
from landing.pipeline.job import Converted, Job
from landing.pipeline.run import Run


class Workbench:
    """pyarrow is imported only here and only when there is work, so that an idle run starts quickly."""

    def __init__(self, run: Run) -> None:
        self._run, self._ledger = run, run.ledger
        self._converted: dict[Job, Converted] = {}
        self._parked: list[Parked] = []

    def convert(self, job: Job) -> Converted:
        from landing.pipeline.convert import convert

        if job not in self._converted:
            store = self._ledger.store
            self._converted[job] = convert(job, store, store.begin, self._run.progress.advance)
            self._parked += self._converted[job].files()
        return self._converted[job]

    def vacate(self, key: str) -> None:
        """Draft a file of no rows in the place of a published one."""
        from landing.pipeline.convert import vacate

        held = self._ledger.state.published[key]
        file = vacate(Job.as_judged(self._ledger, held.delivery, held.judged_in, key), key, self._ledger.store)
        self._parked.append(file)
        self._ledger.draft(Output(file, held.delivery, held.judged_in, vacant=True))

    def commit(self) -> None:
        self._ledger.commit()
        self.close()

    def close(self) -> None:
        self._ledger.discard(self._parked)
        self._converted, self._parked = {}, []
