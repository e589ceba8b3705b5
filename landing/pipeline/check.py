"""A file's own facts, judged as a run would judge them, with no lake and nothing written."""

from datetime import UTC, datetime
from pathlib import Path

from landing.errors import UsageError
from landing.facts.case import Case, Controlled
from landing.facts.catalogue import in_order, own_facts
from landing.facts.meaning import gaps
from landing.facts.outcome import DeliveryOutcome
from landing.ledger import Control, Delivery, DeliveryId, Fact, RawCopy
from landing.manifest import Manifest
from landing.pipeline.controls import check_control
from landing.pipeline.convert import convert
from landing.pipeline.job import Job
from landing.pipeline.judge import summed_columns
from landing.pipeline.run import Progress
from landing.raw.control import control_files
from landing.raw.discover import as_text
from landing.storage import LocalStore, digest


class _Nowhere:
    """An upload that keeps nothing, so that the rows are still written and counted back."""

    def __init__(self, key: str) -> None:
        pass

    def write(self, data: bytes) -> None:
        pass

    def create(self) -> None:
        pass

    replace = close = create

    def park(self) -> str:
        return ""


def check(path: Path, file: str, manifest: Manifest, now: datetime, progress: Progress) -> DeliveryOutcome:
    """`file` is the name that the path would have in the inbox."""
    if not path.is_file():
        raise UsageError(f"{as_text(str(path))} is not a file.")
    folder = LocalStore(path.parent.resolve())
    raw, modified_at = _as_raw(folder, path)
    delivery = Delivery(DeliveryId(manifest.source, file, 1), raw, modified_at, now, 0)
    control = _control(folder, path, delivery, manifest)
    reading = None
    if raw.content.size_bytes:
        progress.begin(f"Checking {file}", raw.content.size_bytes)
        job = Job(delivery.id, raw, manifest, "", "check", now, summed_columns(control, manifest))
        try:
            reading = convert(job, folder, _Nowhere, progress.advance).reading
        finally:
            progress.end()
    case = Case(manifest, raw, control, reading)
    facts = own_facts(case) + [Fact.skipped(name, "Judged only in a lake.") for name in ("redelivery", "duplicate")]
    accepted = all(fact.status != "fail" for fact in facts)
    return DeliveryOutcome(
        source=manifest.source,
        file=file,
        version=None,
        status="accepted" if accepted else "rejected",
        checksum=raw.checksum,
        sha256=raw.content.sha256,
        size_bytes=raw.content.size_bytes,
        rows=case.rows(accepted=accepted),
        facts=in_order(facts),
        gaps=gaps(case),
        schema_version=manifest.version,
    )


def _as_raw(folder: LocalStore, path: Path) -> tuple[RawCopy, datetime]:
    with folder.open(path.name) as stream:
        return RawCopy(path.name, digest(stream)), datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _control(folder: LocalStore, path: Path, delivery: Delivery, manifest: Manifest) -> Controlled | None:
    if manifest.control is None:
        return None
    names = control_files(manifest.control, path.name)
    beside = [other for other in path.parent.iterdir() if other.name.lower() in names and other.is_file()]
    controls = [Control(as_text(other.name), *_as_raw(folder, other), 0) for other in beside]
    return check_control(folder, delivery, controls, manifest, delivery.landed_at)
