"""One table's rows as they go by: to bronze or quarantine, to the statistics, and to the soft facts."""

from collections.abc import Callable, Mapping
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from landing import layout
from landing.bronze.difference import FILE_COLUMNS, Difference
from landing.bronze.job import Job, TableJob, TableResult
from landing.bronze.lineage import Lineage
from landing.bronze.natives import native_types
from landing.bronze.rows import exact_number, no_rows
from landing.bronze.scratch import ScratchWriter
from landing.bronze.stages import Stages
from landing.bronze.stored import read_rows
from landing.bronze.validate import RowValidator, Validated
from landing.bronze.writer import RowWriter
from landing.errors import ProgramError
from landing.facts.catalogue import soft_columns
from landing.facts.findings import FileRead, ReadResult
from landing.facts.measures import BlockMeasures, StatsCollector
from landing.readers import Unacceptable
from landing.readers.encoded import Encoded
from landing.storage import Store, Upload

Begin = Callable[[str], Upload]


def row_writer(job: Job, key: str, begin: Begin) -> RowWriter:
    lineage = Lineage(job.delivery.source, job.parts[0], job.batch_id, job.loaded_at, job.manifest.version)
    return RowWriter(partial(begin, key), key, lineage)


def lost(counts: str) -> ProgramError:
    """Every record must be accounted for. Only a fault of this program can break that, and it must never pass."""
    return ProgramError(f"{counts}. Please report this fault.")


class TableWriter:
    def __init__(self, job: Job, table: TableJob, store: Store, begin: Begin) -> None:
        self._manifest, self.read = job.manifest.tables[table.name], ReadResult()
        self.validator = RowValidator(self._manifest, job.summed, job.is_from_format_1)
        self.stats = StatsCollector(self._manifest)
        self._scratch_key, self._soft_columns = layout.scratch_key(), soft_columns(self._manifest, job.manifest)
        quarantine_key = job.key_in(layout.quarantine_folder(job.delivery.source, table.name))
        self._writers = [row_writer(job, key, begin) for key in (table.bronze_key, quarantine_key)]
        self._bronze, self._quarantine = self._writers
        self._scratch = ScratchWriter(partial(begin, self._scratch_key))
        self._schema: pa.Schema | None = None
        self._texts = {column.name for column in self._manifest.columns if column.kind == "string"}
        self._no_rows: pa.Table | None = None
        self._difference, self._is_new_major = None, table.unchanged_columns is not None
        if table.compare_key:
            names = table.unchanged_columns or [
                c.name for c in self._manifest.columns if table.unchanged_columns is None
            ]
            files = FILE_COLUMNS[: 1 + bool(self._manifest.format.members)]
            self._difference = Difference(read_rows(store, table.compare_key, self._manifest, [*names, *files]))

    def start(self, file: FileRead) -> None:
        self.read.files.append(file)
        for writer in self._writers:
            writer.start(file.part)
        if self._difference:
            self._difference.start(file)

    def add(self, validated: Validated, measures: BlockMeasures, *, is_rejected: bool) -> None:
        if len(good := validated.good):
            self._schema = self._schema or good.schema
            good = good if good.schema == self._schema else _in_schema(good, self._schema)
        self.read.files[-1].findings.add(validated.findings)
        self.stats.add(measures)
        if validated.bad is not None:
            self._quarantine.write(validated.bad)
        if not len(good):  # It must not decide the types of `native` columns, unless no other block does.
            self._no_rows = good
        elif not is_rejected:
            self._write_good(good, validated.encoded)

    def end(self, file: FileRead) -> None:
        manifest, trailer = self._manifest, file.layout.trailer
        given = (name for name in manifest.trailer_totals if trailer.get(name) is not None)
        file.trailer_totals = {name: exact_number(trailer[name], manifest.column(name), manifest) for name in given}

    def _write_good(self, good: pa.Table, encoded: Mapping[str, Encoded]) -> None:
        texts = {name: each.array for name, each in encoded.items() if name in self._texts}
        self._bronze.write(good, texts)
        self.read.native_types |= native_types(good, self._manifest)
        if self._soft_columns:
            self._scratch.write(self._counted_on(good.select(self._soft_columns)))
        if self._difference:
            self._difference.add(good)

    def _counted_on(self, rows: pa.Table) -> pa.Table:
        """Count the lines on through all of a delivery's files, so that the soft facts can tell every row by one."""
        lines_before = self.read.files[-1].lines_before if self.read.files else 0
        for name in ("_source_line", *["_parent_line"] * bool(self._manifest.parent)) if lines_before else ():
            if name in rows.column_names:
                rows = rows.set_column(rows.column_names.index(name), name, pc.add(rows[name], lines_before))
        return rows

    def finish(self, *, is_rejected: bool) -> Stages[TableResult]:
        read, result = self.read, TableResult(self.read)
        read.add_up_files()
        if read.refusal:
            return result
        yield None
        read.columns = self.stats.columns()
        yield None
        read.rows_quarantined = self._quarantine.rows_written if read.findings.bad_rows else 0
        if not (is_rejected or read.partial):
            if not self._bronze.has_schema:
                self._write_good(no_rows(self._manifest) if self._no_rows is None else self._no_rows, {})
            read.rows_written = self._bronze.rows_written
            if (written := read.rows_written + read.rows_quarantined) != read.findings.rows_read:
                raise lost(f"{read.findings.rows_read:,} records were read, but {written:,} written")
            if self._difference:
                result.rows_changed = self._difference.rows()
                read.changed_values = self._difference.changed_values if self._is_new_major else None
            if self._soft_columns:
                self._scratch.show()
                result.scratch_key = self._scratch_key
            yield None
            result.bronze = self._bronze.stage()
        result.quarantine = self._quarantine.stage() if read.findings.bad_rows else None
        return result

    def close(self) -> None:
        for writer in self._writers:
            writer.close()
        self._scratch.close()


def _in_schema(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The files of one delivery share a bronze file, so their `native` columns must agree in type, or be empty."""
    for at, field in enumerate(schema):
        if rows[field.name].type != field.type and rows[field.name].null_count < len(rows):
            message = f"{field.name} has another type than in the files before it, and one column cannot be both."
            raise Unacceptable("types", f"{message} Declare its `type`.")
        if rows[field.name].type != field.type:
            rows = rows.set_column(at, field, pa.nulls(len(rows), field.type))
    return rows
