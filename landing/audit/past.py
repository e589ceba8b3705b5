"""What `verify --since` needs to know of the records up to a noted head, without reading them all.

Which deliveries the later records touch is taken from those records alone. The index under `meta/` then says which
earlier records are about them, and all else is worked out from the records themselves. So an index can leave a record
out, but cannot make one up.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from landing import layout
from landing.ledger import (
    Damaged,
    Delivery,
    DeliveryId,
    Judged,
    Landed,
    Ledger,
    Output,
    Record,
    Replaced,
    SourceIndex,
    TableCommitted,
    log,
)
from landing.ledger.records import Held, Removal
from landing.ledger.state import Hold
from landing.manifest import Manifest
from landing.storage import Missing, Store

_MOST_ALIKE = 10


def number_of(store: Store, digest: str) -> int:
    """Return the number of the record that has this digest, or 0. The search goes back from the end."""
    for number in reversed(log.record_numbers(store)):
        with suppress(Damaged):
            if log.read_digest(store, number) == digest:
                return number
    return 0


class Past:
    """Raises Damaged if a record cannot be read, or if the index does not lead to the ones that are needed."""

    def __init__(self, ledger: Ledger, head: int, *, of_all_deliveries: bool = False) -> None:
        self._ledger, self.head, self.last = ledger, head, ledger.number
        self.touched: set[DeliveryId] = set()
        """The deliveries whose rows are to be checked."""
        self.recalled: set[DeliveryId] = set()
        """Those, and the ones that they may be versions or copies of."""
        self.records: dict[int, Record] = {}
        """Of the records up to the head, those about the recalled deliveries."""
        self.holds: set[tuple[str, Hold]] = set()
        """The legal holds that were in force at the head."""
        self.commits: list[TableCommitted] = []
        """Those of the later records."""
        self._new: set[DeliveryId] = set()
        self._outputs: dict[str, Output] = {}
        """The last one at each key that a later record publishes."""
        self._tabled: set[str] = set()
        self._deleted: set[str] = set()
        self._by_identity: dict[str, dict[str, list[str]]] = {}
        """For each manifest, its source's file names in groups."""
        self._read_later()
        self._recall(self.touched | self.recalled)
        earlier = self._earlier_outputs()
        if of_all_deliveries or any(key not in earlier and not _is_its_own(key, o) for key, o in self._outputs.items()):
            sources = {id.source for id in self.touched}
            self._recall({each.id for source in sources for each in ledger.source(source).deliveries()})
        self.files = self._find_files()
        """What was last published at each key that is to be checked."""

    def of_touched(self) -> Iterator[Record]:
        """Yield the earlier records, with only what they say of the touched deliveries and of their files."""
        for _, record in sorted(self.records.items()):
            events = (event for event in record.events if getattr(event, "delivery", None) in self.touched)
            outputs = (output for output in record.outputs if output.file.key in self.files)
            yield replace(record, events=tuple(events), outputs=tuple(outputs))

    def _read_later(self) -> None:
        holds: list[Held] = []
        for record in map(self._ledger.record, range(self.head + 1, self.last + 1)):
            for event in record.events:
                if delivery := getattr(event, "delivery", None):
                    self.touched.add(delivery)
                match event:
                    case Landed():
                        self._new.add(event.delivery)
                    case Judged(status="accepted" | "skipped"):
                        self.recalled.update(each.id for each in self._alike(event))
                    case Replaced():
                        self.recalled.add(event.by)
                    case TableCommitted():
                        self.commits.append(event)
                        self._tabled.update(event.folder + name for name in (*event.added, *event.removed))
                    case Held():
                        holds.append(event)
                if isinstance(event, Removal):
                    self._deleted.update(event.deleted)
            self._outputs.update((output.file.key, output) for output in record.outputs)
            self.touched.update(output.delivery for output in record.outputs)
        self.touched.update(filter(None, map(self._holder, (self._tabled | self._deleted) - self._outputs.keys())))
        for source in {id.source for id in self.touched}:
            self.holds.update((source, hold) for hold in self._ledger.source(source).summary.holds)
        for event in reversed(holds):
            (self.holds.add if event.released else self.holds.discard)((event.source, Hold(event.case, event.files)))

    def _alike(self, event: Judged) -> Iterator[Delivery]:
        """Yield some of the deliveries that this one may double, or that are the grounds for skipping it."""
        index, manifest = self._ledger.source(event.source), self._ledger.manifests.get(event.source, event.manifest)
        own = index.delivery(event.delivery)
        groups: list[Iterable[Delivery]] = [index.with_content(own.received)]
        groups += (index.versions(name)[::-1] for name in self._names_of(own.id.file, manifest, index))
        if manifest.kind == "snapshot" and event.business_date and not manifest.may_repeat:
            groups.append(d for d in index.with_content(own.received) if d.business_date == event.business_date)
        if manifest.is_identified_by_content and event.business_date:
            identity = manifest.captured_identity(own.id.file)
            groups.append(
                d for d in index.dated(event.business_date) if manifest.captured_identity(d.id.file) == identity
            )
        for group in groups:
            yield from islice((each for each in group if each.status == "accepted"), _MOST_ALIKE)
        if event.status == "skipped":
            yield from islice(index.with_content(own.substance), _MOST_ALIKE)
            yield from islice(index.with_opening(event.opening), _MOST_ALIKE)

    def _names_of(self, file: str, manifest: Manifest, index: SourceIndex) -> set[str]:
        """Return a file's name, and the others that have its `identity`."""
        if not manifest.identity or manifest.is_identified_by_content:
            return {file}
        if manifest.digest not in self._by_identity:
            groups = self._by_identity[manifest.digest] = defaultdict[str, list[str]](list)
            for name in index.names():
                groups[manifest.identity_of(name)].append(name)
        return {file, *self._by_identity[manifest.digest][manifest.identity_of(file)]}

    def _holder(self, key: str) -> DeliveryId | None:
        index = self._ledger.source(layout.source_of(key))
        return index.published(key).delivery if index.is_published(key) else None

    def _recall(self, deliveries: set[DeliveryId]) -> None:
        self.recalled |= deliveries
        wanted: dict[int, set[DeliveryId]] = defaultdict(set)
        for id in deliveries - self._new:
            index = self._ledger.source(id.source)
            delivery = index.delivery(id)
            wanted[delivery.landed_in].add(id)
            for number in index.records_about(delivery):
                if number <= self.head and number not in self.records:
                    self.records[number] = self.record(number)
        for number, ids in wanted.items():
            events = self.records[number].events if number <= self.head else self._ledger.record(number).events
            if missing := ids - {event.delivery for event in events if isinstance(event, Landed)}:
                raise _misleading(self._ledger.source(min(missing).source))

    def record(self, number: int) -> Record:
        """Return an earlier record, which has to be the one that the next was written after."""
        try:
            record, digest = log.read_record(self._ledger.store, number)
        except Missing:
            raise Damaged(layout.record_key(number), "is missing") from None
        if number < self.head and self._ledger.record(number + 1).previous != digest:
            cause = f"is not the record that {layout.record_key(number + 1)} was written after"
            raise Damaged(layout.record_key(number), cause)
        return record

    def _earlier_outputs(self) -> dict[str, Output]:
        """Return the last output at each key, as far as the records that have been read tell."""
        return {output.file.key: output for _, record in sorted(self.records.items()) for output in record.outputs}

    def _find_files(self) -> dict[str, Output]:
        while True:
            earlier = {key: each for key, each in self._earlier_outputs().items() if not layout.is_delta_log(key)}
            # A later record has published over these deliveries' files, or another delivery has taken their keys.
            self.touched.update(earlier[key].delivery for key in earlier.keys() & self._outputs.keys())
            own = {key: output for key, output in earlier.items() if output.delivery in self.touched}
            holders = filter(None, map(self._holder, own.keys() - self._outputs.keys()))
            if not (unread := (self.touched | {*holders}) - self.recalled):
                break
            self._recall(unread)
        files = own | self._outputs
        for key in sorted(self._tabled - files.keys()):
            if self._holder(key):
                raise _misleading(self._ledger.source(layout.source_of(key)))
        events = (event for record in self.records.values() for event in record.events if isinstance(event, Removal))
        deleted = self._deleted.union(*(event.deleted for event in events))
        return {key: output for key, output in files.items() if key not in deleted}


def _is_its_own(key: str, output: Output) -> bool:
    """Return whether a key is named after its delivery. Only a later version of that can have had it before."""
    own = layout.rows_key(layout.folder_of(key), output.delivery.file, output.delivery.version)
    return key.startswith(own.removesuffix(".parquet")) or layout.is_delta_log(key)


def _misleading(index: SourceIndex) -> Damaged:
    return Damaged(layout.index_folder(index.source), "is not what the records add up to. Delete it")
