"""Which rows must be in the lake, worked out from the events and the manifests alone.

It never looks at a record's outputs, and shares no code with the index that loading relies on. On the way it notes
each event that no run and no decision could have written.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from landing import layout
from landing.audit.chain import Problem
from landing.audit.past import Past
from landing.ledger import Decided, DeliveryId, Judged, Landed, Ledger, Record, Replaced, Rows, TableCommitted
from landing.ledger.records import NO_ROWS, Erased, Held, Part, Purged, Recounted, Removal
from landing.ledger.state import Hold
from landing.manifest import Manifest
from landing.storage import Content


@dataclass
class ExpectedDelivery:
    landed: Landed
    parts: tuple[Part, ...]
    """The copies that landed, or the ones that an erasure has put in their place."""
    plaintext: Content | None = None
    records_erased: int = 0
    counted_from: int = 0
    """An erasure gives new counts only for the last judgement, so those before this record no longer hold."""
    status: str = "waiting"
    judged_in: int = 0
    major: int = 0
    business_date: date | None = None
    was_overruled: bool = False
    was_skipped: bool = False
    """By its last judgement, which then kept no rows in quarantine."""
    rows_accepted: int = 0
    """By the last judgement that accepted it."""
    opening: str = ""
    bronze: dict[int, int] = field(default_factory=dict)
    """For each major version whose folder must hold its rows, the record that accepted them."""

    @property
    def file(self) -> str:
        return self.landed.delivery.file

    @property
    def has_rows(self) -> bool:
        return bool(self.bronze and self.rows_accepted)

    @property
    def is_as_it_landed(self) -> bool:
        return self.status != "purged" and not any(part.erased_lines for part in self.parts)


class Repetition(NamedTuple):
    """A record is right only if one of the `longer` deliveries starts with all of `shorter`, which raw has to show."""

    shorter: Landed
    longer: list[Landed]
    manifest: Manifest
    otherwise: Problem


class Expected:
    def __init__(self, ledger: Ledger, past: Past | None = None) -> None:
        """With a `past`, it knows only the deliveries which that recalls, and judges only the later records."""
        self._ledger, self._records_read, self._past = ledger, 0, past
        self.deliveries: dict[DeliveryId, ExpectedDelivery] = {}
        self.tables: dict[str, Manifest] = {}
        """The bronze folders that a manifest made Delta tables, each with its table's last manifest that added rows."""
        self.commits: dict[str, list[TableCommitted]] = defaultdict(list)
        self.counts: dict[tuple[DeliveryId, int], dict[str, Rows]] = {}
        """By delivery and judgement, each table's counts, or those that a rebuild or an erasure has recorded since."""
        self.problems: list[Problem] = []
        self._repetitions: list[Repetition] = []
        self._holds: set[tuple[str, Hold]] = set()
        self._by_source: dict[str, list[ExpectedDelivery]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[ExpectedDelivery]] = defaultdict(list)
        self._by_day: dict[tuple[str, date | None], list[ExpectedDelivery]] = defaultdict(list)
        self._by_identity: dict[str, tuple[int, dict[str, list[ExpectedDelivery]]]] = {}
        """For each manifest, how many of its source's deliveries have been grouped, and the groups."""
        self._by_content: dict[tuple[str, Content], list[ExpectedDelivery]] = defaultdict(list)
        if past:
            for _, record in sorted(past.records.items()):
                self._recall(record, past)
            self._records_read, self._holds, self._repetitions = past.head, {*past.holds}, []

    def _recall(self, record: Record, past: Past) -> None:
        """Take in what an earlier record says of the recalled deliveries. Whether it was right is not asked again."""
        self._records_read = record.number - 1
        judgements = {event.delivery: event for event in record.events if isinstance(event, Judged)}
        for event in record.events:
            if isinstance(event, TableCommitted):
                added, removed = (
                    [n for n in names if event.folder + n in past.files] for names in (event.added, event.removed)
                )
                self.commits[event.folder].append(replace(event, added=tuple(added), removed=tuple(removed)))
            elif isinstance(event, Replaced) and event.delivery in past.recalled:
                delivery, successor = self.deliveries[event.delivery], judgements.get(event.by)
                delivery.status = "replaced"
                if (
                    judged := successor
                    if successor and successor.status == "accepted"
                    else judgements.get(event.delivery)
                ):
                    delivery.bronze.pop(self._ledger.manifests.get(event.source, judged.manifest).major, None)
            elif getattr(event, "delivery", None) in past.recalled:
                deque(self._apply(replace(record, events=(event,))), 0)

    @property
    def repetitions(self) -> list[Repetition]:
        """Those that raw can still show."""
        return [
            each
            for each in self._repetitions
            if all(self.deliveries[landed.delivery].is_as_it_landed for landed in (each.shorter, *each.longer))
        ]

    def catch_up(self) -> None:
        """Take in the records that the ledger has and this has not seen."""
        while self._records_read < (self._past.last if self._past else self._ledger.number):
            record = self._ledger.record(self._records_read + 1)
            self.problems += (Problem(layout.record_key(record.number), fault) for fault in self._apply(record))
            self._records_read = record.number

    def _apply(self, record: Record) -> Iterator[str]:
        decisions = {e.delivery: e.action for e in record.events if isinstance(e, Decided)}
        successors = {e.delivery: e.by for e in record.events if isinstance(e, Replaced)}
        accepted: dict[DeliveryId, Manifest] = {}
        judged: dict[DeliveryId, Manifest] = {}
        for event in record.events:
            match event:
                case Landed():
                    delivery = self.deliveries[event.delivery] = ExpectedDelivery(event, parts_of(event))
                    self._by_source[event.source].append(delivery)
                    self._by_name[event.source, event.delivery.file].append(delivery)
                    self._by_content[event.source, event.raw.content].append(delivery)
                case Judged():
                    manifest = self._ledger.manifests.get(event.source, event.manifest)
                    leaving = {other for other, by in successors.items() if by == event.delivery}
                    faults = self._judgement_faults(event, manifest, decisions.get(event.delivery), leaving)
                    yield from (f"judges {event.delivery} {fault}" for fault in faults)
                    if event.status == "skipped" and event.delivery not in successors:
                        yield from self._skip(event, manifest)
                    yield from self._judge(event, manifest, record.number)
                    (accepted if event.status == "accepted" else judged)[event.delivery] = manifest
                case Replaced() if self._is_incomplete_before(event):
                    self.deliveries[event.delivery].status = "replaced"
                case Replaced():
                    is_decided = decisions.get(event.by) == "accept"
                    yield from self._replace(event, accepted.get(event.by), judged.get(event.delivery), is_decided)
                case Recounted():
                    yield from self._recount(event)
                case Decided(action="withdraw") if event.delivery in self.deliveries:
                    self.deliveries[event.delivery].status, self.deliveries[event.delivery].bronze = "withdrawn", {}
                case TableCommitted():
                    self.commits[event.folder].append(event)
                case Held():
                    (self._holds.discard if event.released else self._holds.add)(
                        (event.source, Hold(event.case, event.files))
                    )
                case Purged() | Erased():
                    yield from self._remove(event)

    def _remove(self, event: Removal) -> Iterator[str]:
        delivery = self.deliveries[event.delivery]
        names = {delivery.file, *(part.file for part in delivery.parts)}
        if any(source == event.source and any(map(hold.covers, names)) for source, hold in self._holds):
            yield f"removes data of {event.delivery}, which a legal hold covers"
        if isinstance(event, Purged):
            delivery.status, delivery.bronze = "purged", {}
            return
        lines = sum(len(copy.lines) for copy in event.copies for part in delivery.parts if part.raw == copy.old)
        is_counted = event.rows.erased - delivery.records_erased == event.records <= lines
        are_its_own = {copy.old for copy in event.copies} <= {part.raw for part in delivery.parts}
        if not (are_its_own and is_counted) or delivery.status == "purged":
            yield f"erases from {event.delivery} other records than it lists, or from a copy that was not its own"
        if delivery.judged_in:
            before, after = self.counts[event.delivery, delivery.judged_in], _by_table(event)
            if {t: rows.read for t, rows in before.items()} != {t: rows.read for t, rows in after.items()}:
                yield f"changes how many records were read of {event.delivery}"
            if not _adds_up(event):
                yield f"gives counts for the tables of {event.delivery} that do not add up to its own"
            self.counts[event.delivery, delivery.judged_in] = before | after
        delivery.parts, delivery.records_erased = event.applied_to(delivery.parts), event.rows.erased
        delivery.counted_from = delivery.judged_in

    def _is_incomplete_before(self, event: Replaced) -> bool:
        """A set that was waiting for more gives way to its next version as soon as that lands."""
        old, is_next = self.deliveries[event.delivery], replace(event.delivery, version=event.delivery.version + 1)
        return bool(old.landed.parts) and old.status == "waiting" and event.by == is_next and is_next in self.deliveries

    def _judge(self, event: Judged, manifest: Manifest, record: int) -> Iterator[str]:
        delivery, counts = self.deliveries[event.delivery], _by_table(event)
        if counts.keys() != manifest.tables.keys() or not _adds_up(event):
            yield f"judges {event.delivery} with counts that are not those of its manifest's tables added up"
        self.counts[event.delivery, record] = {table: counts.get(table, NO_ROWS) for table in manifest.tables}
        delivery.plaintext, delivery.was_skipped = event.plaintext or delivery.plaintext, event.status == "skipped"
        delivery.status, delivery.judged_in, delivery.major = event.status, record, manifest.major
        delivery.business_date, delivery.opening = event.business_date, event.opening
        delivery.was_overruled |= bool(event.overruled_by)
        if event.status == "accepted":
            delivery.bronze[manifest.major], delivery.rows_accepted = record, event.rows.read
            self._by_day[event.source, event.business_date].append(delivery)
            for name, table in manifest.tables.items() if manifest.bronze != "parquet" else ():
                self.tables[layout.bronze_folder(event.source, manifest.major, name)] = table

    def _skip(self, event: Judged, manifest: Manifest) -> Iterator[str]:
        landed = self.deliveries[event.delivery].landed
        own = [d for d in self._by_name[event.source, event.delivery.file] if d.status == "accepted"]
        # Under other names or another encryption, a version may have the very content of the one in bronze.
        if own and manifest.duplicates != "skip" and (landed.parts or event.plaintext or own[-1].plaintext):
            problem = self._problem(f"skips {event.delivery}, whose rows the version in bronze does not have")
            self._repetitions.append(Repetition(landed, [each.landed for each in own], manifest, problem))
            return
        if manifest.duplicates != "skip":
            yield f"skips {event.delivery}, though its manifest does not skip duplicates"
            return
        were_accepted = attrgetter("rows_accepted")
        twins = self._by_content[event.source, landed.raw.content]
        if not any(were_accepted(twin) or not twin.is_as_it_landed for twin in twins):
            others = [*filter(were_accepted, reversed(self._by_source[event.source]))]
            others.sort(key=lambda other: other.opening != event.opening)  # The likely ones first.
            problem = self._problem(f"skips {event.delivery}, whose rows no accepted delivery has")
            self._repetitions.append(Repetition(landed, [other.landed for other in others], manifest, problem))

    def _replace(
        self, event: Replaced, of_successor: Manifest | None, own: Manifest | None, is_decided: bool
    ) -> Iterator[str]:
        """The manifests are those under which this record has accepted the successor, or judged the delivery itself."""
        delivery, successor = self.deliveries[event.delivery], self.deliveries.get(event.by)
        is_outranked = own and successor and successor.bronze and _is_outranked(event, own)
        manifest = of_successor or (own if is_outranked else None)
        if not (manifest and successor and _is_version(delivery, successor, manifest, is_decided)):
            yield f"replaces {event.delivery} by {event.by}, which is not accepted as a version of it"
            return
        if delivery.has_rows and not is_decided and manifest.redelivery != "replace":
            problem = self._problem(f"replaces {event.delivery}, though no key and no decision allows that")
            self._repetitions.append(Repetition(delivery.landed, [successor.landed], manifest, problem))
        delivery.status = "replaced"
        delivery.bronze.pop(manifest.major, None)

    def _problem(self, message: str) -> Problem:
        return Problem(layout.record_key(self._records_read + 1), message)

    def _recount(self, event: Recounted) -> Iterator[str]:
        """The new counts are then held against raw like any others."""
        if self._ledger.format_of(event.judged_in) != 1:
            yield f"recounts {event.delivery}, which was not judged in format 1"
        self.counts[event.delivery, event.judged_in] = {"": event.rows}

    def _judgement_faults(
        self, event: Judged, manifest: Manifest, decision: str | None, leaving: set[DeliveryId]
    ) -> Iterator[str]:
        delivery, is_accepted = self.deliveries[event.delivery], event.status == "accepted"
        has_a_reason = {
            "accepted": (decision == "reload" and is_accepted) or manifest.major != delivery.major,
            **dict.fromkeys(("replaced", "purged"), False),
            **dict.fromkeys(("withdrawn", "skipped"), decision == "accept" and is_accepted),
        }
        if not has_a_reason.get(delivery.status, True):
            yield f"again, though it was {delivery.status} and no decision or new major version asks for that"
        if event.rows.erased != delivery.records_erased:
            yield "with another count of erased records than the erasures give"
        if event.schema_version != manifest.version or manifest.source != event.source:
            yield "under another version than its manifest has"
        if any(fact.status == "fail" for fact in event.facts) != (event.status == "rejected"):
            yield f"{event.status}, which is not what its facts say"
        if event.overruled_by and decision != "accept" and not delivery.was_overruled:
            yield "as overruled, with no decision to accept it"
        if (
            is_accepted
            and not event.overruled_by
            and event.rows.quarantined > manifest.bad_rows_allowed(event.rows.read)
        ):
            yield "accepted, with more bad rows than its manifest allows"
        if is_accepted and not (delivery.bronze and delivery.status in ("accepted", "rejected")):
            yield from self._doubles(event, manifest, leaving)

    def _doubles(self, event: Judged, manifest: Manifest, leaving: set[DeliveryId]) -> Iterator[str]:
        """Yield how a delivery that enters bronze would be there twice."""

        def staying(deliveries: list[ExpectedDelivery]) -> Iterator[ExpectedDelivery]:
            return (d for d in deliveries if d.status == "accepted" and d.landed.delivery not in leaving)

        if manifest.redelivery != "append" and any(staying(self._versions(event, manifest))):
            yield "accepted, beside another version of it"
        if manifest.duplicates != "load" and event.rows.read and not (event.overruled_by or manifest.may_repeat):
            twins = staying(self._by_content[event.source, self.deliveries[event.delivery].landed.raw.content])
            day = event.business_date
            if any(manifest.kind != "snapshot" or (day and twin.business_date == day) for twin in twins):
                yield "accepted, beside another delivery of the same bytes"

    def _versions(self, event: Judged, manifest: Manifest) -> list[ExpectedDelivery]:
        """Return the deliveries that have this one's identity, or else its name."""
        file, day = event.delivery.file, event.business_date
        if manifest.is_identified_by_content:
            dated = (d for d in self._by_day[event.source, day] if day and d.business_date == day)
            return [d for d in dated if manifest.captured_identity(d.file) == manifest.captured_identity(file)]
        if not manifest.identity or self._ledger.format_of(self._records_read + 1) == 1:
            return self._by_name[event.source, file]
        deliveries = self._by_source[event.source]
        grouped, groups = self._by_identity.get(manifest.digest, (0, defaultdict(list)))
        for delivery in deliveries[grouped:]:
            groups[manifest.identity_of(delivery.file)].append(delivery)
        self._by_identity[manifest.digest] = len(deliveries), groups
        return groups[manifest.identity_of(file)]


