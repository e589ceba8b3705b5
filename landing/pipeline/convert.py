"""One pass over a raw file: read, type, sort and write. It needs no ledger, and leaves its files parked."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import BinaryIO, cast

import pyarrow as pa

from landing import readers
from landing.bronze.lineage import Lineage
from landing.bronze.rows import fits, no_rows
from landing.bronze.writer import RowWriter
from landing.errors import LandingError
from landing.facts.findings import Reading
from landing.ledger import Fact, Parked, RawCopy
from landing.manifest import Manifest
from landing.pipeline.job import Converted, Job
from landing.pipeline.sorting import BAD_ROWS, Sorter
from landing.pipeline.threads import in_threads
from landing.readers import OpenFile, Unacceptable
from landing.storage import DigestingReader, Missing, Store, Upload

STOP_AT_BAD_ROWS = 1000

Begin = Callable[[str], Upload]


def convert(job: Job, store: Store, begin: Begin, advance: Callable[[int], None]) -> Converted:
    """Reads the raw copy from `store`, and writes through `begin`."""
    try:
        stream = store.open(job.raw.path, version_id=job.raw.version_id)
    except Missing:
        return Converted(job, Reading(raw_fault="is missing"))
    with stream, ExitStack() as writers:
        raw = DigestingReader(stream)
        bronze = writers.enter_context(closing(_writer(job, job.bronze_key, begin)))
        quarantine = writers.enter_context(closing(_writer(job, job.quarantine_key, begin)))
        reading = _read(job, cast(BinaryIO, raw), bronze, quarantine, advance)
        if raw.content() != job.raw.content:
            return Converted(job, Reading(raw_fault="is not what was landed"))
        if reading.refusal:
            return Converted(job, reading)
        converted = Converted(job, reading)
        if reading.findings.bad_rows:
            converted.quarantine = quarantine.park().file
            reading.rows_quarantined = converted.quarantine.rows
        if not _is_lost(job, reading):
            if not bronze.has_schema:
                bronze.write(no_rows(job.manifest))
            converted.bronze, reading.untraced_cells = bronze.park()
            reading.rows_written = converted.bronze.rows
        return converted


def vacate(job: Job, key: str, store: Store) -> Parked:
    """A file of no rows, in the schema of the one whose place it takes."""
    with closing(_writer(job, key, store.begin)) as writer:
        writer.write(_bronze_shape(job, store) if key.startswith("bronze/") else BAD_ROWS.empty_table())
        return writer.park().file


def _bronze_shape(job: Job, store: Store) -> pa.Table:
    if any(column.kind == "native" for column in job.manifest.columns):  # Only the file knows their types.
        with store.open(job.raw.path, version_id=job.raw.version_id) as stream:
            for parse in readers.read(open_file(stream, job.delivery.file, job.raw, job.manifest)):
                return Sorter(job.manifest).sort(parse).good.slice(0, 0)
    return no_rows(job.manifest)


def _writer(job: Job, key: str, begin: Begin) -> RowWriter:
    lineage = Lineage(job.delivery, job.raw, job.batch_id, job.loaded_at, job.manifest.version)
    return RowWriter(partial(begin, key), key, lineage)


def open_file(stream: BinaryIO, name: str, raw: RawCopy, manifest: Manifest) -> OpenFile:
    return OpenFile(stream, name, raw.content.size_bytes, manifest, fits=partial(fits, manifest=manifest))


def _read(job: Job, raw: BinaryIO, bronze: RowWriter, quarantine: RowWriter, advance: Callable[[int], None]) -> Reading:
    file = open_file(raw, job.delivery.file, job.raw, job.manifest)
    reading, position = Reading(layout=file.layout), 0
    try:
        with closing(in_threads(Sorter(job.manifest, job.summed).sort, readers.read(file))) as blocks:
            for good, bad, findings in blocks:
                if _is_lost(job, reading) and reading.findings.bad_rows.total() >= STOP_AT_BAD_ROWS:
                    reading.partial = True
                    break
                reading.findings.add(findings)
                if bad is not None:
                    quarantine.write(bad)
                if not _is_lost(job, reading):
                    bronze.write(good)
                advance(max(raw.tell() - position, 0))
                position = max(raw.tell(), position)
    except Unacceptable as error:
        reading.refusal = Fact.failed(error.fact, str(error))
    except (LandingError, MemoryError):
        raise
    except Exception as error:  # One file must not stop the others. The error's own text may quote a cell.
        said = f"Reading stopped on an unexpected {type(error).__name__}. Please report this fault."
        reading.refusal = Fact.failed("readable", said)
    advance(job.raw.content.size_bytes - position)
    return reading


def _is_lost(job: Job, reading: Reading) -> bool:
    """Whether the bad rows so far make rejection certain."""
    if job.keep_going or job.manifest.tolerates_a_share:
        return False
    return reading.findings.bad_rows.total() > job.manifest.bad_rows_allowed(0)
