"""`verify --deep`: the rows that readers see, against a second reading of raw. The seals have been checked before.

Which rows must be where comes from `Expected`. What an output says of itself only suggests which file to look at for a
delivery, and the file's own rows then have to prove it. Every other file must be empty.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import date
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple

import pyarrow.parquet as pq
from msgspec.structs import replace

from landing import layout
from landing.audit.chain import Problem
from landing.audit.delta_log import live_files, log_problems
from landing.audit.expected import Expected
from landing.audit.grounds import control_fault, is_borne_out
from landing.audit.plain.compare import Comparison
from landing.audit.plain.record import Raw, Unreadable
from landing.audit.plain.tables import Table, schema_faults
from landing.bronze.eras import in_its_era
from landing.errors import StorageError
from landing.facts.wording import count
from landing.ledger import DeliveryId, Landed, Ledger, Rows
from landing.progress import Progress
from landing.raw.store import open_raw
from landing.storage import Changed, Content, Missing, Unavailable, digest

MOST_PROBLEMS = 20
"""For each file."""


class _File(NamedTuple):
    key: str
    content: Content


class _Claim(NamedTuple):
    """Rows that one judgement of a delivery must have put in the lake, and the files that should hold them."""

    landed: Landed
    """With the raw copy that the delivery has now."""
    judged_in: int
    in_bronze: bool
    bronze: _File | None = None
    has_quarantine: bool = False
    """Whether its bad rows must be in quarantine. A later judgement takes their place, and leaves only their count."""
    quarantine: _File | None = None
    exceptions: _File | None = None
    recounted: Rows | None = None
    """The counts that a rebuild or an erasure has recorded in place of the judgement's."""
    erased_lines: tuple[int, ...] = ()
    records_erased: int = 0
    has_counts: bool = True


class _Unpublished(Exception):
    """A key does not hold the recorded file. Its seal was intact just now, so a publish is under way."""


def compare_lake(
    ledger: Ledger, pending: list[str], problems: list[Problem], notes: list[str], progress: Progress
) -> int:
    """Add to the lists, of which `pending` takes the files that a run is about to publish. Return the rows compared."""
    expected, checker = Expected(ledger), _Checker(ledger)
    while True:
        for source in ledger.sources:  # Opening an index may take in records that another command has written.
            ledger.source(source)
        expected.catch_up()
        last_record = ledger.number
        claims: list[_Claim] = []
        others: list[_File] = []
        found = [*expected.problems]
        found += (each.otherwise for each in expected.repetitions if not is_borne_out(ledger.store, each))
        for source in ledger.sources:
            pairing = _Pairing(ledger, expected, source)
            claims += pairing.claims()
            others += pairing.unpaired()
            found += checker.delta_problems(pairing, expected)
        progress.begin("Comparing with raw", sum(claim.landed.raw.content.size_bytes for claim in claims))
        for claim in sorted(claims, key=lambda claim: claim.judged_in):
            found += checker.claim_problems(claim)
            progress.advance(claim.landed.raw.content.size_bytes)
        found += filter(None, map(checker.stray_rows, others))
        # A file is recorded before it is published, so with no new record none was replaced meanwhile.
        if not ((found or checker.unpublished) and (ledger.catch_up() or ledger.number > last_record)):
            problems += found
            notes += filter(None, map(checker.notes.get, claims))
            pending += sorted(checker.unpublished - set(pending))
            return sum(checker.rows_compared.get(claim, 0) for claim in claims)
        checker.unpublished.clear()