def parts_of(landed: Landed) -> tuple[Part, ...]:
    return landed.parts or (Part(landed.delivery.file, landed.raw),)


def _by_table(event: Judged | Erased) -> dict[str, Rows]:
    return {each.table: each.rows for each in event.tables} or {"": event.rows}


def _adds_up(event: Judged | Erased) -> bool:
    counts = attrgetter("read", "bronze", "quarantined", "erased")
    return tuple(map(sum, zip(*map(counts, _by_table(event).values()), strict=True))) == counts(event.rows)


def _is_outranked(event: Replaced, manifest: Manifest) -> bool:
    own, other = manifest.rank_of(event.delivery.file), manifest.rank_of(event.by.file)
    return own is not None and other is not None and own < other


def _is_version(old: ExpectedDelivery, new: ExpectedDelivery, manifest: Manifest, is_decided: bool) -> bool:
    if old is new or old.landed.source != new.landed.source:
        return False
    is_same_day = bool(old.business_date and old.business_date == new.business_date)
    if manifest.is_identified_by_content:  # One that was never read has no date on record.
        is_alike = manifest.captured_identity(old.file) == manifest.captured_identity(new.file)
        return is_alike and (is_same_day or not old.has_rows)
    is_correction = manifest.kind == "snapshot" and is_same_day and is_decided
    return is_correction or manifest.identity_of(old.file) == manifest.identity_of(new.file)
