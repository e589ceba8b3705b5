"""One pass over a delivery's raw files: read, type, validate and write. It needs no ledger, and only stages files."""

from collections.abc import Container, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice
from posixpath import commonpath
from typing import BinaryIO

import pyarrow as pa

from landing import layout, shown
from landing.bronze.job import ConvertResult, Job, TableResult
from landing.bronze.lineage import with_member
from landing.bronze.opening import first_records
from landing.bronze.readings import Reading, readings
from landing.bronze.rows import Untyped, no_rows
from landing.bronze.stages import Stages, finished
from landing.bronze.table_writer import Begin, TableWriter, lost, row_writer
from landing.bronze.validate import BAD_ROWS, RowValidator, Validated
from landing.bronze.wide import over_blocks
from landing.facts.findings import FileRead, ReadResult
from landing.facts.measures import BlockMeasures
from landing.facts.soft.batch import EXCEPTIONS
from landing.ledger import Fact, Part, StagedFile
from landing.ledger.state import joint_content
from landing.progress import Advance
from landing.raw.store import RawDamaged, open_raw, verified_raw
from landing.readers import Parse, Unacceptable
from landing.storage import Content, Store

STOP_AT_BAD_ROWS = 1000


def convert(job: Job, store: Store, begin: Begin, advance: Advance) -> ConvertResult:
    """Read each part from `store`, and write each table's rows through `begin`."""
    return finished(in_stages(job, store, begin, advance))


def in_stages(
    job: Job, store: Store, begin: Begin, advance: Advance, just_sealed: Container[str] = ()
) -> Stages[ConvertResult]:
    """Convert, with a pause after each stage of a small file. See `verified_raw` for the raw copies `just_sealed`."""
    with ExitStack() as stack:
        tables = {
            table.name: stack.enter_context(closing(TableWriter(job, table, store, begin))) for table in job.tables
        }
        conversion = _Conversion(job, tables, advance)
        try:
            for part in job.parts:
                with verified_raw(store, part.raw, is_just_sealed=part.raw.path in just_sealed) as raw:
                    yield from conversion.read_part(raw, part)
                if conversion.has_stopped:
                    break
        except RawDamaged as damage:
            unread = TableResult(ReadResult(raw_fault=f"{damage.key} {damage.cause}"))
            return ConvertResult(job, dict.fromkeys(tables, unread))
        except Unacceptable as error:
            refusal = Fact.failed(error.fact, f"{conversion.place}: {error}" if conversion.place else str(error))
            for table in tables.values():
                table.read.refusal = refusal
        return (yield from conversion.finish())


