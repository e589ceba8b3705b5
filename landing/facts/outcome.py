"""What a command has to say about deliveries and sources: the same for people, for `--json` and for Python."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from landing.facts.catalogue import in_order
from landing.facts.source import source_facts
from landing.ledger import Delivery, Fact, Gap, Ledger, Rows
from landing.ledger.state import Status
from landing.manifest import Manifest


@dataclass(frozen=True)
class DeliveryOutcome:
    source: str
    file: str
    version: int | None
    """None, like `raw_path`, for a file that was only checked."""
    status: Status
    checksum: str
    sha256: str
    size_bytes: int
    rows: Rows
    facts: tuple[Fact, ...]
    gaps: tuple[Gap, ...] = ()
    raw_path: str | None = None
    bronze_path: str | None = None
    schema_version: str | None = None
    landed_at: datetime | None = None
    loaded_at: datetime | None = None
    business_date: date | None = None
    bad_rows: tuple[tuple[int, str], ...] = ()
    """The line and exact text of the first few. Only under `show_values`."""

    def fact(self, name: str) -> Fact:
        return {fact.name: fact for fact in self.facts}[name]

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "file": self.file,
            "version": self.version,
            "status": self.status,
            "checksum": self.checksum,
            "sha256": self.sha256,
            "size_bytes": self.size_bytes,
            "raw_path": self.raw_path,
            "bronze_path": self.bronze_path,
            "schema_version": self.schema_version,
            "business_date": self.business_date and self.business_date.isoformat(),
            "landed_at": self.landed_at and self.landed_at.isoformat(),
            "loaded_at": self.loaded_at and self.loaded_at.isoformat(),
            "rows": {"read": self.rows.read, "bronze": self.rows.bronze, "quarantined": self.rows.quarantined},
            "rows_partial": self.rows.partial,
            "facts": _facts_json(self.facts),
        } | ({"bad_rows": [{"line": line, "text": text} for line, text in self.bad_rows]} if self.bad_rows else {})


@dataclass(frozen=True)
class SourceOutcome:
    source: str
    facts: tuple[Fact, ...]
    open_rejections: int
    rows_in_bronze: int

    @property
    def ok(self) -> bool:
        return not self.open_rejections and all(fact.status != "fail" for fact in self.facts)

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "open_rejections": self.open_rejections,
            "rows_in_bronze": self.rows_in_bronze,
            "facts": _facts_json(self.facts),
        }


@dataclass
class Outcome:
    deliveries: list[DeliveryOutcome] = field(default_factory=list)
    sources: list[SourceOutcome] = field(default_factory=list)
    unclaimed: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What was left alone for now, such as a file that is still being written."""
    refusals: list[str] = field(default_factory=list)
    """Decisions that were not carried out."""
    problems: list[str] = field(default_factory=list)
    """Storage failures that stopped one file and not the others."""
    head: str = ""
    rows_changed: int | None = None
    """Only from `reload`."""

    @property
    def exit_status(self) -> int:
        if self.problems:
            return 3
        rejected = any(delivery.status == "rejected" for delivery in self.deliveries)
        return int(rejected or bool(self.refusals) or not all(source.ok for source in self.sources))

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "deliveries": [delivery.to_json() for delivery in self.deliveries],
            "sources": [source.to_json() for source in self.sources],
            "unclaimed": self.unclaimed,
            "notices": self.notices,
            "refusals": self.refusals,
            "problems": self.problems,
            "head": self.head,
        } | ({} if self.rows_changed is None else {"rows_changed": self.rows_changed})


def _facts_json(facts: Iterable[Fact]) -> list[dict[str, str]]:
    return [{"name": fact.name, "status": fact.status, "message": fact.message} for fact in facts]


def describe_deliveries(ledger: Ledger, deliveries: Iterable[Delivery]) -> list[DeliveryOutcome]:
    """By source, file and version."""
    by_record = sorted(deliveries, key=lambda delivery: delivery.judged_in)  # So that each record is read once.
    return sorted((_describe(ledger, d) for d in by_record), key=lambda d: (d.source, d.file, d.version))


def _describe(ledger: Ledger, delivery: Delivery) -> DeliveryOutcome:
    judged = ledger.judgement(delivery.id, delivery.judged_in) if delivery.judged_in else None
    return DeliveryOutcome(
        source=delivery.id.source,
        file=delivery.id.file,
        version=delivery.id.version,
        status=delivery.status,
        checksum=delivery.raw.checksum,
        sha256=delivery.raw.content.sha256,
        size_bytes=delivery.raw.content.size_bytes,
        rows=delivery.rows,
        facts=judged.facts if judged else in_order((), "Landed, and not yet loaded."),
        gaps=judged.gaps if judged else (),
        raw_path=delivery.raw.path,
        bronze_path=delivery.bronze_key,
        schema_version=delivery.schema_version or None,
        landed_at=delivery.landed_at,
        loaded_at=delivery.loaded_at,
        business_date=delivery.business_date,
    )


def describe_source(ledger: Ledger, manifest: Manifest) -> SourceOutcome:
    deliveries = ledger.state.of(manifest.source).deliveries
    return SourceOutcome(
        source=manifest.source,
        facts=source_facts(ledger, manifest),
        open_rejections=sum(delivery.status == "rejected" for delivery in deliveries),
        rows_in_bronze=sum(delivery.rows.bronze for delivery in deliveries if delivery.status == "accepted"),
    )
