"""What the records add up to. Small enough to read whole on every run: facts stay in their records."""

import uuid
from collections import defaultdict
from datetime import date, datetime
from functools import cached_property
from typing import Literal

from msgspec import Struct, field

from landing.ledger.records import (
    NO_ROWS,
    AnyEvent,
    ControlLanded,
    Decided,
    DeliveryId,
    Judged,
    Landed,
    Output,
    RawCopy,
    Record,
    Replaced,
    Rows,
    Tabled,
    Waived,
)
from landing.storage import Content

Status = Literal["accepted", "rejected", "waiting", "skipped", "replaced", "withdrawn"]


class Delivery(Struct, array_like=True, gc=False):
    """One version of one file name. It is `waiting` from its landing until it is first judged."""

    id: DeliveryId
    raw: RawCopy
    modified_at: datetime
    landed_at: datetime
    landed_in: int
    status: Status = "waiting"
    judged_in: int = 0
    loaded_at: datetime | None = None
    manifest: str = ""
    schema_version: str = ""
    business_date: date | None = None
    controls_seen: int = 0
    raw_damaged: bool = False
    rows: Rows = NO_ROWS
    failed: tuple[str, ...] = ()
    warned: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    """The published files that hold its rows."""

    @property
    def is_open(self) -> bool:
        return self.status in ("rejected", "waiting")

    @property
    def day(self) -> date:
        """The day that periods go by."""
        return self.business_date or self.landed_at.date()

    @property
    def bronze_key(self) -> str | None:
        """In the folder of the manifest version that it was last judged under."""
        major = int(self.schema_version.partition(".")[0] or 0)
        return self.key_in(f"bronze/{self.id.source}/v{major}/")

    def key_in(self, folder: str) -> str | None:
        return next((key for key in self.keys if key.startswith(folder)), None)


class Control(Struct, array_like=True, gc=False):
    """One version of a control file."""

    file: str
    raw: RawCopy
    modified_at: datetime
    landed_in: int


class Published(Struct, array_like=True, gc=False):
    """What a key under bronze, quarantine or exceptions has to hold."""

    content: Content
    rows: int
    delivery: DeliveryId
    judged_in: int
    vacant: bool


class Span(Struct, array_like=True, gc=False):
    """The versions of a Delta table that have a file."""

    added_in: int
    removed_in: int | None = None

    def includes(self, version: int) -> bool:
        return self.added_in <= version and (self.removed_in is None or version < self.removed_in)


class Table(Struct):
    id: str
    version: int = 0
    manifest: str = ""
    files: dict[str, Span] = field(default_factory=dict)


class SourceState(Struct, dict=True):
    deliveries: list[Delivery] = field(default_factory=list)
    """In the order in which they landed."""
    controls: dict[str, list[Control]] = field(default_factory=dict)
    """By file name in lower case, oldest first."""
    manifest: str = ""
    """The last one that a delivery was judged under."""
    accepted_under: str = ""
    """The last one that a delivery was accepted under."""
    waived: list[date] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    """The bronze folders that are Delta tables."""

    @cached_property
    def versions(self) -> dict[str, list[Delivery]]:
        """By file name, oldest first."""
        found = defaultdict(list)
        for delivery in self.deliveries:
            found[delivery.id.file].append(delivery)
        return dict(found)


class State(Struct):
    number: int = 0
    head: str = ""
    sources: dict[str, SourceState] = field(default_factory=dict)
    published: dict[str, Published] = field(default_factory=dict)
    owed: tuple[str, ...] = ()

    def of(self, source: str) -> SourceState:
        return self.sources.get(source) or SourceState()

    def delivery(self, id: DeliveryId) -> Delivery:
        return self.sources[id.source].versions[id.file][id.version - 1]

    def apply(self, record: Record, digest: str) -> None:
        for event in record.events:
            self.note(event)
        for output in record.outputs:
            self.place(output)
        self.number, self.head, self.owed = record.number, digest, record.owed

    def note(self, event: AnyEvent) -> None:
        """Apply one event of the next record."""
        number = self.number + 1
        match event:
            case Landed():
                source = self.sources.setdefault(event.delivery.source, SourceState())
                delivery = Delivery(event.delivery, event.raw, event.modified_at, event.landed_at, number)
                source.versions.setdefault(event.delivery.file, []).append(delivery)
                source.deliveries.append(delivery)
            case ControlLanded():
                controls = self.sources.setdefault(event.source, SourceState()).controls
                control = Control(event.file, event.raw, event.modified_at, number)
                controls.setdefault(event.file.lower(), []).append(control)
            case Judged():
                self._judge(event, number)
            case Waived():
                self.sources.setdefault(event.source, SourceState()).waived.append(event.day)
            case Tabled():
                self._commit_to_table(event)
            case Replaced():
                self.delivery(event.delivery).status = "replaced"
            case Decided(action="withdraw"):
                self.delivery(event.delivery).status = "withdrawn"

    def _judge(self, event: Judged, number: int) -> None:
        delivery = self.delivery(event.delivery)
        delivery.status, delivery.judged_in, delivery.loaded_at = event.status, number, event.loaded_at
        delivery.manifest, delivery.schema_version = event.manifest, event.schema_version
        delivery.controls_seen, delivery.raw_damaged, delivery.rows = event.controls_seen, event.raw_damaged, event.rows
        delivery.failed = tuple(fact.name for fact in event.facts if fact.status == "fail")
        delivery.warned = tuple(fact.name for fact in event.facts if fact.status == "warn")
        delivery.business_date = event.business_date
        source = self.sources[event.delivery.source]
        source.manifest = event.manifest
        if event.status == "accepted":
            source.accepted_under = event.manifest

    def _commit_to_table(self, event: Tabled) -> None:
        id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{event.folder} {event.at.timestamp()}"))
        table = self.sources[event.source].tables.setdefault(event.folder, Table(id))
        table.version, table.manifest = event.version, event.manifest
        table.files |= {name: Span(event.version) for name in event.added}
        for name in event.removed:
            table.files[name].removed_in = event.version
            self._release(event.folder + name)

    def _release(self, key: str) -> None:
        holder = self.delivery(self.published[key].delivery)
        holder.keys = tuple(other for other in holder.keys if other != key)

    def place(self, output: Output) -> None:
        """Apply one output of the next record."""
        file = output.file
        earlier = self.published.get(file.key)
        is_remade = earlier is not None and (earlier.delivery, earlier.judged_in) == (output.delivery, output.judged_in)
        if earlier and (output.vacant or not is_remade):
            self._release(file.key)
        if not output.vacant and not is_remade:
            self.delivery(output.delivery).keys += (file.key,)
        self.published[file.key] = Published(file.content, file.rows, output.delivery, output.judged_in, output.vacant)
