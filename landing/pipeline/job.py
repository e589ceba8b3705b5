"""The small descriptions that go to a conversion and come back from it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from landing.bronze.layout import bronze_folder, file_name, quarantine_key
from landing.facts.findings import Reading
from landing.ledger import DeliveryId, Ledger, Parked, RawCopy
from landing.manifest import Manifest


@dataclass(frozen=True)
class Job:
    """Equal jobs give the same rows, so a job that lost a race need not be done again."""

    delivery: DeliveryId
    raw: RawCopy
    manifest: Manifest = field(hash=False)
    bronze_key: str
    batch_id: str
    loaded_at: datetime = field(compare=False)
    summed: frozenset[str] = frozenset()
    keep_going: bool = False
    """Read to the end and write bronze, however many rows are bad."""
    compare_key: str | None = None
    """Count the rows that differ from those in this file."""

    @property
    def quarantine_key(self) -> str:
        return quarantine_key(self.delivery)

    @classmethod
    def as_judged(cls, ledger: Ledger, delivery: DeliveryId, judged_in: int, key: str) -> Self:
        """The job that gives the rows of an earlier judgement again, load columns and all, for the file at `key`."""
        judged = ledger.judgement(delivery, judged_in)
        raw, manifest = ledger.state.delivery(delivery).raw, ledger.manifest(delivery.source, judged.manifest)
        folder = bronze_folder(manifest)
        beside = ledger.state.delivery(delivery).key_in(folder) or folder + file_name(delivery)
        bronze_key = key if key.startswith(folder) else beside
        keep_going = not judged.rows.partial
        return cls(delivery, raw, manifest, bronze_key, judged.batch_id, judged.loaded_at, keep_going=keep_going)


@dataclass
class Converted:
    job: Job
    reading: Reading
    bronze: Parked | None = None
    quarantine: Parked | None = None
    scratch_key: str | None = None
    """Where the columns that the soft facts need can be read, since a parked file cannot."""
    rows_changed: int | None = None

    def file_at(self, key: str) -> Parked | None:
        return next((file for file in (self.bronze, self.quarantine) if file and file.key == key), None)