class _Conversion:
    """Passes the blocks of each file to their tables, in order. It stops early once bad rows make rejection certain."""

    def __init__(self, job: Job, tables: Mapping[str, TableWriter], advance: Advance) -> None:
        self._job, self._tables, self._advance = job, tables, advance
        self._plaintexts: dict[Part, Content] = {}
        self._bad_rows = self._lines_before = self._position = 0
        self.has_stopped = False
        self.place = ""
        """Which part, member or table is being read, if the delivery has several."""

    @property
    def _is_rejected(self) -> bool:
        manifest = self._job.manifest
        return not (self._job.keep_going or manifest.tolerates_a_share) and self._bad_rows > manifest.bad_rows_allowed(
            0
        )

    def read_part(self, raw: BinaryIO, part: Part) -> Stages[None]:
        job, self._position = self._job, 0
        self.place = name = "" if part.file == job.delivery.file else _short_name(part.file, job.delivery.file)
        note = partial(self._plaintexts.__setitem__, part)
        for reading in readings(
            raw,
            part,
            job.manifest,
            is_from_format_1=job.is_from_format_1,
            was_accepted=job.was_accepted,
            on_decrypted=note,
        ):
            own = " ".join(filter(None, (name, reading.member and shown.names([reading.member]))))
            self.place = ", ".join(filter(None, (reading.tables[0] * (len(reading.tables) == 1), own)))
            yield from self._read(raw, part, reading, own)
            self.place = name
            if self.has_stopped:
                break
        self._advance(part.raw.content.size_bytes - self._position)

    def _read(self, raw: BinaryIO, part: Part, reading: Reading, name: str) -> Stages[None]:
        files = {t: FileRead(part, reading.member, name, self._lines_before, reading.layout) for t in reading.tables}
        for table, file in files.items():
            self._tables[table].start(file)
        first = [*islice(reading.parses, 2)]
        if len(first) == 1:  # It is not worth a thread.
            done = yield from self._validate(first[0])
            results = (each for each in [done])
        else:
            parses = chain(first, reading.parses)
            results = over_blocks(lambda parse: finished(self._validate(parse)), parses, self._job.manifest)
        with closing(results) as blocks:
            for writer, validated, measures in blocks:
                if self._is_rejected and self._bad_rows >= STOP_AT_BAD_ROWS:
                    self.has_stopped = True
                    break
                self._bad_rows += validated.findings.bad_rows.total()
                writer.add(validated, measures, is_rejected=self._is_rejected)
                self._advance(max(raw.tell() - self._position, 0))
                self._position = max(raw.tell(), self._position)
        found = [file.findings for file in files.values()]
        counted = reading.layout.header_footer_lines + sum(each.record_lines + each.blank_lines for each in found)
        if reading.layout.lines not in (None, counted) and not self.has_stopped:
            raise lost(f"The file has {reading.layout.lines:,} lines, but {counted:,} are accounted for")
        for table, file in files.items():
            file.records_of_all_tables = sum(each.rows_read for each in found)
            self._tables[table].end(file)
        self._lines_before += max(each.last_line for each in found) if name else 0

    def _validate(self, parse: Parse) -> Stages[tuple[TableWriter, Validated, BlockMeasures]]:
        """This runs in several threads."""
        yield None
        block = parse()
        table = self._tables[block.table]
        yield (waiting := Untyped(block, self._job.manifest.tables[block.table]))
        validated = table.validator.validate(block, waiting.typed)
        if len(table.read.files[-1].findings.opening) < 2:
            validated.findings.opening = first_records(block)
        yield None
        return table, validated, table.stats.measure(validated.good, validated.encoded)

    def finish(self) -> Stages[ConvertResult]:
        is_empty = not any(table.read.files or table.read.refusal for table in self._tables.values())
        for table in self._tables.values():
            table.read.partial = self.has_stopped
            if is_empty:
                table.read.refusal = Fact.failed("not_empty", "Every file in it is empty. Ask for a new export.")
        results = {}
        for name, table in self._tables.items():
            results[name] = yield from table.finish(is_rejected=self._is_rejected)
        result, parts = ConvertResult(self._job, results), self._job.parts
        if self._plaintexts and not any(table.read.refusal or table.read.partial for table in self._tables.values()):
            contents = [self._plaintexts.get(part, part.raw.content) for part in parts]
            result.plaintext = contents[0] if parts[0].file == self._job.delivery.file else joint_content(contents)
        return result


def _short_name(part: str, whole: str) -> str:
    """Return a part's name without the folders that it shares with the name of its set."""
    return part.removeprefix(f"{commonpath([part, whole])}/")


def write_empty(job: Job, table: str, key: str, store: Store) -> StagedFile:
    """Stage a file of no rows, in the schema of the one whose place it takes."""
    with closing(row_writer(job, key, store.begin)) as writer:
        if key.startswith(layout.BRONZE):
            writer.write(_no_bronze_rows(job, table, store))
        else:
            rows = (BAD_ROWS if key.startswith(layout.QUARANTINE) else EXCEPTIONS).empty_table()
            writer.write(with_member(rows, "") if job.manifest.tables[table].format.members else rows)
        return writer.stage()


def _no_bronze_rows(job: Job, table: str, store: Store) -> pa.Table:
    manifest = job.manifest.tables[table]
    for part in job.parts if any(column.kind == "native" for column in manifest.columns) else ():
        with suppress(RawDamaged), open_raw(store, part.raw) as stream:  # Only raw knows their types, unless purged.
            for reading in (each for each in readings(stream, part, job.manifest) if table in each.tables):
                for parse in reading.parses:
                    return RowValidator(manifest).validate(parse()).good.slice(0, 0)
    return no_rows(manifest)
