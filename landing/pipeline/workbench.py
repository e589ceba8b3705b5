"""Files that have been prepared for the next record, kept through lost races and thrown away if never recorded."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial

from landing.bronze import delta
from landing.errors import StorageError
from landing.ledger import Damaged, DeliveryId, Output, Parked, Tabled
from landing.manifest import Manifest
from landing.pipeline.convert import convert, vacate
from landing.pipeline.job import Converted, Job
from landing.pipeline.run import Run
from landing.pipeline.workers import Advance
from landing.storage import Digester, Store


@dataclass
class _TableChange:
    delivery: DeliveryId
    manifest: str = ""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


class Workbench:
    def __init__(self, run: Run) -> None:
        self._run, self._ledger, self._store = run, run.ledger, run.ledger.store
        self._converted: dict[Job, Converted] = {}
        self._parked: list[Parked] = []
        self._tables: dict[str, _TableChange] = {}

    def convert(self, jobs: Sequence[Job]) -> dict[Job, Converted]:
        todo = [job for job in dict.fromkeys(jobs) if job not in self._converted]
        work, advance = partial(_convert, self._store), self._run.progress.advance
        for job, converted in self._run.workers.map(work, todo, lambda job: job.raw.content.size_bytes, advance):
            self._converted[job] = converted
            self.hold(converted.bronze, converted.quarantine)
        return {job: self._converted[job] for job in jobs}

    def hold(self, *files: Parked | None) -> None:
        self._parked += filter(None, files)

    def put(self, file: Parked, delivery: DeliveryId, manifest: Manifest) -> None:
        """Draft the rows of a judgement that is in the same record."""
        self._ledger.draft(Output(file, delivery, self._ledger.next_number))
        if manifest.bronze == "delta" and file.key.startswith("bronze/"):
            folder, name = _split(file.key)
            change = self._tables.setdefault(folder, _TableChange(delivery))
            change.manifest = manifest.digest
            change.added.append(name)

    def take_out(self, key: str) -> None:
        """Draft the going of a file's rows. A Delta table keeps the file, for its earlier versions."""
        delivery, (folder, name) = self._ledger.state.published[key].delivery, _split(key)
        if folder in self._ledger.state.of(delivery.source).tables:
            self._tables.setdefault(folder, _TableChange(delivery)).removed.append(name)
        else:
            self.vacate(key)

    def vacate(self, key: str) -> None:
        """Draft a file of no rows in the place of a published one."""
        held = self._ledger.state.published[key]
        file = vacate(Job.as_judged(self._ledger, held.delivery, held.judged_in, key), key, self._store)
        self.hold(file)
        self._ledger.draft(Output(file, held.delivery, held.judged_in, vacant=True))

    def draft_log(self, event: Tabled, key: str, delivery: DeliveryId, number: int) -> None:
        """`number` is that of the record which has the event."""
        data, digester = delta.log_file(self._ledger, event, key), Digester()
        digester.update(data)
        with closing(self._store.begin(key)) as upload:
            upload.write(data)
            file = Parked(key, upload.park(), digester.content(), 0)
        self.hold(file)
        self._ledger.draft(Output(file, delivery, number, vacant=True))

    def _draft_table(self, folder: str, change: _TableChange) -> None:
        ledger, source = self._ledger, change.delivery.source
        table = ledger.state.of(source).tables.get(folder)
        version, defined_by = (table.version + 1, table.manifest) if table else (0, "")
        manifest, (commit_key, *_) = change.manifest or defined_by, delta.log_keys(folder, version)
        if self._store.stat(commit_key) and not ledger.is_overtaken():
            raise Damaged(commit_key, "was written by another program, and only landing may write to bronze")
        changes = (tuple(change.added), tuple(change.removed))
        event = Tabled(source, folder, version, ledger.clock(), manifest, manifest != defined_by, *changes)
        ledger.draft(event)
        for key in delta.log_keys(folder, version):
            self.draft_log(event, key, change.delivery, ledger.next_number)

    def start_draft(self) -> None:
        """Forget what was drafted for a record that another process wrote first."""
        self._tables = {}

    def commit(self) -> None:
        for folder, change in self._tables.items():
            self._draft_table(folder, change)
        self._ledger.commit()
        self.close()

    def close(self) -> None:
        self._ledger.discard(self._parked)
        with suppress(StorageError):  # What stays behind is swept later.
            for key in filter(None, (converted.scratch_key for converted in self._converted.values())):
                self._store.remove_scratch(key)
        self._converted, self._parked, self._tables = {}, [], {}


def _convert(lake: Store, job: Job, advance: Advance) -> Converted:
    return convert(job, lake, lake.begin, advance)


def _split(key: str) -> tuple[str, str]:
    folder, _, name = key.rpartition("/")
    return f"{folder}/", name
