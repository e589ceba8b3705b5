"""Which rows must be in the lake, worked out from the events and the manifests alone.

It never looks at a record's outputs, and shares no code with the index that loading relies on. On the way it notes
each event that no run and no decision could have written.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from landing import layout
from landing.audit.chain import Problem
from landing.ledger import Decided, DeliveryId, Judged, Landed, Ledger, Record, Replaced, Rows, TableCommitted
from landing.ledger.records import Erased, Held, Purged, RawCopy, Recounted, Removal
from landing.ledger.state import Hold
from landing.manifest import Manifest
from landing.storage import Content


@dataclass
class ExpectedDelivery:
    landed: Landed
    raw: RawCopy
    """The copy that landed, or the one that an erasure has put in its place."""
    erased_lines: tuple[int, ...] = ()
    records_erased: int = 0
    counted_from: int = 0
    """An erasure gives new counts only for the last judgement, so those before this record no longer hold."""
    status: str = "waiting"
    judged_in: int = 0
    major: int = 0
    business_date: date | None = None
    was_overruled: bool = False
    rows_accepted: int = 0
    """By the last judgement that accepted it."""
    opening: str = ""
    bronze: dict[int, int] = field(default_factory=dict)
    """For each major version whose folder must hold its rows, the record that accepted them."""
    has_quarantine: bool = False
    """Its last judgement set rows aside."""

    @property
    def file(self) -> str:
        return self.landed.delivery.file

    @property
    def has_rows(self) -> bool:
        return bool(self.bronze and self.rows_accepted)

    @property
    def is_as_it_landed(self) -> bool:
        return self.status != "purged" and not self.erased_lines


class Repetition(NamedTuple):
    """A record is right only if one of the `longer` deliveries starts with all of `shorter`, which raw has to show."""

    shorter: Landed
    longer: list[Landed]
    manifest: Manifest
    otherwise: Problem


class Expected:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._records_read = ledger, 0
        self.deliveries: dict[DeliveryId, ExpectedDelivery] = {}
        self.delta_tables: dict[str, Manifest] = {}
        """The bronze folders that a manifest made Delta tables, each with the last manifest that added rows."""
        self.commits: dict[str, list[TableCommitted]] = defaultdict(list)
        self.recounts: dict[tuple[DeliveryId, int], Rows] = {}
        """By delivery and judgement, the counts that a rebuild or an erasure has recorded since."""
        self.problems: list[Problem] = []
        self._repetitions: list[Repetition] = []
        self._holds: set[tuple[str, Hold]] = set()
        self._by_source: dict[str, list[ExpectedDelivery]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], list[ExpectedDelivery]] = defaultdict(list)
        self._by_day: dict[tuple[str, date | None], list[ExpectedDelivery]] = defaultdict(list)
        self._by_identity: dict[str, tuple[int, dict[str, list[ExpectedDelivery]]]] = {}
        """For each manifest, how many of its source's deliveries have been grouped, and the groups."""
        self._by_content: dict[tuple[str, Content], list[ExpectedDelivery]] = defaultdict(list)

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
        while self._records_read < self._ledger.number:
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
                    delivery = self.deliveries[event.delivery] = ExpectedDelivery(event, event.raw)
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
                    self._judge(event, manifest, record.number)
                    (accepted if event.status == "accepted" else judged)[event.delivery] = manifest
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
        if any(source == event.source and hold.covers(delivery.file) for source, hold in self._holds):
            yield f"removes data of {event.delivery}, which a legal hold covers"
        if isinstance(event, Purged):
            delivery.status, delivery.bronze, delivery.has_quarantine = "purged", {}, False
            return
        [copy] = event.copies
        is_counted = event.rows.erased - delivery.records_erased == event.records <= len(copy.lines)
        if copy.old != delivery.raw or delivery.status == "purged" or not is_counted:
            yield f"erases from {event.delivery} other records than it lists, or from a copy that was not its own"
        if delivery.judged_in:
            before = self.recounts.get((event.delivery, delivery.judged_in))
            if (before or self._ledger.judgement(event.delivery, delivery.judged_in).rows).read != event.rows.read:
                yield f"changes how many records were read of {event.delivery}"
            self.recounts[event.delivery, delivery.judged_in] = event.rows
        delivery.raw, delivery.records_erased, delivery.counted_from = copy.new, event.rows.erased, delivery.judged_in
        delivery.erased_lines = tuple(sorted({*delivery.erased_lines, *copy.lines}))
        delivery.has_quarantine &= event.rows.quarantined > 0

    def _judge(self, event: Judged, manifest: Manifest, record: int) -> None:
        delivery = self.deliveries[event.delivery]
        delivery.status, delivery.judged_in, delivery.major = event.status, record, manifest.major
        delivery.business_date, delivery.opening = event.business_date, event.opening
        delivery.was_overruled |= bool(event.overruled_by)
        delivery.has_quarantine = event.rows.quarantined > 0 and event.status != "skipped"
        if event.status == "accepted":
            delivery.bronze[manifest.major], delivery.rows_accepted = record, event.rows.read
            self._by_day[event.source, event.business_date].append(delivery)
            if manifest.bronze == "delta":
                self.delta_tables[layout.bronze_folder(event.source, manifest.major)] = manifest

    def _skip(self, event: Judged, manifest: Manifest) -> Iterator[str]:
        if manifest.duplicates != "skip":
            yield f"skips {event.delivery}, though its manifest does not skip duplicates"
            return
        landed, were_accepted = self.deliveries[event.delivery].landed, attrgetter("rows_accepted")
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
        delivery = self.deliveries[event.delivery]
        if self._ledger.format_of(event.judged_in) != 1:
            yield f"recounts {event.delivery}, which was not judged in format 1"
        self.recounts[event.delivery, event.judged_in] = event.rows
        if delivery.judged_in == event.judged_in:
            delivery.has_quarantine &= event.rows.quarantined > 0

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
        if manifest.duplicates != "load" and event.rows.read and not event.overruled_by:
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
