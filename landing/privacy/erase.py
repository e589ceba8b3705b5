"""Erasing: one person's records go from every delivery that has them, in one record of the ledger."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from landing import layout
from landing.bronze.eras import in_its_era
from landing.bronze.search import manifest_of
from landing.bronze.tables import Tables
from landing.errors import UsageError
from landing.facts.wording import count, names
from landing.ledger import Delivery, DeliveryId, Rows, SourceIndex, Transaction
from landing.ledger.records import Erased
from landing.ledger.records import Rewritten as RewrittenCopy
from landing.manifest import Manifest
from landing.pipeline.command import Command
from landing.privacy import copies
from landing.privacy.certificate import certify
from landing.privacy.find import Found, Search, find
from landing.privacy.formats import can_be_rewritten
from landing.privacy.holds import held_back, is_held
from landing.privacy.outcome import RemovalOutcome, Removed
from landing.privacy.request import Place, Request, Target, has_undeclared_values, place_of
from landing.privacy.rewrite import Rewrite, Rewritten, RowsFile, rewrite
from landing.privacy.sought import may_hold
from landing.raw.discover import as_text
from landing.readers import OpenFile, Unacceptable
from landing.readers.containers import unpacked
from landing.storage import Missing

_PURGE = "`landing purge` removes the whole delivery."
_LINES_NAMED = 20


def erase(command: Command, request: Request, *, yes: bool) -> RemovalOutcome:
    ledger, eraser = command.ledger, _Eraser(command, request)
    for transaction in Transaction(ledger):
        with transaction:
            outcome = RemovalOutcome("erase", yes)
            searches = eraser.search(transaction)
            going = [*eraser.sort_out(transaction, searches, outcome)]
            if yes:
                going = eraser.rewrite(transaction, going, outcome)
            for source in request.targets:
                eraser.record(
                    transaction, source, [each for each in going if each.delivery.id.source == source], outcome
                )
    if not yes:
        outcome.remains += copies.locked(ledger, (search.delivery for search in going))
        return outcome
    outcome.remains += eraser.delete_unused_copies()
    outcome.remains += copies.delete(command, request.targets, from_the_start=not going)
    if not outcome.remains:
        record = transaction.number if going else 0
        outcome.certificate = certify(ledger, request, record, eraser.mentions(searches), eraser.kept)
    return outcome


class _Eraser:
    """The steps of one erasure. What it has read and written outlives a lost race."""

    def __init__(self, command: Command, request: Request) -> None:
        self._command, self._ledger, self._request = command, command.ledger, request
        self._found: dict[Search, Found] = {}
        self._rewritten: dict[Rewrite, Rewritten] = {}
        self._chosen: dict[DeliveryId, Rewritten] = {}
        self.kept = 0
        """How many doubtful lines a person has said are someone else's."""

    # 1. Search

    def search(self, transaction: Transaction) -> list[Search]:
        """Search every delivery that is not purged, and again those of which `--also` names a line."""
        searches = [
            search
            for source, target in self._request.targets.items()
            for delivery in transaction.source(source).deliveries()
            if (search := self._search_of(transaction.source(source), delivery, target))
        ]
        self._find(searches)
        has_the_columns = {
            s.delivery.id.source for s in searches if self._found[s].has_the_columns or self._found[s].going
        }
        self._request.require_columns(has_the_columns)
        also: dict[Search, set[int]] = defaultdict(set)
        for place in self._request.also:
            for search in self._meant_by(place, searches):
                also[search].add(place.line)
        for place in self._request.keep:
            if not any(place.is_in(search.delivery.id) for search in searches):
                raise _no_delivery(place)
        searches = [replace(search, also=frozenset(also[search])) if search in also else search for search in searches]
        self._find(searches)
        for search in searches:
            for line in sorted(search.also - self._found[search].going.keys()):
                raise UsageError(f"No record, title or footer starts on line {line} of {search.delivery.id}.")
        return searches

    def _search_of(self, index: SourceIndex, delivery: Delivery, target: Target) -> Search | None:
        if delivery.status == "purged":
            return None
        ledger = self._ledger
        manifests = [manifest_of(ledger, delivery, target.manifest)]
        for judged_in in sorted({index.published(key).judged_in for key in delivery.keys}):
            stored = ledger.manifests.get(index.source, ledger.judgement(delivery.id, judged_in).manifest)
            manifest = in_its_era(stored, delivery.id.file, delivery.landed_at)
            manifests += [manifest] * all(_way_of_reading(manifest) != _way_of_reading(other) for other in manifests)
        if target.lacking and not any(map(has_undeclared_values, manifests)):
            return None
        return Search(delivery, tuple(manifests), target.sought, is_declared=not target.lacking)

    def _find(self, searches: Sequence[Search]) -> None:
        if todo := [search for search in searches if search not in self._found]:
            self._command.progress.begin("Searching", sum(map(_size_bytes, todo)))
            work, advance = partial(find, self._ledger.store), self._command.progress.advance
            self._found.update(self._command.workers.map(work, todo, _size_bytes, advance))

    def _meant_by(self, place: Place, searches: Sequence[Search]) -> list[Search]:
        """Of several versions, a line means those in which it was named as doubtful. In others it is a stranger's."""
        if not (named := [search for search in searches if place.is_in(search.delivery.id)]):
            raise _no_delivery(place)
        doubtful = [s for s in named if place.line in (*self._found[s].unsure, *self._found[s].mentions)]
        if doubtful or any(place.line in (*s.delivery.erased_lines, *self._found[s].going) for s in named):
            return doubtful
        if len(named) > 1:
            example = place._replace(version=named[-1].delivery.id.version)
            raise UsageError(
                f"{place} could be in several deliveries. Name its source, and its version as in {example}."
            )
        return named

    # 2. Sort out what can go

    def sort_out(
        self, transaction: Transaction, searches: Sequence[Search], outcome: RemovalOutcome
    ) -> Iterator[Search]:
        """Yield the searches whose deliveries can be rewritten, and name all that stays."""
        self.kept, mentions, held = 0, list[str](), defaultdict[str, list[Delivery]](list)
        for search in searches:
            delivery, found = search.delivery, self._found[search]
            index, format_type = transaction.source(delivery.id.source), search.manifests[0].format.type
            at = partial(place_of, delivery, versions=len(index.versions(delivery.id.file)))
            kept = {place.line for place in self._request.keep if place.is_in(delivery.id)}
            if certain := kept & found.going.keys():
                raise UsageError(f"{at(min(certain))} has the value, so --keep cannot spare it. Add a --where instead.")
            unsure = {line: why for line, why in sorted(found.unsure.items()) if line not in kept}
            self.kept += len(found.unsure) - len(unsure)
            mentions += (str(at(line)) for line in found.mentions)
            if not (found.going or unsure or found.obstacle):
                continue
            if is_held(index, delivery):
                held[index.source].append(delivery)
            elif not can_be_rewritten(format_type) and found.going:
                outcome.remains.append(f"{delivery.id} has the value, but {format_type} cannot be rewritten. {_PURGE}")
            else:
                outcome.remains += [f"{delivery.id}: {found.obstacle}. {_PURGE}"] if found.obstacle else []
                outcome.remains += _doubtful_lines({at(line): why for line, why in unsure.items()})
                is_settled = found.pieces.isdisjoint(unsure)
                if found.going and is_settled and (found.others or search.manifests[0].format.has_lines):
                    yield search
        for source, deliveries in held.items():
            outcome.remains += held_back(transaction.source(source), deliveries, " in which the value is or may be")
        outcome.remains += [
            f"{source} has no manifest that can be read, so it was not searched." for source in self._request.unknown
        ]
        outcome.notices += self._notices(searches, mentions)

    def _notices(self, searches: Sequence[Search], mentions: Sequence[str]) -> Iterator[str]:
        request = self._request
        yield f"Searched {count(len(searches), 'delivery', 'deliveries')} of {names([*request.targets])}."
        if request.passed_over:
            yield f"Not searched unless named, since it is no sensitive string there: {names(request.passed_over)}."
        if mentions:
            yield f"These have the value in another column, and stay unless --also names them: {names(mentions)}."
        telling = (
            s for s in searches if any(v.is_distinctive and v.is_a_word_of(s.delivery.id.file) for v in s.sought)
        )
        if named := sum(1 for _ in telling):
            yield f"The value is in the name of {count(named, 'file')}, and names are never erased."

    def mentions(self, searches: Sequence[Search]) -> int:
        return sum(len(self._found[search].mentions) for search in searches)

    # 3. Rewrite

    def rewrite(self, transaction: Transaction, going: Sequence[Search], outcome: RemovalOutcome) -> list[Search]:
        """Make the new files, and return the searches for which that has worked."""
        jobs = {search: self._job(transaction, search) for search in going}
        todo = [job for job in jobs.values() if job not in self._rewritten]
        self._command.progress.begin("Erasing", sum(map(_size_bytes, todo)))
        work, advance = partial(rewrite, self._ledger.store), self._command.progress.advance
        for job, done in self._command.workers.map(work, todo, _size_bytes, advance):
            self._rewritten[job] = done
            transaction.keep(*done.files.values())
        self._chosen = {job.delivery.id: self._rewritten[job] for job in jobs.values() if self._rewritten[job].raw}
        for search in (search for search in going if search.delivery.id not in self._chosen):
            cause = "without these lines the rest of the file would not read as it does now"
            outcome.remains.append(f"{search.delivery.id} has the value, but {cause}. {_PURGE}")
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

    # 4. Record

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
            copy = RewrittenCopy(delivery.raw, new, found.lines)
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

    # 5. Delete

    def delete_unused_copies(self) -> list[str]:
        """Delete the raw copies that were made for an attempt that lost its race. No other command knows their keys."""
        made, used = ({done.raw.path for done in each.values() if done.raw} for each in (self._rewritten, self._chosen))
        return [sentence for key in sorted(made - used) for sentence in self._ledger.store.destroy(key)]


def _way_of_reading(manifest: Manifest) -> object:
    return manifest.format, [(column.name, column.aliases, column.path, column.width) for column in manifest.columns]


def _size_bytes(job: Search | Rewrite) -> int:
    return job.delivery.size_bytes


def _no_delivery(place: Place) -> UsageError:
    return UsageError(f"{place} is in no delivery that is searched. Name the file relative to the inbox.")


def _doubtful_lines(lines: Mapping[Place, str]) -> list[str]:
    said = [
        f"{place} {why}. Say whose it is: --also {place} removes it, --keep spares it." for place, why in lines.items()
    ]
    if len(said) <= _LINES_NAMED:
        return said
    more = f"{len(said) - _LINES_NAMED:,} more lines of {next(iter(lines)).file} may hold the value. {_PURGE}"
    return [*said[:_LINES_NAMED], more]