class _Pairing:
    """Shares one source's published files among the rows that must be in the lake. No file is given out twice."""

    def __init__(self, ledger: Ledger, expected: Expected, source: str) -> None:
        self._ledger, self._expected, self.source = ledger, expected, source
        files = dict(ledger.source(source).files())
        tables = [folder for folder in expected.delta_tables if layout.source_of(folder) == source]
        self.logs = {
            folder: [key for key in files if layout.is_delta_log(key) and key.startswith(folder)] for folder in tables
        }
        live = {folder + name for folder in tables for name in live_files(expected.commits[folder])}
        ever = {folder + name for folder in tables for commit in expected.commits[folder] for name in commit.added}
        self._earlier = {key: files.pop(key) for key in ever - live if key in files}
        """The files that only a Delta table's earlier versions have."""
        self._files = {key: held for key, held in files.items() if not any(key in keys for keys in self.logs.values())}
        self._offered: dict[tuple[str, DeliveryId], str] = {
            (layout.folder_of(key), held.delivery): key
            for key, held in self._files.items()
            if not held.vacant and (key in live or not key.startswith(tuple(tables)))
        }
        self.contents = {key: held.content for key, held in files.items()}
        self.unrecorded = live - files.keys()

    def claims(self) -> Iterator[_Claim]:
        for claim in self._claims():
            delivery = self._expected.deliveries[id := claim.landed.delivery]
            yield claim._replace(
                landed=replace(claim.landed, raw=delivery.raw),
                recounted=self._expected.recounts.get((id, claim.judged_in)),
                erased_lines=delivery.erased_lines,
                records_erased=delivery.records_erased,
                has_counts=claim.judged_in >= delivery.counted_from,
            )

    def _claims(self) -> Iterator[_Claim]:
        for id, delivery in self._expected.deliveries.items():
            if id.source != self.source:
                continue
            latest = _Claim(delivery.landed, delivery.judged_in, False, has_quarantine=delivery.has_quarantine)
            if delivery.has_quarantine:
                latest = latest._replace(quarantine=self._take(layout.quarantine_folder(id.source), id))
            if delivery.status == "accepted":
                latest = latest._replace(exceptions=self._take(layout.exceptions_folder(id.source), id))
            for major, judged_in in delivery.bronze.items():
                claim = latest if judged_in == delivery.judged_in else _Claim(delivery.landed, judged_in, True)
                yield claim._replace(in_bronze=True, bronze=self._take(layout.bronze_folder(id.source, major), id))
            if delivery.has_quarantine and delivery.judged_in not in delivery.bronze.values():
                yield latest
        for key, held in self._earlier.items():
            landed = self._expected.deliveries[held.delivery].landed
            yield _Claim(landed, held.judged_in, True, _File(key, held.content))

    def _take(self, folder: str, delivery: DeliveryId) -> _File | None:
        key = self._offered.pop((folder, delivery), None)
        return _File(key, self._files.pop(key).content) if key else None

    def unpaired(self) -> list[_File]:
        """Return the files that `claims` has not given out."""
        return [_File(key, held.content) for key, held in self._files.items()]


