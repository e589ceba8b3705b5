"""The first half of an erasure: searching the deliveries, and sorting out what can go from what has to be named."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from landing.bronze.eras import in_its_era
from landing.bronze.search import manifest_of
from landing.errors import UsageError
from landing.facts.wording import count, names
from landing.ledger import Delivery, SourceIndex, Transaction
from landing.manifest import Manifest
from landing.pipeline.command import Command
from landing.privacy.find import Found, Search, find
from landing.privacy.formats import can_be_rewritten
from landing.privacy.holds import held_back, is_held
from landing.privacy.outcome import RemovalOutcome
from landing.privacy.request import Place, Request, Target, has_undeclared_values, place_of

PURGE = "`landing purge` removes the whole delivery."
_LINES_NAMED = 20


class Selection:
    """What it has read outlives a lost race."""

    def __init__(self, command: Command, request: Request) -> None:
        self._command, self._ledger, self._request = command, command.ledger, request
        self.found: dict[Search, Found] = {}
        self.kept = 0
        """How many doubtful lines a person has said are someone else's."""
        self.mentions = 0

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
            s.delivery.id.source for s in searches if self.found[s].has_the_columns or self.found[s].going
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
            for line in sorted(search.also - self.found[search].going.keys()):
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
        if todo := [search for search in searches if search not in self.found]:
            self._command.progress.begin("Searching", sum(map(_size_bytes, todo)))
            work, advance = partial(find, self._ledger.store), self._command.progress.advance
            self.found.update(self._command.workers.map(work, todo, _size_bytes, advance))

    def _meant_by(self, place: Place, searches: Sequence[Search]) -> list[Search]:
        """Of several versions, a line means those in which it was named as doubtful. In others it is a stranger's."""
        if not (named := [search for search in searches if place.is_in(search.delivery.id)]):
            raise _no_delivery(place)
        doubtful = [s for s in named if place.line in (*self.found[s].unsure, *self.found[s].mentions)]
        if doubtful or any(place.line in (*s.delivery.erased_lines, *self.found[s].going) for s in named):
            return doubtful
        if len(named) > 1:
            example = place._replace(version=named[-1].delivery.id.version)
            raise UsageError(
                f"{place} could be in several deliveries. Name its source, and its version as in {example}."
            )
        return named

    def sort_out(
        self, transaction: Transaction, searches: Sequence[Search], outcome: RemovalOutcome
    ) -> Iterator[Search]:
        """Yield the searches whose deliveries can be rewritten, and name all that stays."""
        self.kept, mentions, held = 0, list[str](), defaultdict[str, list[Delivery]](list)
        for search in searches:
            delivery, found = search.delivery, self.found[search]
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
                outcome.remains.append(f"{delivery.id} has the value, but {format_type} cannot be rewritten. {PURGE}")
            else:
                outcome.remains += [f"{delivery.id}: {found.obstacle}. {PURGE}"] if found.obstacle else []
                outcome.remains += _doubtful_lines({at(line): why for line, why in unsure.items()})
                is_settled = found.pieces.isdisjoint(unsure)
                if found.going and is_settled and (found.others or search.manifests[0].format.has_lines):
                    yield search
        for source, deliveries in held.items():
            outcome.remains += held_back(transaction.source(source), deliveries, " in which the value is or may be")
        outcome.remains += [
            f"{source} has no manifest that can be read, so it was not searched." for source in self._request.unknown
        ]
        self.mentions = len(mentions)
        outcome.notices += self._notices(searches, mentions)

    def _notices(self, searches: Sequence[Search], mentions: Sequence[str]) -> Iterator[str]:
        request = self._request
        yield f"Searched {count(len(searches), 'delivery', 'deliveries')} of {names([*request.targets])}."
        if request.passed_over:
            yield f"Not searched unless named, since it may be a stranger's there: {names(request.passed_over)}."
        if mentions:
            yield f"These have the value in another column, and stay unless --also names them: {names(mentions)}."
        telling = (
            s for s in searches if any(v.is_distinctive and v.is_a_word_of(s.delivery.id.file) for v in s.sought)
        )
        if named := sum(1 for _ in telling):
            yield f"The value is in the name of {count(named, 'file')}, and names are never erased."


def _way_of_reading(manifest: Manifest) -> object:
    return manifest.format, [(column.name, column.aliases, column.path, column.width) for column in manifest.columns]


def _size_bytes(search: Search) -> int:
    return search.delivery.size_bytes


def _no_delivery(place: Place) -> UsageError:
    return UsageError(f"{place} is in no delivery that is searched. Name the file relative to the inbox.")


def _doubtful_lines(lines: Mapping[Place, str]) -> list[str]:
    said = [
        f"{place} {why}. Say whose it is: --also {place} removes it, --keep spares it." for place, why in lines.items()
    ]
    if len(said) <= _LINES_NAMED:
        return said
    more = f"{len(said) - _LINES_NAMED:,} more lines of {next(iter(lines)).file} may hold the value. {PURGE}"
    return [*said[:_LINES_NAMED], more]
