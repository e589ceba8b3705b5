"""One source's state behind queries, each of which reads only the few pages that hold its answer.

The index is a function of the records, and only `apply` changes it. Its keys are:

    delivery/<number>                    the delivery
    name/<file in any spelling> <file>   the numbers of that name's versions
    content/<sha256>/<number>            deliveries by their bytes, and by their `substance`
    part/<file in any spelling> <number> the sets that have a part of this name
    opening/<digest>/<number>            the deliveries that were accepted, by their first two records
    dated/<day>/<number>                 deliveries by their business date
    open/<number>                        the rejected and the waiting deliveries
    day/<day>/<number>                   the accepted deliveries by their day
    purged/<day>/<number>                the deliveries that were accepted until they were purged, by their day
    judged/<record>/<number>             the accepted deliveries by the record that last judged them
    control/<file in lower case>         that control file's versions
    file/<key>                           what a published file has to hold
    rows/<folder><record>/<number>       the deliveries with rows in a bronze folder, by the record that accepted those
    table/<key>                          the versions of a Delta or Iceberg table that have the file
    version/<folder><version>            the record that made this version of a table
    deleted/<key>                        the record of the purge or the erasure that has this key deleted
    removal/<record>                     the records with a purge or an erasure
    story/<number>/<record>              the records about a delivery, apart from its landing and its last judgement
"""

import uuid
from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache

from msgspec import msgpack
from msgspec.structs import replace

from landing import layout
from landing.ledger.log import Damaged
from landing.ledger.pages import END, PagedMap
from landing.ledger.records import (
    Advanced,
    AnyEvent,
    ControlLanded,
    Decided,
    Deferred,
    DeliveryId,
    Disputed,
    Erased,
    Formatted,
    Held,
    Judged,
    Landed,
    Lost,
    Output,
    Position,
    PositionsWaived,
    Purged,
    Record,
    Recounted,
    Removal,
    Replaced,
    TableCommitted,
    Waived,
)
from landing.ledger.state import (
    Control,
    Delivery,
    Erasures,
    Hold,
    Published,
    Summary,
    Table,
    TableFile,
    joint_content,
    listing_digest,
)
from landing.storage import Content

_FORMAT_1_FAULT = "Reading stopped on an unexpected "
"""Format 1 recorded a fault of the program as a failure of `readable`, and only its message tells."""

_APART = "\0\0"
"""Stands between the two spellings of a name in a key."""

_DELIVERY, _NUMBERS, _CONTROLS = msgpack.Decoder(Delivery), msgpack.Decoder(list[int]), msgpack.Decoder(list[Control])
_PUBLISHED, _TABLE_FILE = msgpack.Decoder(Published), msgpack.Decoder(TableFile)


@lru_cache(maxsize=512)
def _decoded(delivery: bytes) -> Delivery:
    """Each delivery of a batch is compared with nearly the same ones as the delivery before it."""
    return _DELIVERY.decode(delivery)