class _Checker:
    """Opens the files. It remembers what has passed, so that a second round looks only at what has changed."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.rows_compared: dict[_Claim, int] = {}
        self.notes: dict[_Claim, str] = {}
        self.unpublished: set[str] = set()
        self._passed: set[_Claim | _File] = set()

    def delta_problems(self, pairing: _Pairing, expected: Expected) -> list[Problem]:
        def read_log(key: str) -> bytes:
            with ExitStack() as streams:
                return self._open(_File(key, pairing.contents[key]), streams).read()

        found = [Problem(key, "is in a Delta table's log, but in no record") for key in pairing.unrecorded]
        for folder, keys in pairing.logs.items():
            with suppress(_Unpublished):
                found += log_problems(
                    folder, set(keys), expected.commits[folder], expected.delta_tables[folder], read_log
                )
        return found

    def stray_rows(self, file: _File) -> Problem | None:
        """Return a problem unless a file that belongs to no delivery is empty."""

        def faults(streams: ExitStack) -> Iterator[str]:
            footer = pq.ParquetFile(self._open(file, streams)).metadata
            if rows := max(footer.num_rows, sum(footer.row_group(n).num_rows for n in range(footer.num_row_groups))):
                yield f"holds rows ({rows:,}) that the ledger's events do not put there, or that another file holds too"

        return next(iter(self._problems(file, file.key, faults, "cannot be read")), None)

    def claim_problems(self, claim: _Claim) -> list[Problem]:
        raw = claim.landed.raw.path
        path = next((file.key for file in (claim.bronze, claim.quarantine) if file), raw)
        return self._problems(claim, path, partial(self._differences, claim), f"cannot be compared with {raw}")

    def _problems(
        self, subject: _Claim | _File, path: str, faults: Callable[[ExitStack], Iterator[str]], failure: str
    ) -> list[Problem]:
        if subject in self._passed:
            return []
        found: list[str] = []
        try:
            with ExitStack() as streams:
                found += islice(rest := faults(streams), MOST_PROBLEMS)
                if more := sum(1 for _ in rest):
                    found.append(f"more differences from raw are not listed: {more:,}")
        except _Unpublished:
            return []
        except (Unavailable, ImportError, MemoryError):
            raise
        except (Unreadable, StorageError) as error:
            found.append(f"{failure}: {str(error).rstrip('.')}")
        except Exception as error:  # One file must not stop the others, and a library's text may quote a cell.
            found.append(f"{failure}: reading stopped on {type(error).__name__}")
        if not found:
            self._passed.add(subject)
        return [Problem(path, message) for message in found]

    def _differences(self, claim: _Claim, streams: ExitStack) -> Iterator[str]:
        id, raw = claim.landed.delivery, claim.landed.raw
        judged = self._ledger.judgement(id, claim.judged_in)
        manifest = in_its_era(self._ledger.manifests.get(id.source, judged.manifest), id.file, claim.landed.landed_at)
        counts = claim.recounted or judged.rows
        files = {"bronze": claim.bronze, "quarantine": claim.quarantine, "exceptions": claim.exceptions}
        tables = {folder: Table(self._open(file, streams)) for folder, file in files.items() if file}
        bronze, quarantine = tables.get("bronze"), tables.get("quarantine")
        if bronze and (faults := schema_faults(bronze.schema, manifest)):
            yield from faults
            return
        load_columns: Mapping[str, object] = {
            "_source": id.source,
            "_source_file": id.file,
            "_raw_path": raw.path,
            "_raw_checksum": raw.checksum,
            "_batch_id": judged.batch_id,
            "_loaded_at": judged.loaded_at,
            "_schema_version": judged.schema_version,
        }
        for folder, table in tables.items():
            yield from (
                f"{name} in {folder} is not what the ledger says" for name in sorted(table.unlike(load_columns))
            )
        is_from_format_1 = self._ledger.format_of(claim.judged_in) == 1
        opener = partial(open_raw, self._ledger.store, raw)
        comparison = Comparison(Raw(opener, id.file, manifest, is_from_format_1, claim.erased_lines))
        if not claim.in_bronze:
            yield from (
                comparison.rejected_differences(quarantine, partial=counts.partial)
                if quarantine
                else ["has no file in quarantine"]
            )
            return
        if judged.status != "accepted":
            yield "holds rows of a judgement that did not accept them"
        yield from comparison.differences(bronze, quarantine, all_known=claim.has_quarantine or not counts.quarantined)
        self.rows_compared[claim], in_bronze = comparison.rows_compared, bronze.row_count if bronze else 0
        found = (comparison.records + claim.records_erased, in_bronze, comparison.records - in_bronze)
        if comparison.newly_good:
            rows = count(comparison.newly_good, "row")
            remedy = f"`landing rebuild {id.source}` loads what it can of them"
            self.notes[claim] = f"{id}: an earlier release set aside {rows} whose spelling this one reads. {remedy}."
        if fault := control_fault(self._ledger, judged, manifest):
            yield f"was accepted against its control file: {fault.rstrip('.')}"
        day = (judged.business_date - date(1970, 1, 1)).days if judged.business_date else None
        # Format 1 took the date from bad rows too, and an erased record may have had the latest.
        if comparison.latest_day not in (None, day) and not (is_from_format_1 or claim.erased_lines):
            yield "its rows give another business date than the ledger says"
        if claim.has_counts and found != (counts.read, counts.bronze, counts.quarantined):
            yield (
                f"raw has {found[0]:,} records and bronze {found[1]:,} rows, but the ledger says {counts.read:,} read, "
                f"{counts.bronze:,} in bronze and {counts.quarantined:,} quarantined"
            )

    def _open(self, file: _File, streams: ExitStack) -> BinaryIO:
        with suppress(Missing, Changed):
            stream = streams.enter_context(self._ledger.store.open(file.key))
            if digest(stream) == file.content:
                stream.seek(0)
                return stream
        self.unpublished.add(file.key)
        raise _Unpublished
