"""A file's own facts, judged as a run would judge them, with no lake and nothing written."""

import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from landing.bronze.stored import first_bad_rows
from landing.errors import UsageError
from landing.facts.case import Case, Controlled
from landing.facts.catalogue import in_order, own_facts
from landing.facts.meaning import gaps
from landing.facts.outcome import DeliveryOutcome
from landing.facts.soft import Scene, SoftFacts, undeclared
from landing.ledger import Control, Delivery, DeliveryId, Fact, RawCopy
from landing.manifest import Manifest
from landing.pipeline.comparison import compare, new_part
from landing.pipeline.contract import require_usable
from landing.pipeline.controls import ControlCheck
from landing.pipeline.convert import convert
from landing.pipeline.docket import business_date, summed_columns
from landing.pipeline.job import Converted, Job
from landing.pipeline.run import Progress
from landing.raw.control import control_files
from landing.raw.discover import as_text
from landing.storage import SCRATCH, LocalStore, Upload, digest

_NEED_A_LAKE = ("redelivery", "duplicate", "references", "volume", "drift", "outliers")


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


def check(
    path: Path, manifest: Manifest, now: datetime, progress: Progress, *, show_values: bool = False
) -> DeliveryOutcome:
    if not path.is_file():
        raise UsageError(f"{as_text(str(path))} is not a file.")
    require_usable(manifest)
    folder, file = LocalStore(path.parent.resolve()), _name_in_the_inbox(path, manifest)
    raw, modified_at = _as_raw(folder, path)
    delivery = Delivery(DeliveryId(manifest.source, file, 1), raw, modified_at, now, 0)
    control = _control(folder, path, delivery, manifest)
    reading = None
    soft_facts: list[Fact] = []
    bad_rows: tuple[tuple[int, str], ...] = ()
    if raw.content.size_bytes:
        job = Job(delivery.id, raw, _alone(manifest), "", "check", now, summed_columns(control, manifest))
        with tempfile.TemporaryDirectory(prefix="landing-") as private:
            scratch = LocalStore(Path(private))
            converted = _read(job, folder, scratch, progress, keep_bad_rows=show_values)
            reading, soft_facts = converted.reading, _soft_facts(converted, scratch)
            if (bad := converted.quarantine) and scratch.publish(bad.key, bad.ticket):
                bad_rows = first_bad_rows(scratch, delivery.id, manifest)
    case = Case(manifest, raw, control, reading)
    in_a_lake = [Fact.skipped(name, "Judged only in a lake.") for name in _NEED_A_LAKE]
    facts = in_order([*in_a_lake, *undeclared(manifest), *own_facts(case), *soft_facts])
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
        facts=facts,
        gaps=gaps(case),
        bad_rows=bad_rows,
        schema_version=manifest.version,
        business_date=business_date(manifest, file, reading),
    )


def _alone(manifest: Manifest) -> Manifest:
    columns = tuple(column.model_copy(update={"references": None}) for column in manifest.columns)
    return manifest.model_copy(update={"columns": columns})


def _read(job: Job, folder: LocalStore, scratch: LocalStore, progress: Progress, *, keep_bad_rows: bool) -> Converted:
    def begin(key: str) -> Upload:
        is_kept = key.startswith(SCRATCH) or (keep_bad_rows and key == job.quarantine_key)
        return scratch.begin(key) if is_kept else _Nowhere(key)

    progress.begin(f"Checking {job.delivery.file}", job.raw.content.size_bytes)
    try:
        return convert(job, folder, begin, progress.advance)
    finally:
        progress.end()


def _soft_facts(converted: Converted, scratch: LocalStore) -> list[Fact]:
    if not converted.scratch_key:
        return []
    scene = Scene(converted.job.manifest, [new_part(converted, None, scratch)], {}, lambda source: [])
    with closing(SoftFacts(scene)) as soft:
        return compare(soft, converted, [], _Nowhere).facts


def _name_in_the_inbox(path: Path, manifest: Manifest) -> str:
    """So that columns from the path work wherever the file is now. Failing that, the path as it was given."""
    parts = [as_text(part) for part in path.absolute().parts[1:]]
    endings = ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
    beside = f"{manifest.files.rpartition('/')[0]}/{parts[-1]}"
    return next(
        filter(manifest.matches, [*endings, *[beside] * ("*" not in beside and "{" not in beside)]), as_text(str(path))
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
    return ControlCheck(folder, manifest).check(delivery, controls, delivery.landed_at)
