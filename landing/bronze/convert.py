"""One pass over a delivery's raw files: read, type, validate and write. It needs no ledger, and only stages files."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from functools import partial
from typing import BinaryIO

import pyarrow as pa

from landing import layout, readers
from landing.bronze.difference import Difference
from landing.bronze.erased import as_first_numbered, without_blanked
from landing.bronze.job import ConvertResult, Job, TableJob, TableResult
from landing.bronze.lineage import Lineage
from landing.bronze.natives import native_types
from landing.bronze.opening import first_records
from landing.bronze.origins import with_origins
from landing.bronze.rows import exact_number, fits, no_rows
from landing.bronze.stored import read_rows
from landing.bronze.threads import BLOCK_BYTES, in_threads
from landing.bronze.validate import BAD_ROWS, RowValidator, Validated
from landing.bronze.writer import RowWriter
from landing.errors import ProgramError
from landing.facts.catalogue import soft_columns
from landing.facts.findings import ReadResult
from landing.facts.measures import BlockMeasures, StatsCollector
from landing.facts.soft.batch import EXCEPTIONS
from landing.ledger import Fact, Part, StagedFile
from landing.manifest import Manifest
from landing.progress import Advance
from landing.raw.store import RawDamaged, open_raw, verified_raw
from landing.readers import Layout, OpenFile, Parse, Unacceptable
from landing.storage import Store, Upload

STOP_AT_BAD_ROWS = 1000

Begin = Callable[[str], Upload]


def convert(job: Job, store: Store, begin: Begin, advance: Advance) -> ConvertResult:
    """Read each part from `store`, and write each table's rows through `begin`."""
    with ExitStack() as stack:
        tables = {
            table.name: stack.enter_context(closing(_TableWriter(job, table, store, begin))) for table in job.tables
        }
        try:
            for part in job.parts:
                with verified_raw(store, part.raw) as raw:
                    _read_part(raw, part, job, tables, advance)
        except RawDamaged as damage:
            unread = TableResult(ReadResult(raw_fault=f"{damage.key} {damage.cause}"))
            return ConvertResult(job, dict.fromkeys(tables, unread))
        except Unacceptable as error:
            for table in tables.values():
                table.read.refusal = Fact.failed(error.fact, str(error))
        return ConvertResult(job, {name: table.finish() for name, table in tables.items()})


def _read_part(raw: BinaryIO, part: Part, job: Job, tables: Mapping[str, "_TableWriter"], advance: Advance) -> None:
    """Pass the blocks of one file to their tables, in order. Stop early once the bad rows make rejection certain."""

    def validate(parse: Parse) -> tuple[_TableWriter, Validated, BlockMeasures]:  # This runs in several threads.
        block = parse()
        table = tables[block.table]
        validated = table.validator.validate(block)
        if len(table.read.findings.opening) < 2:
            validated.findings.opening = first_records(block)
        return table, validated, table.stats.measure(validated.good)

    file_layout, parses = open_blocks(raw, part, job.manifest, is_from_format_1=job.is_from_format_1)
    for table in tables.values():
        table.start(part, file_layout)
    position = counted_lines = 0
    with closing(in_threads(validate, parses)) as blocks:
        for table, validated, measures in blocks:
            if table.is_rejected and table.read.findings.bad_rows.total() >= STOP_AT_BAD_ROWS:
                for each in tables.values():
                    each.read.partial = True
                break
            table.add(validated, measures)
            counted_lines += validated.findings.record_lines + validated.findings.blank_lines
            advance(max(raw.tell() - position, 0))
            position = max(raw.tell(), position)
        else:
            if file_layout.lines not in (None, counted_lines := counted_lines + file_layout.header_footer_lines):
                raise _lost(f"The file has {file_layout.lines:,} lines, but {counted_lines:,} are accounted for")
    advance(part.raw.content.size_bytes - position)


def open_blocks(
    stream: BinaryIO,
    part: Part,
    manifest: Manifest,
    *,
    is_from_format_1: bool = False,
    on_passed_over: Callable[[int, str], None] | None = None,
) -> tuple[Layout, Iterator[Parse]]:
    """Open a file with the reader of its format. The layout is complete only once all blocks have been taken."""
    size_bytes = part.raw.content.size_bytes
    file = OpenFile(
        stream,
        part.file,
        size_bytes,
        manifest,
        block_bytes=BLOCK_BYTES,
        is_from_format_1=is_from_format_1,
        fits=partial(fits, manifest=manifest),
        on_passed_over=on_passed_over,
    )

    def parses() -> Iterator[Parse]:
        in_place = without_blanked if manifest.format.has_lines else as_first_numbered
        for parse in with_origins(file, readers.read(file)):
            yield partial(in_place, parse, part.erased_lines) if part.erased_lines else parse

    return file.layout, parses()


