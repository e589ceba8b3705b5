"""Holding one delivery's files against raw. This is the part of `verify --deep` that workers do.

A job describes files by their keys and digests, and its result has only counts and sentences that quote no cell.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from typing import BinaryIO, NamedTuple

import pyarrow.parquet as pq

from landing.audit.grounds import control_fault, raws_of
from landing.audit.plain.compare import Comparison
from landing.audit.plain.record import Unreadable
from landing.audit.plain.tables import ALL, Table, schema_faults
from landing.errors import ProgramError, StorageError, explain
from landing.ledger import Damaged, Delivery, Judged, Landed, Part, Rows
from landing.ledger.state import Control
from landing.manifest import Manifest
from landing.readers.refusals import raise_if_machine_fault
from landing.storage import Changed, Content, Missing, Store, digest

MOST_PROBLEMS = 20
"""For each file."""


class File(NamedTuple):
    key: str
    content: Content


class Claim(NamedTuple):
    """Rows that one judgement of a delivery must have put in one table, and the files that should hold them."""

    landed: Landed
    parts: tuple[Part, ...]
    """With the raw copies that the delivery has now."""
    judged_in: int
    table: str
    counts: Rows
    has_counts: bool
    """False if an erasure has since changed them, and recorded only those of a later judgement."""
    in_bronze: bool = False
    bronze: File | None = None
    has_quarantine: bool = False
    """Whether its bad rows must be in quarantine. A later judgement takes their place, and leaves only their count."""
    quarantine: File | None = None
    exceptions: File | None = None

    @property
    def size_bytes(self) -> int:
        return sum(part.raw.content.size_bytes for part in self.parts)

    @property
    def raw_path(self) -> str:
        return (self.landed if self.landed.parts else self.parts[0]).raw.path


class Job(NamedTuple):
    """A claim with all that the ledger has to say about it, or one of so many shares of its rows."""

    claim: Claim
    judged: Judged
    whole: Manifest
    is_from_format_1: bool
    controls: tuple[Delivery, Sequence[Control]] | None
    """The control files that its acceptance had seen, if it has to agree with them."""
    share: int = 0
    shares: int = 1


@dataclass
class Result:
    faults: list[str] = field(default_factory=list)
    unpublished: str = ""
    """A key that does not hold the recorded file. Its seal was intact just now, so a publish is under way."""
    records: int = 0
    rows_in_bronze: int = 0
    rows_compared: int = 0
    newly_good: int = 0
    latest_day: int | None = None


class Unpublished(Exception):
    """See `Result.unpublished`."""


def check(store: Store, jobs: Sequence[Job | File]) -> list[Result]:
    """Compare the rows of each job with raw. A file that is given by itself must be empty."""
    results = [Result() for _ in jobs]
    for job, result in zip(jobs, results, strict=True):
        try:
            with ExitStack() as streams:
                if isinstance(job, File):
                    rest = _stray_rows(open_file(store, job, streams))
                else:
                    rest = _differences(store, job, result, streams)
                is_a_share = isinstance(job, Job) and job.shares > 1  # If it has a fault, the whole is checked again.
                result.faults += islice(rest, 1 if is_a_share else MOST_PROBLEMS)
                more = 0 if is_a_share else sum(1 for _ in rest)
                if more:
                    result.faults.append(f"more differences from raw are not listed: {more:,}")
        except Unpublished as error:
            result.unpublished = error.args[0]
        except Exception as error:
            result.faults.append(failure(job if isinstance(job, File) else job.claim, error))
    return results


def failure(subject: Claim | File, error: Exception) -> str:
    """Describe why a file could not be checked, so that it does not stop the others. Raise a fault of the machine."""
    is_about_the_file = isinstance(error, Damaged | Missing | Changed)  # Its bytes could all be read just now.
    if isinstance(error, StorageError | ProgramError | MemoryError | ImportError) and not is_about_the_file:
        raise error
    said = "cannot be read" if isinstance(subject, File) else f"cannot be compared with {subject.raw_path}"
    if isinstance(error, Unreadable | StorageError):
        return f"{said}: {str(error).rstrip('.')}"
    try:
        raise_if_machine_fault(error)
    except Exception:
        raise explain(error) from None
    return f"{said}: reading stopped on {type(error).__name__}"  # A library's text may quote a cell.


def joined(job: Job, shares: Sequence[Result]) -> Result | None:
    """Return the result that checking a claim in one piece gives, or None if that has to be done to say it."""
    if any(share.faults or share.unpublished for share in shares):
        return None
    result = Result(
        records=sum(share.records for share in shares),
        rows_in_bronze=shares[0].rows_in_bronze,
        rows_compared=sum(share.rows_compared for share in shares),
        newly_good=sum(share.newly_good for share in shares),
        latest_day=max((share.latest_day for share in shares if share.latest_day is not None), default=None),
    )
    result.faults += _totals_faults(job, result)
    return result


def open_file(store: Store, file: File, streams: ExitStack) -> BinaryIO:
    with suppress(Missing, Changed):
        stream = streams.enter_context(store.open(file.key))
        if digest(stream) == file.content:
            stream.seek(0)
            return stream
    raise Unpublished(file.key)


def _stray_rows(stream: BinaryIO) -> Iterator[str]:
    footer = pq.ParquetFile(stream).metadata
    if rows := max(footer.num_rows, sum(footer.row_group(n).num_rows for n in range(footer.num_row_groups))):
        yield f"holds rows ({rows:,}) that the ledger's events do not put there, or that another file holds too"


def _differences(store: Store, job: Job, result: Result, streams: ExitStack) -> Iterator[str]:
    claim, counts, is_first = job.claim, job.claim.counts, job.share == 0
    files = {"bronze": claim.bronze, "quarantine": claim.quarantine, "exceptions": is_first and claim.exceptions}
    tables = {folder: Table(open_file(store, file, streams)) for folder, file in files.items() if file}
    bronze, quarantine = tables.get("bronze"), tables.get("quarantine")
    if bronze and (faults := schema_faults(bronze.schema, job.whole.tables[claim.table])):
        yield from faults
        return
    result.rows_in_bronze = bronze.row_count if bronze else 0
    if job.shares > max(result.rows_in_bronze, 1):
        raise Unreadable("bronze has too few rows to share")
    start, stop = (result.rows_in_bronze * share // job.shares for share in (job.share, job.share + 1))
    rows = slice(start, stop if job.share + 1 < job.shares else None)
    for folder, table in tables.items():
        untrue = _untrue(table, job, rows if table is bronze else ALL) if is_first or table is bronze else ()
        yield from (f"{name} in {folder} is not what the ledger says" for name in untrue)
    comparison = Comparison(*raws_of(store, claim.parts, job.whole, claim.table, job.is_from_format_1))
    if not claim.in_bronze:
        yield from (
            comparison.rejected_differences(quarantine, partial=counts.partial)
            if quarantine
            else ["has no file in quarantine"]
        )
        return
    if job.judged.status != "accepted":
        yield "holds rows of a judgement that did not accept them"
    all_known = claim.has_quarantine or not counts.quarantined
    yield from comparison.differences(bronze, quarantine, all_known=all_known, rows=rows)
    result.records, result.rows_compared = comparison.records, comparison.rows_compared
    result.newly_good, result.latest_day = comparison.newly_good, comparison.latest_day
    if fault := is_first and job.controls and control_fault(store, job.whole, job.judged, *job.controls):
        yield f"was accepted against its control file: {fault.rstrip('.')}"
    if job.shares == 1:
        yield from _totals_faults(job, result)


def _totals_faults(job: Job, result: Result) -> Iterator[str]:
    claim, counts, dated = job.claim, job.claim.counts, job.judged.business_date
    day = (dated - date(1970, 1, 1)).days if dated else None
    # Format 1 took the date from bad rows too, and an erased record may have had the latest.
    is_dated_otherwise = sum(bool(each.business_date) for each in job.whole.tables.values()) > 1
    is_earlier = is_dated_otherwise and (result.latest_day or 0) < (day or 0)  # Another table may give the day.
    is_excused = is_earlier or job.is_from_format_1 or any(part.erased_lines for part in claim.parts)
    if result.latest_day not in (None, day) and not is_excused:
        yield "its rows give another business date than the ledger says"
    found = (result.records + counts.erased, result.rows_in_bronze, result.records - result.rows_in_bronze)
    if claim.has_counts and found != (counts.read, counts.bronze, counts.quarantined):
        yield (
            f"raw has {found[0]:,} records and bronze {found[1]:,} rows, but the ledger says {counts.read:,} read, "
            f"{counts.bronze:,} in bronze and {counts.quarantined:,} quarantined"
        )


def _untrue(table: Table, job: Job, rows: slice) -> list[str]:
    """Return the load columns in which one of these rows is not as the ledger says."""
    judged, untrue = job.judged, set[str]()
    names = ["_source_file", "_raw_path", "_raw_checksum", "_source", "_batch_id", "_loaded_at", "_schema_version"]
    constants = (judged.source, judged.batch_id, judged.loaded_at, judged.schema_version)
    parts = {part.file: (part.file, part.raw.path, part.raw.checksum, *constants) for part in job.claim.parts}
    for found in table.combinations(names, rows):
        wanted = parts.get(str(found[0])) or next(iter(parts.values()))
        untrue.update(name for name, one, other in zip(names, found, wanted, strict=True) if one != other)
    return sorted(untrue)