class SourceIndex:
    def __init__(self, source: str, summary: Summary | None = None, entries: PagedMap | None = None) -> None:
        self.source, self.summary, self.entries = source, summary or Summary(), entries or PagedMap()
        self.changed_deliveries: set[int] = set()
        """The numbers of those that have changed since the index was last saved."""

    def fork(self) -> "SourceIndex":
        """Return a copy that can be changed without changing this one."""
        summary = msgpack.decode(msgpack.encode(self.summary), type=Summary)
        return SourceIndex(self.source, summary, self.entries.fork())

    # Deliveries. An iterator must be used up before the index changes.

    def delivery(self, id: DeliveryId) -> Delivery:
        numbers = self._numbers(id.file)
        if not 0 < id.version <= len(numbers):
            raise LookupError(id)
        return self.numbered(numbers[id.version - 1])

    @property
    def last(self) -> Delivery | None:
        return self.numbered(self.summary.deliveries - 1) if self.summary.deliveries else None

    def numbered(self, number: int) -> Delivery:
        return _decoded(self.entries.get(f"delivery/{number:012}") or b"")

    def deliveries(self, start: int = 0, end: int | None = None, *, newest_first: bool = False) -> Iterator[Delivery]:
        """Yield all deliveries, or those in a range of numbers, in the order of their landing."""
        keys = (f"delivery/{number:012}" for number in (start, self.summary.deliveries if end is None else end))
        return (_DELIVERY.decode(value) for _, value in self.entries.scan(*keys, reverse=newest_first))

    def names(self, start: str = "") -> Iterator[str]:
        """Yield the file names that have been delivered, or those that start like this in any spelling."""
        return (key.partition(_APART)[2] for key, _ in self._under(f"name/{layout.folded_name(start)}"))

    def spellings(self, file: str) -> list[str]:
        """Return the delivered names that differ from this one at most in letter case or Unicode form."""
        return [*self.names(file + _APART)]

    def versions(self, file: str) -> list[Delivery]:
        """Return the deliveries of one file name, oldest first."""
        return [*map(self.numbered, self._numbers(file))]

    def with_content(self, content: Content) -> Iterator[Delivery]:
        return (
            d for d in self._listed(self._under(f"content/{content.sha256[:32]}/")) if content in (d.received, d.inner)
        )

    def with_part(self, file: str) -> Iterator[Delivery]:
        """Yield the sets that have a part of this name, in any spelling."""
        return self._listed(self._under(f"part/{layout.folded_name(file)}{_APART}") if self.summary.sets else ())

    def with_opening(self, opening: str) -> Iterator[Delivery]:
        """Yield the accepted, withdrawn and purged deliveries that open with the same two records, latest first."""
        return self._listed(self.entries.scan(f"opening/{opening}/", f"opening/{opening}/:", reverse=True))

    def dated(self, day: date) -> list[Delivery]:
        return [*self._listed(self._under(f"dated/{day}/"))]

    def open_deliveries(self) -> list[Delivery]:
        return [*self._listed(self._under("open/"))]

    def accepted_on(self, day: date) -> list[Delivery]:
        return [*self._listed(self._under(f"day/{day}/"))]

    def purged_on(self, day: date) -> list[Delivery]:
        return [*self._listed(self._under(f"purged/{day}/"))]

    def deferred_until(self, delivery: Delivery, today: date) -> date | None:
        """Return the last day of a rejection's deferral, if that is in force today."""
        until = self.summary.deferrals.get(delivery.number) if delivery.status == "rejected" else None
        return until if until and today <= until else None

    def deferred(self, today: date) -> list[Delivery]:
        """Return the rejected deliveries whose deferral is in force today."""
        return [d for d in map(self.numbered, self.summary.deferrals) if self.deferred_until(d, today)]

    def accepted_before(self, day: date, number: int) -> Iterator[Delivery]:
        """Yield the accepted deliveries of earlier days, and those of this day that landed earlier, latest first."""
        return self._listed(self.entries.scan("day/", f"day/{day}/{number:012}", reverse=True))

    def accepted_after(self, record: int = 0, *, newest_first: bool = False) -> Iterator[Delivery]:
        """Yield the accepted deliveries that a later record than this one last judged, in the order of judging."""
        return self._listed(self.entries.scan(f"judged/{record + 1:012}", f"judged/{END}", reverse=newest_first))

    def rows_after(self, folder: str, record: int) -> Iterator[tuple[Delivery, int]]:
        """Yield each delivery whose rows in a bronze folder a later record put there, with that record, in order."""
        for key, _ in self.entries.scan(f"rows/{folder}{record + 1:012}", f"rows/{folder}:"):
            yield self.numbered(int(key[-12:])), int(key[-25:-13])

    def has_rows(self, folder: str, number: int, judged_in: int) -> bool:
        """Return whether a bronze folder still has the rows that this record accepted of a delivery."""
        return self.entries.get(_rows_key(folder, judged_in, number)) is not None

    def controls(self, name: str) -> list[Control]:
        """Return the versions of the control files that have this name in any letter case, oldest first."""
        found = self.entries.get(f"control/{name.lower()}")
        return _CONTROLS.decode(found) if found else []

    def records_about(self, delivery: Delivery) -> set[int]:
        """Return the numbers of the records that have an event or an output of this delivery."""
        others = (int(key[-12:]) for key, _ in self._under(f"story/{delivery.number:012}/"))
        return {delivery.landed_in, delivery.judged_in, *others} - {0}

    def raw_paths(self) -> set[str]:
        """Return the key of every raw copy that the source has."""
        controls = (control for _, value in self._under("control/") for control in _CONTROLS.decode(value))
        kept = (delivery for delivery in self.deliveries() if delivery.status != "purged")
        copies = (raw for delivery in kept for raw in (delivery.raw, *(part.raw for part in delivery.several_parts)))
        return {control.raw.path for control in controls} | {raw.path for raw in copies}

    def _numbers(self, file: str) -> list[int]:
        found = self.entries.get(_name_key(file))
        return _NUMBERS.decode(found) if found else []

    def _under(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        return self.entries.scan(prefix, prefix + END * 2)

    def _listed(self, entries: Iterable[tuple[str, bytes]]) -> Iterator[Delivery]:
        return (self.numbered(int(key[-12:])) for key, _ in entries)

    # Published files

    def published(self, key: str) -> Published:
        if (found := self.entries.get(f"file/{key}")) is None:
            raise LookupError(key)
        return _PUBLISHED.decode(found)

    def is_published(self, key: str) -> bool:
        return self.entries.get(f"file/{key}") is not None

    def files(self, folder: str = "") -> Iterator[tuple[str, Published]]:
        """Yield each key under a folder that a record has published, with what it has to hold."""
        entries = ((key.removeprefix("file/"), value) for key, value in self._under(f"file/{folder}"))
        return ((key, _PUBLISHED.decode(value)) for key, value in entries if not self.is_deleted(key))

    def table_files(self, folder: str) -> Iterator[tuple[str, TableFile]]:
        """Yield the key of each file that a table under this folder has ever had."""
        entries = self._under(f"table/{folder}")
        return ((key.removeprefix("table/"), _TABLE_FILE.decode(value)) for key, value in entries)

    def record_of_version(self, folder: str, version: int) -> int:
        return int(self.entries.get(f"version/{folder}{version:012}") or 0)

    # What is purged or erased

    def is_deleted(self, key: str) -> bool:
        """Return whether a record has this key deleted. Nothing is ever written to such a key again."""
        return bool(self.summary.last_removal) and self.entries.get(f"deleted/{key}") is not None

    def deleted(self, folder: str = "", *, after: int = 0) -> Iterator[str]:
        """Yield the keys under a folder that the records after this one have deleted."""
        entries = self._under(f"deleted/{folder}") if self.summary.last_removal > after else ()
        return (key.removeprefix("deleted/") for key, record in entries if int(record) > after)

    def removals(self) -> list[int]:
        """Return the numbers of the records with a purge or an erasure."""
        return [int(key[-12:]) for key, _ in self._under("removal/")]

    # Changes

    def apply_record(self, record: Record) -> None:
        """Apply what a record says about this source."""
        try:
            for item in (*record.events, *record.outputs):
                if not isinstance(item, Formatted) and item.source == self.source:
                    self.apply(item, record)
        except (LookupError, ValueError):
            raise Damaged(layout.record_key(record.number), "does not fit the records before it") from None

    def apply(self, item: AnyEvent | Output, record: Record) -> None:
        """Apply one event or output of a record. Of the record, only its number, format and batch id are used."""
        if isinstance(item, Replaced | Decided | Disputed | Recounted | Deferred | Purged | Erased) or (
            isinstance(item, Output) and (item.vacant or item.judged_in != record.number)
        ):
            self._add_to_story(self.delivery(item.delivery), record.number)
        match item:
            case Landed():
                self._land(item, record)
            case ControlLanded():
                control = Control(item.file, item.raw, item.modified_at, record.number, item.not_for)
                self.entries.put(f"control/{item.file.lower()}", msgpack.encode([*self.controls(item.file), control]))
                self.summary.count_landing(item.file, item.raw)
                self.summary.controls += 1
            case Judged():
                self._judge(item, record.number, record.format)
            case Replaced():
                self._change_status(old := self.delivery(item.delivery), replace(old, status="replaced"))
            case Decided(action="withdraw"):
                self._change_status(old := self.delivery(item.delivery), replace(old, status="withdrawn"))
            case Disputed() if item.cause:
                self.summary.disputes[self.delivery(item.delivery).number] = item.cause
            case Disputed() | Decided(action="accept"):
                self.summary.disputes.pop(self.delivery(item.delivery).number, None)
            case Recounted() if (old := self.delivery(item.delivery)).judged_in == item.judged_in:
                self._change_status(old, replace(old, rows=item.rows))
            case Deferred():
                self.summary.deferrals[self.delivery(item.delivery).number] = item.until
            case Waived() if item.only:
                self.summary.waived_in_part.setdefault(item.day, []).append(dict(item.only))
            case Waived():
                self.summary.waived.append(item.day)
            case TableCommitted():
                self._commit_to_table(item, record.number)
            case Held() if item.released:
                self.summary.holds.remove(Hold(item.case, item.files))
            case Held():
                self.summary.holds.append(Hold(item.case, item.files))
            case Purged() | Erased():
                self._remove(item, record.number)
            case Advanced():
                self.summary.advances += 1
                self.summary.advanced_at = item.at
                self._move_on(item.positions)
            case Lost():
                self.summary.losses += item.losses
                self._move_on(Position(x.stream, x.reached, x.first) for x in item.losses if not x.is_rewritten)
            case PositionsWaived():
                self._waive_positions(item.positions)
            case Output():
                self._publish(item)

    def _add_to_story(self, delivery: Delivery, record: int) -> None:
        self.entries.put(f"story/{delivery.number:012}/{record:012}", b"")

    def _move_on(self, positions: Iterable[Position]) -> None:
        """Raise unless each stretch starts where the last one of its stream ended, with no gap and no overlap."""
        for position in positions:
            if (last := self.summary.positions.get(position.stream)) and last.end != position.start:
                raise LookupError(position)
            self.summary.positions[position.stream] = position

    def _waive_positions(self, positions: Iterable[Position]) -> None:
        for position in positions:
            [loss] = (x for x in self.summary.losses if (x.stream, x.reached) == (position.stream, position.start))
            self.summary.losses.remove(loss)
            self._move_on([position] * loss.is_rewritten)

    def _land(self, event: Landed, record: Record) -> None:
        self._move_on(event.positions)
        number, numbers = self.summary.deliveries, self._numbers(event.delivery.file)
        if event.delivery.version != len(numbers) + 1:
            raise LookupError(event.delivery)
        times = event.modified_at, event.landed_at
        delivery = Delivery(event.delivery, number, event.raw, *times, record.number, event.parts, record.batch_id)
        if event.parts:
            delivery = replace(delivery, inner=joint_content(part.raw.content for part in event.parts))
        for part in event.parts:
            self.entries.put(f"part/{layout.folded_name(part.file)}{_APART}{number:012}", b"")
        if numbers:  # A control file now speaks of the new version.
            self.summary.disputes.pop(numbers[-1], None)
        self.entries.put(_name_key(event.delivery.file), msgpack.encode([*numbers, number]))
        self._list_content(number, event.raw.content, delivery.inner)
        self.summary.count_delivery(delivery)
        self._change_status(None, delivery)

    def _list_content(self, number: int, *contents: Content | None) -> None:
        for content in filter(None, contents):
            self.entries.put(f"content/{content.sha256[:32]}/{number:012}", b"")

    def _judge(self, event: Judged, record: int, format: int) -> None:
        old = self.delivery(event.delivery)
        if old.judged_in:
            self._add_to_story(old, old.judged_in)
        new = replace(
            old,
            status=event.status,
            judged_in=record,
            accepted_in=old.accepted_in if old.status == "accepted" else record,
            batch_id=event.batch_id,
            loaded_at=event.loaded_at,
            manifest=event.manifest,
            schema_version=event.schema_version,
            business_date=event.business_date,
            controls_seen=event.controls_seen,
            opening=event.opening,
            raw_damaged=event.raw_damaged,
            needs_retry=format == 1 and event.fact("readable").message.startswith(_FORMAT_1_FAULT),
            rows=event.rows,
            tables=event.tables,
            inner=event.plaintext or old.inner,
            failed=tuple(fact.name for fact in event.facts if fact.status == "fail"),
            warned=tuple(fact.name for fact in event.facts if fact.status == "warn"),
        )
        self._change_status(old, new)
        self._list_content(old.number, event.plaintext)
        self.summary.manifest = event.manifest
        if event.status == "accepted" and event.manifest != self.summary.accepted_under:
            self.summary.accepted_manifests.append((record, event.manifest))

    def _remove(self, event: Removal, record: int) -> None:
        old = self.delivery(event.delivery)
        if isinstance(event, Erased):
            self._change_status(old, _erased(old, event, record))
        else:
            if old.status == "accepted":
                self.summary.purged_days.count(old, 1)
                self.entries.put(f"purged/{old.day}/{old.number:012}", b"")
            self._change_status(old, replace(old, status="purged", opening="" if event.expired else old.opening))
        self.summary.count_removal(old, self.delivery(event.delivery), record)
        self.entries.put(f"removal/{record:012}", b"")
        for key in event.deleted:
            if not key.startswith(layout.raw_folder(self.source)):  # Then it is of a table's earlier versions.
                if _TABLE_FILE.decode(self.entries.get(f"table/{key}") or b"").removed_in is None:
                    raise LookupError(key)
                self.summary.bronze_digest ^= listing_digest([(key, self.published(key).content.size_bytes)])
            self.entries.put(f"deleted/{key}", b"%d" % record)

    def _change_status(self, old: Delivery | None, new: Delivery) -> None:
        if old:
            self.summary.count_status(old, -1)
            for key in _status_keys(old):
                self.entries.delete(key)
        self.summary.count_status(new, 1)
        if new.status in ("replaced", "withdrawn", "purged"):
            self.summary.disputes.pop(new.number, None)
        if not new.is_open:
            self.summary.deferrals.pop(new.number, None)
        for key in _status_keys(new):
            self.entries.put(key, b"")
        self._store(new)

    def _store(self, delivery: Delivery) -> None:
        self.entries.put(f"delivery/{delivery.number:012}", msgpack.encode(delivery))
        self.changed_deliveries.add(delivery.number)

    def _commit_to_table(self, event: TableCommitted, record: int) -> None:
        table = self.summary.tables.get(event.folder)
        id = table.id if table else str(uuid.uuid5(uuid.NAMESPACE_URL, f"{event.folder} {event.at.timestamp()}"))
        resized = table.resized if table else 0
        self.summary.tables[event.folder] = Table(id, event.version, event.manifest, event.is_iceberg, resized)
        if not self.record_of_version(event.folder, event.version):  # A second one is forged, and must not hide it.
            self.entries.put(f"version/{event.folder}{event.version:012}", b"%d" % record)
        for name in event.added:
            self.entries.put(f"table/{event.folder}{name}", msgpack.encode(TableFile(event.version)))
        for key in (event.folder + name for name in event.removed):
            added_in = _TABLE_FILE.decode(self.entries.get(f"table/{key}") or b"").added_in
            self.entries.put(f"table/{key}", msgpack.encode(TableFile(added_in, event.version, event.at)))
            self._release(key)

    def _publish(self, output: Output) -> None:
        key, content = output.file.key, output.file.content
        old = self.published(key) if self.is_published(key) else None
        is_rebuilt = old is not None and (old.delivery, old.judged_in) == (output.delivery, output.judged_in)
        table = self.summary.tables.get(folder := layout.folder_of(key))
        if table and old and old.content.size_bytes != content.size_bytes:
            self.summary.tables[folder] = replace(table, resized=table.resized + 1)
        if old and (output.vacant or not is_rebuilt):
            self._release(key)
        if not output.vacant and not is_rebuilt:
            delivery = self.delivery(output.delivery)
            self._store(replace(delivery, keys=(*delivery.keys, key)))
            if key.startswith(layout.BRONZE):
                self.entries.put(_rows_key(layout.folder_of(key), output.judged_in, delivery.number), b"")
        new = Published(content, output.file.rows, output.delivery, output.judged_in, output.vacant, output.table)
        self.entries.put(f"file/{key}", msgpack.encode(new))
        if key.startswith(layout.BRONZE):
            self.summary.bronze_digest ^= listing_digest((key, each.content.size_bytes) for each in (old, new) if each)

    def _release(self, key: str) -> None:
        """Note that a file no longer holds its delivery's rows."""
        held = self.published(key)
        holder = self.delivery(held.delivery)
        folder, others = layout.folder_of(key), tuple(other for other in holder.keys if other != key)
        # After an erasure, a Delta table has the rows of the same judgement in a new file.
        has_moved = any(k.startswith(folder) and self.published(k).judged_in == held.judged_in for k in others)
        if key in holder.keys and not has_moved and self.has_rows(folder, holder.number, held.judged_in):
            self.entries.delete(_rows_key(folder, held.judged_in, holder.number))
        self._store(replace(holder, keys=others))


def _erased(old: Delivery, event: Erased, record: int) -> Delivery:
    parts = event.applied_to(old.parts)
    new = replace(old, rows=event.rows, tables=event.tables, opening=old.opening or event.opening)
    if old.several_parts:
        return replace(new, several_parts=parts, erasures=Erasures(old.received, (), record, old.received_parts))
    return replace(new, raw=parts[0].raw, erasures=Erasures(old.received, parts[0].erased_lines, record))


def _rows_key(folder: str, judged_in: int, number: int) -> str:
    return f"rows/{folder}{judged_in:012}/{number:012}"


def _name_key(file: str) -> str:
    return f"name/{layout.folded_name(file)}{_APART}{file}"


def _status_keys(delivery: Delivery) -> list[str]:
    """Return the keys that list a delivery for as long as its status and its judgement stay as they are."""
    is_accepted = delivery.status == "accepted"
    had_rows = is_accepted or (delivery.status in ("withdrawn", "purged") and delivery.rows.bronze)
    prefixes = {
        "open": delivery.is_open,
        f"day/{delivery.day}": is_accepted,
        f"judged/{delivery.judged_in:012}": is_accepted,
        f"dated/{delivery.business_date}": delivery.business_date,
        f"opening/{delivery.opening}": delivery.opening and had_rows,
    }
    return [f"{prefix}/{delivery.number:012}" for prefix, applies in prefixes.items() if applies]
