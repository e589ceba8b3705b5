"""Erasing: one person's records go from every delivery that has them, in one record of the ledger."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

from landing import layout
from landing.bronze.tables import Tables
from landing.ledger import DeliveryId, Rows, SourceIndex, Transaction
from landing.ledger.records import Erased, Rewritten
from landing.pipeline.command import Command
from landing.privacy import copies
from landing.privacy.certificate import certify
from landing.privacy.find import Found, Search
from landing.privacy.outcome import RemovalOutcome, Removed
from landing.privacy.request import Request
from landing.privacy.rewrite import Replacement, Rewrite, RowsFile, rewrite
from landing.privacy.selection import PURGE, Selection
from landing.privacy.sought import may_hold
from landing.raw.discover import as_text
from landing.readers import OpenFile, Unacceptable
from landing.readers.containers import unpacked
from landing.storage import Missing


def erase(command: Command, request: Request, *, yes: bool) -> RemovalOutcome:
    ledger, selection = command.ledger, Selection(command, request)
    eraser = _Eraser(command, request, selection.found)
    for transaction in Transaction(ledger):
        with transaction:
            outcome = RemovalOutcome("erase", yes)
            going = [*selection.sort_out(transaction, selection.search(transaction), outcome)]
            if yes:
                going = eraser.rewrite(transaction, going, outcome)
            for source in request.targets:
                eraser.record(transaction, source, [s for s in going if s.delivery.id.source == source], outcome)
    if not yes:
        outcome.remains += copies.locked(ledger, (search.delivery for search in going))
        return outcome
    # Made now, since a delivery that lands from here on has not been searched.
    certificate = certify(ledger, request, transaction.number if going else 0, selection.mentions, selection.kept)
    outcome.remains += eraser.delete_unused_copies()
    outcome.remains += copies.delete(command, request.targets, from_the_start=not going)
    outcome.certificate = None if outcome.remains else certificate
    return outcome


class _Eraser:
    """Makes the new files and records them. What it has written outlives a lost race."""

    def __init__(self, command: Command, request: Request, found: Mapping[Search, Found]) -> None:
        self._command, self._ledger, self._request, self._found = command, command.ledger, request, found
        self._rewritten: dict[Rewrite, Replacement] = {}
        self._chosen: dict[DeliveryId, Replacement] = {}

    def rewrite(self, transaction: Transaction, going: Sequence[Search], outcome: RemovalOutcome) -> list[Search]:
        """Make the new files, and return the searches for which that has worked."""
        jobs = {search: self._job(transaction, search) for search in going}
        todo = [job for job in jobs.values() if job not in self._rewritten]
        self._command.progress.begin("Erasing", sum(job.delivery.size_bytes for job in todo))
        work, advance = partial(rewrite, self._ledger.store), self._command.progress.advance
        for job, done in self._command.workers.map(work, todo, lambda job: job.delivery.size_bytes, advance):
            self._rewritten[job] = done
            transaction.keep(*done.files.values())
        self._chosen = {job.delivery.id: self._rewritten[job] for job in jobs.values() if self._rewritten[job].raw}
        for search in (search for search in going if search.delivery.id not in self._chosen):
            cause = "without these lines the rest of the file would not read as it does now"
            outcome.remains.append(f"{search.delivery.id} has the value, but {cause}. {PURGE}")
        return [search for search in going if search.delivery.id in self._chosen]

    def _job(self, transaction: Transaction, search: Search) -> Rewrite:
        ledger, delivery = self._ledger, search.delivery
        source, index = delivery.id.source, transaction.source(delivery.id.source)
        files, tables = [], Tables(transaction, source)
        for key in delivery.keys:
            held = index.published(key)
            judged = ledger.judgement(delivery.id, held.judged_in)
            new_key = tables.open_table(layout.folder_of(key)).key_for(delivery.id, key)
            files.append(RowsFile(key, held.content, new_key, judged.batch_id, judged.loaded_at, judged.schema_version))
        suffix = f"{ledger.batch_id[:8]}-{index.summary.last_removal}-{delivery.number}"
        return Rewrite(delivery, search.manifests, self._found[search], tuple(files), suffix)

    def record(self, transaction: Transaction, source: str, going: Sequence[Search], outcome: RemovalOutcome) -> None:
        """Add one source's share of the erasure to the record. A plan only lists it."""
        index, tables = transaction.source(source), Tables(transaction, source)
        outcome.deliveries += [Removed.of(s.delivery, self._found[s].records, self._found[s].going) for s in going]
        leftovers = [key for key in copies.leftovers(self._ledger.store, index) if self._may_hold(source, key)]
        if not going or index.summary.holds:
            cause = "is a copy that a command made and never recorded, and may hold the value"
            outcome.remains += [f"{as_text(key)} {cause}. Let any run end, then delete it." for key in leftovers]
            leftovers = []
        if not (going and outcome.is_done):
            return
        counts = {search.delivery.id: self._counts(index, search) for search in going}
        for search in going:
            for key, file in self._chosen[search.delivery.id].files.items():
                tables.open_table(layout.folder_of(key)).rewrite(key, file)
        tables.finish()
        table_files = copies.earlier_table_files(index)
        for search in going:
            delivery, new = search.delivery, self._chosen[search.delivery.id].raw
            assert new
            found = self._found[search]
            copy = Rewritten(delivery.raw, new, found.lines)
            deleted, leftovers = (*copies.own_raw(index, delivery), *table_files[delivery.id], *leftovers), []
            request = self._request
            transaction.add(
                Erased(
                    source,
                    *request.by,
                    delivery.id,
                    request.columns,
                    (copy,),
                    found.records,
                    counts[delivery.id],
                    deleted,
                    "" if delivery.opening else found.opening,
                )
            )

    def _counts(self, index: SourceIndex, search: Search) -> Rows:
        delivery, records = search.delivery, self._found[search].records
        key, rows = delivery.key_in(layout.QUARANTINE), delivery.rows
        bad = index.published(key).rows - self._chosen[delivery.id].files[key].rows if key else 0
        in_bronze = max(rows.bronze - (records - bad), 0)
        return Rows(rows.read, in_bronze, rows.quarantined - bad, rows.partial, rows.erased + records)

    def _may_hold(self, source: str, leftover: str) -> bool:
        if any(done.raw and done.raw.path == leftover for done in self._rewritten.values()):
            return False
        manifest, sought, _ = self._request.targets[source]
        with suppress(Unacceptable, Missing), self._ledger.store.open(leftover) as stream:
            size_bytes = stream.seek(0, 2)
            stream.seek(0)
            return may_hold(
                unpacked(OpenFile(stream, leftover, size_bytes, manifest)), sought, manifest.format.encoding
            )
        return True

    def delete_unused_copies(self) -> list[str]:
        """Delete the raw copies that were made for an attempt that lost its race. No other command knows their keys."""
        made, used = ({done.raw.path for done in each.values() if done.raw} for each in (self._rewritten, self._chosen))
        return [sentence for key in sorted(made - used) for sentence in self._ledger.store.destroy(key)]
