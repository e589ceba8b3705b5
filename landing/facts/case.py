"""All that is known of one delivery when its own facts are judged."""

from dataclasses import dataclass, field
from decimal import Decimal

from landing.facts.findings import Reading
from landing.ledger import RawCopy, Rows
from landing.manifest import Manifest


@dataclass(frozen=True)
class Controlled:
    """What came of holding a delivery against its control file."""

    file: str
    awaited: str = ""
    """Why the control file does not yet speak for the delivery."""
    overdue: bool = False
    fault: str = ""
    agrees: tuple[str, ...] = ()
    rows: int | None = None
    totals: dict[str, Decimal] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    manifest: Manifest
    raw: RawCopy
    control: Controlled | None
    reading: Reading | None
    """None when the file was not read, because it is empty or its control file stands in the way."""

    def rows(self, *, accepted: bool) -> Rows:
        if self.reading is None or self.reading.raw_fault:
            return Rows(0, 0, 0)
        reading = self.reading
        in_bronze = (reading.rows_written or 0) if accepted else 0
        partial = reading.partial or reading.refusal is not None
        return Rows(reading.findings.rows_read, in_bronze, reading.rows_quarantined, partial)
