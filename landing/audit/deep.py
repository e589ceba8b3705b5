"""`verify --deep`: the rows that readers see, against a second reading of raw. The seals have been checked before.

Which rows must be where comes from `Expected`. What an output says of itself only suggests which file to look at for a
delivery, and the file's own rows then have to prove it. Every other file must be empty.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from msgspec.structs import replace

from landing import layout
from landing.audit.chain import Problem
from landing.audit.claims import Claim, File, Job, Result, Unpublished, failure, open_file
from landing.audit.crew import Crew
from landing.audit.delta_log import later_log_problems, live_files, log_problems
from landing.audit.expected import Expected, ExpectedDelivery
from landing.audit.grounds import controls_seen, is_borne_out
from landing.audit.past import Past
from landing.audit.sharing import check_all
from landing.bronze.eras import in_its_era
from landing.facts.wording import count
from landing.ledger import DeliveryId, Ledger
from landing.ledger.state import Published
from landing.progress import Progress


class Deep:
    """One deep check, of the whole lake or of what came after the record with the number `head`."""

    def __init__(self, ledger: Ledger, crew: Crew, progress: Progress, head: int = 0) -> None:
        self._ledger, self._crew, self._progress, self._head = ledger, crew, progress, head
        self.problems: list[Problem] = []
        self.pending: set[str] = set()
        """The files that a run is about to publish."""
        self.notes: list[str] = []
        self.rows_compared = 0
        self._passed: dict[Claim | File, Result] = {}
        """So that a second round looks only at what has changed."""

    def compare(self) -> "Deep":
        ledger, expected = self._ledger, Expected(self._ledger)
        while True:
            for source in ledger.sources:  # Opening an index may take in records that another command has written.
                ledger.source(source)
            last_record, self.problems, self.pending, self.notes = ledger.number, [], set(), []
            past = Past(ledger, self._head) if self._head else None
            expected = Expected(ledger, past) if past else expected
            unproved = self._unproved(expected)
            if past and unproved:  # The grounds may lie in a delivery that the index did not suggest.
                past = Past(ledger, self._head, of_all_deliveries=True)
                unproved = self._unproved(expected := Expected(ledger, past))
            self.problems += [*expected.problems, *unproved]
            self._compare_files(expected, past)
            # A file is recorded before it is published, so with no new record none was replaced meanwhile.
            if not ((self.problems or self.pending) and (ledger.catch_up() or ledger.number > last_record)):
                return self

    def _unproved(self, expected: Expected) -> list[Problem]:
        expected.catch_up()
        repetitions = expected.repetitions
        found = self._crew.spread(partial(is_borne_out, self._ledger.store), repetitions)
        return [repetitions[at].otherwise for at, is_true in sorted(found) if not is_true]

    def _compare_files(self, expected: Expected, past: Past | None) -> None:
        claims: list[Claim] = []
        others: list[File] = []
        # Since a head, nothing has checked the checkpoint's list of sources.
        for source in sorted({id.source for id in past.touched}) if past else self._ledger.sources:
            pairing = _Pairing(self._ledger, expected, source, past)
            claims += pairing.claims()
            others += pairing.unpaired()
            self.problems += self._delta_problems(pairing, expected, past)
        subjects: list[Claim | File] = [*sorted(claims, key=lambda claim: claim.judged_in), *others]
        results = self._results([subject for subject in subjects if subject not in self._passed])
        self.rows_compared = 0
        for subject in subjects:
            result = results.get(subject) or self._passed[subject]
            self.rows_compared += result.rows_compared
            if result.unpublished:
                self.pending.add(result.unpublished)
            elif result.faults:
                self.problems += (Problem(_path(subject), fault) for fault in result.faults)
            else:
                self._passed[subject] = result
            if result.newly_good and isinstance(subject, Claim):
                id, rows = subject.landed.delivery, count(result.newly_good, "row")
                remedy = f"`landing rebuild {id.source}` loads what it can of them"
                self.notes.append(f"{id}: an earlier release set aside {rows} whose spelling this one reads. {remedy}.")

    def _results(self, subjects: Sequence[Claim | File]) -> dict[Claim | File, Result]:
        jobs: dict[Claim | File, Job | File] = {}
        failed: dict[Claim | File, Result] = {}
        for subject in subjects:
            try:
                jobs[subject] = subject if isinstance(subject, File) else self._job(subject)
            except Exception as error:
                failed[subject] = Result([failure(subject, error)])
        self._progress.begin("Comparing with raw", sum(each.size_bytes for each in jobs if isinstance(each, Claim)))
        results = check_all(self._ledger.store, [*jobs.values()], self._crew, self._progress.advance)
        return failed | dict(zip(jobs, results, strict=True))

    def _job(self, claim: Claim) -> Job:
        ledger, id = self._ledger, claim.landed.delivery
        judged = ledger.judgement(id, claim.judged_in)
        stored = ledger.manifests.get(id.source, judged.manifest)
        whole = in_its_era(stored, id.file, claim.landed.landed_at, claim.parts)
        is_first_table = [*whole.tables].index(claim.table) == 0
        controls = controls_seen(ledger, judged, whole) if claim.in_bronze and is_first_table else None
        return Job(claim, replace(judged, facts=(), gaps=()), whole, ledger.format_of(claim.judged_in) == 1, controls)

    def _delta_problems(self, pairing: "_Pairing", expected: Expected, past: Past | None) -> list[Problem]:
        def read_log(key: str) -> bytes:
            with ExitStack() as streams:
                return open_file(self._ledger.store, File(key, pairing.contents[key]), streams).read()

        found = [Problem(key, "is in a Delta table's log, but in no record") for key in pairing.unrecorded]
        for folder, keys in pairing.logs.items():
            try:
                if past:
                    found += later_log_problems(folder, set(keys), self._ledger, past, read_log)
                else:
                    found += log_problems(folder, {*keys}, expected.commits[folder], expected.tables[folder], read_log)
            except Unpublished as error:
                self.pending.add(error.args[0])
        return found


def _path(subject: Claim | File) -> str:
    if isinstance(subject, File):
        return subject.key
    return next((file.key for file in (subject.bronze, subject.quarantine) if file), subject.raw_path)


class _Pairing:
    """Shares one source's published files among the rows that must be in the lake. No file is given out twice."""

    def __init__(self, ledger: Ledger, expected: Expected, source: str, past: Past | None) -> None:
        self._expected, self._past, self.source = expected, past, source
        if past:
            files = {
                key: Published(o.file.content, o.file.rows, o.delivery, o.judged_in, o.vacant, o.table)
                for key, o in sorted(past.files.items())
                if o.source == source
            }
        else:
            files = dict(ledger.source(source).files())
        tables = [folder for folder in expected.tables if layout.source_of(folder) == source]
        self.logs = {
            folder: [key for key in files if layout.is_delta_log(key) and key.startswith(folder)]
            for folder in tables
            if expected.tables[folder].bronze == "delta"
        }
        live = {folder + name for folder in tables for name in live_files(expected.commits[folder])}
        ever = {folder + name for folder in tables for commit in expected.commits[folder] for name in commit.added}
        self._earlier = {key: files.pop(key) for key in ever - live if key in files}
        """The files that only a table's earlier versions have."""
        self._files = {key: held for key, held in files.items() if not any(key in keys for keys in self.logs.values())}
        self._offered: dict[tuple[str, DeliveryId], str] = {
            (layout.folder_of(key), held.delivery): key
            for key, held in self._files.items()
            if not held.vacant and (key in live or not key.startswith(tuple(tables)))
        }
        self.contents = {key: held.content for key, held in files.items()}
        self.unrecorded = live - files.keys()

    def claims(self) -> Iterator[Claim]:
        for id, delivery in self._expected.deliveries.items():
            if id.source == self.source and (not self._past or id in self._past.touched):
                yield from self._claims_of(id, delivery)
        for key, held in self._earlier.items():
            claim = self._claim(self._expected.deliveries[held.delivery], held.judged_in, held.table)
            yield claim._replace(in_bronze=True, bronze=File(key, held.content))

    def _claim(self, delivery: ExpectedDelivery, judged_in: int, table: str) -> Claim:
        counts = self._expected.counts[delivery.landed.delivery, judged_in][table]
        return Claim(delivery.landed, delivery.parts, judged_in, table, counts, judged_in >= delivery.counted_from)

    def _claims_of(self, id: DeliveryId, delivery: ExpectedDelivery) -> Iterator[Claim]:
        latest: dict[str, Claim] = {}
        for table, counts in self._expected.counts.get((id, delivery.judged_in), {}).items():
            claim = self._claim(delivery, delivery.judged_in, table)
            if counts.quarantined and delivery.status != "purged" and not delivery.was_skipped:
                quarantine = self._take(layout.quarantine_folder(id.source, table), id)
                claim = claim._replace(has_quarantine=True, quarantine=quarantine)
            if delivery.status == "accepted":
                claim = claim._replace(exceptions=self._take(layout.exceptions_folder(id.source, table), id))
            latest[table] = claim
        for major, judged_in in delivery.bronze.items():
            for table in self._expected.counts[id, judged_in]:
                claim = latest[table] if judged_in == delivery.judged_in else self._claim(delivery, judged_in, table)
                yield claim._replace(
                    in_bronze=True, bronze=self._take(layout.bronze_folder(id.source, major, table), id)
                )
        if delivery.judged_in not in delivery.bronze.values():
            yield from (claim for claim in latest.values() if claim.has_quarantine)

    def _take(self, folder: str, delivery: DeliveryId) -> File | None:
        key = self._offered.pop((folder, delivery), None)
        return File(key, self._files.pop(key).content) if key else None

    def unpaired(self) -> list[File]:
        """Return the files that `claims` has not given out."""
        return [File(key, held.content) for key, held in self._files.items()]
