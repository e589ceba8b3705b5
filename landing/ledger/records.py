"""What the ledger holds. These shapes are the storage format: a released field is never renamed or dropped."""

from datetime import date, datetime
from typing import Literal, Self

from msgspec import Struct

from landing.storage import Content

FactStatus = Literal["pass", "warn", "fail", "skip"]
Action = Literal["accept", "withdraw", "reload"]
Verdict = Literal["accepted", "rejected", "waiting", "skipped"]


class Stored(Struct, frozen=True, omit_defaults=True, gc=False):
    """Part of a record."""


class DeliveryId(Stored, frozen=True, order=True):
    source: str
    file: str
    version: int

    def __str__(self) -> str:
        return self.file if self.version == 1 else f"{self.file} (version {self.version})"


class RawCopy(Stored, frozen=True):
    path: str
    content: Content
    version_id: str | None = None

    @property
    def checksum(self) -> str:
        return f"xxh128:{self.content.xxh128}"


class Fact(Stored, frozen=True):
    name: str
    status: FactStatus
    message: str
    policy: bool = False
    """This failure is one of policy, which `accept` can override. On a warning: it was overridden."""

    @classmethod
    def passed(cls, name: str, message: str) -> Self:
        return cls(name, "pass", message)

    @classmethod
    def warned(cls, name: str, message: str) -> Self:
        return cls(name, "warn", message)

    @classmethod
    def failed(cls, name: str, message: str) -> Self:
        return cls(name, "fail", message)

    @classmethod
    def held(cls, name: str, message: str) -> Self:
        return cls(name, "fail", message, policy=True)

    @classmethod
    def skipped(cls, name: str, message: str) -> Self:
        return cls(name, "skip", message)


class Rows(Stored, frozen=True):
    read: int
    bronze: int
    quarantined: int
    partial: bool = False
    """Reading stopped before the end of the file."""


NO_ROWS = Rows(0, 0, 0)


class Gap(Stored, frozen=True):
    """Cells of one column that hold no value, or look as if they hold none."""

    column: str
    spelling: str
    """Empty for empty cells; else a declared marker, or the cell as the column's privacy lets it be shown."""
    cells: int
    described: bool


class Event(Stored, frozen=True, tag_field="event"):
    """Something that happened, in the order of the record's list."""


class Landed(Event, frozen=True, tag="landed"):
    delivery: DeliveryId
    raw: RawCopy
    modified_at: datetime
    landed_at: datetime


class ControlLanded(Event, frozen=True, tag="control_landed"):
    source: str
    file: str
    raw: RawCopy
    modified_at: datetime


class Judged(Event, frozen=True, tag="judged"):
    delivery: DeliveryId
    status: Verdict
    manifest: str
    """The SHA-256 of the manifest's text, which names its copy in the ledger."""
    schema_version: str
    batch_id: str
    loaded_at: datetime
    rows: Rows
    facts: tuple[Fact, ...]
    gaps: tuple[Gap, ...] = ()
    business_date: date | None = None
    controls_seen: int = 0
    """How many versions of its control file had landed. One more is a reason to judge again."""
    raw_damaged: bool = False
    overruled_by: str = ""

    def fact(self, name: str) -> Fact:
        return next((fact for fact in self.facts if fact.name == name), None) or Fact.skipped(name, "Not judged.")


class Replaced(Event, frozen=True, tag="replaced"):
    delivery: DeliveryId
    by: DeliveryId


class Decided(Event, frozen=True, tag="decided"):
    delivery: DeliveryId
    action: Action
    by: str
    reason: str
    os_user: str


class Waived(Event, frozen=True, tag="waived"):
    source: str
    day: date
    by: str
    reason: str
    os_user: str


class Tabled(Event, frozen=True, tag="tabled"):
    """One commit to a bronze folder that is a Delta table."""

    source: str
    folder: str
    version: int
    at: datetime
    manifest: str
    redefined: bool = False
    """The table's schema comes from another manifest than in the commit before."""
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


AnyEvent = Landed | ControlLanded | Judged | Replaced | Decided | Waived | Tabled


class Parked(Stored, frozen=True):
    """A whole file, out of readers' sight until its ticket is published."""

    key: str
    ticket: str
    content: Content
    rows: int


class Output(Stored, frozen=True):
    """A file that a record publishes, and what it can be made again from."""

    file: Parked
    delivery: DeliveryId
    judged_in: int
    """The record whose judgement of the delivery gives the manifest and the load columns."""
    vacant: bool = False
    """The file has no rows. It takes the place of the delivery's, since nothing is ever deleted, or is a Delta log."""


class Record(Stored, frozen=True):
    number: int
    previous: str
    """The digest of the record before, or empty in the first."""
    at: datetime
    batch_id: str
    code: str
    events: tuple[AnyEvent, ...] = ()
    outputs: tuple[Output, ...] = ()
    owed: tuple[str, ...] = ()
    """Keys that earlier records publish but whose parked bytes were lost. They have to be made again from raw."""
