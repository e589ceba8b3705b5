"""`verify --deep`: each bronze file against a second reading of its raw copy. The seals have been checked before."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from landing.audit.history import Problem
from landing.audit.plain.compare import Comparison
from landing.audit.plain.record import Raw, Unreadable
from landing.audit.plain.tables import Table, schema_faults
from landing.errors import StorageError
from landing.ledger import Ledger
from landing.ledger.state import Published
from landing.pipeline.run import Progress
from landing.storage import Changed, Missing, Store, digest

MOST_PROBLEMS = 20
"""For each bronze file."""


def compare_lake(store: Store, pending: list[str], problems: list[Problem], progress: Progress) -> int:
    """Adds to `problems`, and to `pending` the files that a run at work is about to publish. Returns rows compared."""
    ledger = Ledger(store, partial(datetime.now, UTC))
    sizes = {
        key: ledger.state.delivery(held.delivery).raw.content.size_bytes
        for key, held in sorted(ledger.state.published.items())
        if key.startswith("bronze/") and not held.vacant and key not in pending
    }
    progress.begin("Comparing with raw", sum(sizes.values()))
    rows = 0
    for key, size_bytes in sizes.items():
        while not (held := ledger.state.published[key]).vacant:
            check = _FileCheck(ledger, key, held)
            found = check.run()
            if (found or check.unpublished) and check.is_overtaken():
                continue
            problems += (Problem(key, message) for message in found)
            pending += (other for other in check.unpublished if other not in pending)
            rows += check.rows_compared
            break
        progress.advance(size_bytes)
    return rows


class _FileCheck:
    def __init__(self, ledger: Ledger, key: str, held: Published) -> None:
        self._ledger, self._key, self._held = ledger, key, held
        self._delivery = ledger.state.delivery(held.delivery)
        self._judged = ledger.judgement(held.delivery, held.judged_in)
        self._manifest = ledger.manifest(held.delivery.source, self._judged.manifest)
        self._opened: dict[str, Published] = {}
        self.unpublished: list[str] = []
        self.rows_compared = 0

    def run(self) -> list[str]:
        with ExitStack() as streams:
            differences = self._guarded(streams)
            found = [*islice(differences, MOST_PROBLEMS)]
            more = sum(1 for _ in differences)
        return [*found, f"more differences from raw are not listed: {more:,}"] if more else found

    def is_overtaken(self) -> bool:
        """A file is recorded before it is published, so one whose record still stands was not replaced meanwhile."""
        self._ledger.catch_up()
        return any(self._ledger.state.published[key] != held for key, held in self._opened.items())

    def _guarded(self, streams: ExitStack) -> Iterator[str]:
        try:
            yield from self._differences(streams)
        except (Unreadable, StorageError) as error:
            yield f"cannot be compared with {self._delivery.raw.path}: {str(error).rstrip('.')}"
        except Exception as error:  # One file must not stop the others, and a library's text may quote a cell.
            yield f"cannot be compared with {self._delivery.raw.path}: reading stopped on {type(error).__name__}"

    def _differences(self, streams: ExitStack) -> Iterator[str]:
        if not (bronze := self._open(self._key, streams)):
            return
        if faults := schema_faults(bronze.schema, self._manifest):
            yield from faults
            return
        key, counts, copy = self._quarantine_key(), self._judged.rows, self._delivery.raw
        quarantine = self._open(key, streams) if key else None
        # A later judgement takes the quarantine file's place, and leaves only the count of the earlier bad rows.
        is_latest = self._delivery.judged_in == self._held.judged_in
        all_known = not counts.quarantined or (is_latest and not self.unpublished)
        open_raw = partial(self._ledger.store.open, copy.path, version_id=copy.version_id)
        comparison = Comparison(Raw(open_raw, self._held.delivery.file, self._manifest))
        yield from self._load_column_faults(bronze, quarantine)
        yield from comparison.differences(bronze, quarantine, all_known=all_known)
        self.rows_compared = comparison.rows_compared
        found = (comparison.records, bronze.row_count, comparison.records - bronze.row_count)
        if found != (counts.read, counts.bronze, counts.quarantined):
            yield (
                f"raw has {found[0]:,} records and bronze {found[1]:,} rows, but the ledger says {counts.read:,} read, "
                f"{counts.bronze:,} in bronze and {counts.quarantined:,} quarantined"
            )

    def _quarantine_key(self) -> str | None:
        key = self._delivery.key_in("quarantine/")
        return key if key and self._ledger.state.published[key].judged_in == self._held.judged_in else None

    def _open(self, key: str, streams: ExitStack) -> Table | None:
        """None if the key does not hold the recorded file: its seal was intact just now, so a publish is under way."""
        self._opened[key] = held = self._ledger.state.published[key]
        with suppress(Missing, Changed):
            stream = streams.enter_context(self._ledger.store.open(key))
            if digest(stream) == held.content:
                return Table(stream)
        self.unpublished.append(key)
        return None

    def _load_column_faults(self, bronze: Table, quarantine: Table | None) -> Iterator[str]:
        recorded: Mapping[str, object] = {
            "_source": self._held.delivery.source,
            "_source_file": self._held.delivery.file,
            "_raw_path": self._delivery.raw.path,
            "_raw_checksum": self._delivery.raw.checksum,
            "_batch_id": self._judged.batch_id,
            "_loaded_at": self._judged.loaded_at,
            "_schema_version": self._judged.schema_version,
        }
        for folder, table in (("bronze", bronze), ("quarantine", quarantine)):
            for name in sorted(table.unlike(recorded)) if table else ():
                yield f"{name} in {folder} is not what the ledger says"