def row_writer(job: Job, key: str, begin: Begin) -> RowWriter:
    lineage = Lineage(job.delivery.source, job.parts[0], job.batch_id, job.loaded_at, job.manifest.version)
    return RowWriter(partial(begin, key), key, lineage)


class _TableWriter:
    """Takes one table's rows as they go by: to bronze or quarantine, to the statistics, and to the soft facts."""

    def __init__(self, job: Job, table: TableJob, store: Store, begin: Begin) -> None:
        self._job, self._manifest, self.read = job, job.manifest.tables[table.name], ReadResult()
        self.validator = RowValidator(self._manifest, job.summed, job.is_from_format_1)
        self.stats = StatsCollector(self._manifest)
        self._scratch_key, self._soft_columns = layout.scratch_key(), soft_columns(self._manifest)
        quarantine_key = job.key_in(layout.quarantine_folder(job.delivery.source, table.name))
        self._writers = [row_writer(job, key, begin) for key in (table.bronze_key, quarantine_key, self._scratch_key)]
        self._bronze, self._quarantine, self._scratch = self._writers
        self._difference, self._is_new_major = None, table.unchanged_columns is not None
        if table.compare_key:
            names = table.unchanged_columns or [
                c.name for c in self._manifest.columns if table.unchanged_columns is None
            ]
            self._difference = Difference(read_rows(store, table.compare_key, self._manifest, names))

    def start(self, part: Part, file_layout: Layout) -> None:
        self.read.layout = file_layout
        for writer in self._writers:
            writer.start(part)

    def add(self, validated: Validated, measures: BlockMeasures) -> None:
        self.read.findings.add(validated.findings)
        self.stats.add(measures)
        if validated.bad is not None:
            self._quarantine.write(validated.bad)
        if not self.is_rejected:
            self._write_good(validated.good)

    @property
    def is_rejected(self) -> bool:
        """Whether the bad rows so far make rejection certain."""
        if self._job.keep_going or self._manifest.tolerates_a_share:
            return False
        return self.read.findings.bad_rows.total() > self._manifest.bad_rows_allowed(0)

    def _write_good(self, good: pa.Table) -> None:
        self._bronze.write(good)
        self.read.native_types |= native_types(good, self._manifest)
        if self._soft_columns:
            self._scratch.write(good.select(self._soft_columns))
        if self._difference:
            self._difference.add(good)

    def finish(self) -> TableResult:
        read, result = self.read, TableResult(self.read)
        if read.refusal:
            return result
        read.columns = self.stats.columns()
        read.rows_quarantined = self._quarantine.rows_written if read.findings.bad_rows else 0
        if not (self.is_rejected or read.partial):
            if not self._bronze.has_schema:
                self._write_good(no_rows(self._manifest))
            read.rows_written, read.trailer_totals = self._bronze.rows_written, self._trailer_totals()
            if (written := read.rows_written + read.rows_quarantined) != read.findings.rows_read:
                raise _lost(f"{read.findings.rows_read:,} records were read, but {written:,} written")
            if self._difference:
                result.rows_changed = self._difference.rows()
                read.changed_values = self._difference.changed_values if self._is_new_major else None
            if self._soft_columns:
                self._scratch.show()
                result.scratch_key = self._scratch_key
            result.bronze = self._bronze.stage()
        result.quarantine = self._quarantine.stage() if read.findings.bad_rows else None
        return result

    def _trailer_totals(self) -> dict[str, Fraction | None]:
        manifest, trailer = self._manifest, self.read.layout.trailer
        given = (name for name in manifest.trailer_totals if trailer.get(name) is not None)
        return {name: exact_number(trailer[name], manifest.column(name), manifest) for name in given}

    def close(self) -> None:
        for writer in self._writers:
            writer.close()


def _lost(counts: str) -> ProgramError:
    """Every record must be accounted for. Only a fault of this program can break that, and it must never pass."""
    return ProgramError(f"{counts}. Please report this fault.")


def write_empty(job: Job, table: str, key: str, store: Store) -> StagedFile:
    """Stage a file of no rows, in the schema of the one whose place it takes."""
    with closing(row_writer(job, key, store.begin)) as writer:
        if key.startswith(layout.BRONZE):
            writer.write(_no_bronze_rows(job, table, store))
        else:
            writer.write((BAD_ROWS if key.startswith(layout.QUARANTINE) else EXCEPTIONS).empty_table())
        return writer.stage()


def _no_bronze_rows(job: Job, table: str, store: Store) -> pa.Table:
    manifest = job.manifest.tables[table]
    if any(column.kind == "native" for column in manifest.columns):  # Only the file knows their types.
        with suppress(RawDamaged), open_raw(store, job.parts[0].raw) as stream:  # It may have been purged.
            for parse in open_blocks(stream, job.parts[0], job.manifest)[1]:
                if (block := parse()).table == table:
                    return RowValidator(manifest).validate(block).good.slice(0, 0)
    return no_rows(manifest)
