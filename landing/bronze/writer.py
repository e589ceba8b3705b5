"""Rows into one staged Parquet file, with their load columns."""

import base64
import io
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from landing.bronze.lineage import LINEAGE_TYPES, Lineage
from landing.digests import CHUNK_BYTES
from landing.errors import ProgramError
from landing.ledger import Part, StagedFile
from landing.readers.encoded import has_narrow_dictionary
from landing.storage import Digester, Upload

ROW_GROUP_BYTES = 32 << 20
_PAGE_ROWS = 1 << 16
_FEW_ROWS = 500
_SAMPLE_ROWS = 1 << 15


class Sink(io.RawIOBase):
    """An upload as a file that pyarrow can write to. It digests the bytes."""

    def __init__(self, upload: Upload | None = None) -> None:
        self.upload = upload
        self.digester = Digester()

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        if self.upload:
            self.digester.update(data)
            self.upload.write(data)
        return len(data)


class _Rows(NamedTuple):
    part: Part
    table: pa.Table
    encoded: frozenset[str]
    """The text columns that the table has as dictionaries."""

    def with_encoded(self, names: frozenset[str]) -> pa.Table:
        """Return the rows with just these columns as dictionaries, since a file has one schema."""
        table = self.table
        for name in names ^ self.encoded:
            column = table[name].dictionary_encode() if name in names else table[name].cast(pa.string())
            table = table.set_column(table.column_names.index(name), name, column)
        return table


class RowWriter:
    """Takes tables with a `_source_line` column, and writes the load columns in its place."""

    def __init__(self, begin: Callable[[], Upload], key: str, lineage: Lineage) -> None:
        self._begin, self._key, self._lineage = begin, key, lineage
        self._sink = Sink()
        self._buffer = pa.BufferedOutputStream(pa.PythonFile(self._sink, "w"), CHUNK_BYTES)
        self._writer: pq.ParquetWriter | None = None
        self._footers: list[pq.FileMetaData] = []
        self._part = lineage.part
        self._encoded: frozenset[str] = frozenset()
        self._waiting: list[_Rows] = []
        self._waiting_bytes = 0
        self._thread: ThreadPoolExecutor | None = None
        self._flushing: Future[None] | None = None

    @property
    def has_schema(self) -> bool:
        return bool(self._writer or self._waiting or self._flushing)

    def start(self, part: Part) -> None:
        """Say which file the next rows come from."""
        self._part = part

    def write(self, table: pa.Table, encoded: Mapping[str, pa.DictionaryArray] | None = None) -> None:
        """Add rows. `encoded` has some of their text columns again, so that Parquet need not encode those."""
        self._waiting_bytes += table.get_total_buffer_size()
        if encoded:
            table = pa.table(dict(zip(table.column_names, table.columns, strict=True)) | dict(encoded))
        self._waiting.append(_Rows(self._part, table, frozenset(encoded or ())))
        if self._waiting_bytes >= ROW_GROUP_BYTES:
            self._thread = self._thread or ThreadPoolExecutor(1)
            self._flushing = self._thread.submit(self._flush, self._take_waiting())

    def _take_waiting(self) -> list[_Rows]:
        """Return the waiting rows once the row group before has been written, so that only two are in memory."""
        if self._flushing:
            self._flushing.result()
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        return waiting

    def _flush(self, waiting: list[_Rows]) -> None:
        if self._writer is None:
            self._encoded = frozenset.intersection(*(rows.encoded for rows in waiting))
        table = pa.concat_tables([rows.with_encoded(self._encoded) for rows in waiting])
        runs = [(rows.part, len(rows.table)) for rows in waiting]
        columns: dict[str, pa.ChunkedArray] = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name == "_source_line":
                columns |= self._lineage.columns(column, runs)
            elif name in self._encoded:  # Parquet would write it plainly from the first chunk with another dictionary.
                columns[name] = column.unify_dictionaries()
            elif not pa.types.is_null(column.type):  # Readers can merge files that lack a column, but not that type.
                columns[name] = column
        table = pa.table(columns)
        if self._writer is None:
            self._sink.upload = self._begin()
            self._writer = _open(self._buffer, table, self._encoded, self._footers)
        write_rows(self._writer, table)

    @cached_property
    def rows_written(self) -> int:
        """Ends the file, which needs at least an empty table, and reads its row count back from the footer."""
        self._end()
        [footer] = self._footers
        if untraced := _untraced_cells(footer):
            raise ProgramError(f"{untraced:,} cells of the load columns are empty. Please report this fault.")
        return int(footer.num_rows)

    def stage(self) -> StagedFile:
        rows = self.rows_written
        assert self._sink.upload
        return StagedFile(self._key, self._sink.upload.stage(), self._sink.digester.content(), rows)

    def _end(self) -> Upload:
        if rest := self._take_waiting():
            self._flush(rest)
        assert self._writer
        assert self._sink.upload
        self._writer.close()
        self._buffer.flush()
        return self._sink.upload

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()
        upload, self._sink.upload = self._sink.upload, None
        if self._writer:
            self._writer.is_open = False  # It may have failed half way, and then closing it would fail again.
        if upload:
            upload.close()


def write_rows(writer: pq.ParquetWriter, rows: pa.Table) -> None:
    """Write one row group, or one for each chunk if readers could not number the values of all in one dictionary."""
    is_narrow = any(map(has_narrow_dictionary, rows.schema.types))
    for group in filter(len, rows.to_batches() if is_narrow else [rows]):
        writer.write(group, row_group_size=len(group))


def _open(
    sink: pa.NativeFile, sample: pa.Table, encoded: frozenset[str], footers: list[pq.FileMetaData]
) -> pq.ParquetWriter:
    candidates = sample.column_names if len(sample) > _FEW_ROWS else ()
    repeating = tuple(name for name in candidates if name != "_source_line" and _repeats(sample[name]))
    options, stored_schema = _settings(sample.schema.serialize().to_pybytes(), repeating, encoded)
    writer = pq.ParquetWriter(sink, sample.schema, metadata_collector=footers, **options)
    writer.add_key_value_metadata({"ARROW:schema": stored_schema})
    return writer


@lru_cache(maxsize=64)
def _settings(serialized: bytes, repeating: tuple[str, ...], encoded: frozenset[str]) -> tuple[dict[str, Any], bytes]:
    """Return the writer's options and the schema to store. The small files of a source all have the same."""
    schema = pa.ipc.read_schema(pa.py_buffer(serialized))
    options = {
        "compression": "zstd",
        "use_dictionary": [f.name for f in schema if f.name in repeating or pa.types.is_dictionary(f.type)],
        "column_encoding": {
            f.name: "DELTA_BINARY_PACKED" for f in schema if f.name not in repeating and _is_counted(f.type)
        },
        "write_batch_size": _PAGE_ROWS,
        "max_rows_per_page": _PAGE_ROWS,
        "store_decimal_as_integer": True,
        "store_schema": False,
    }
    # Readers should see these columns in their plain types, not as the dictionaries that they are written from.
    types = dict.fromkeys(encoded, pa.string()) | LINEAGE_TYPES
    plain = pa.schema([field.with_type(types.get(field.name, field.type)) for field in schema])
    return options, base64.b64encode(plain.serialize())


def _repeats(column: pa.ChunkedArray) -> bool:
    """A dictionary of unique ids costs time and bytes, so only columns that repeat their values get one."""
    if isinstance(column.type, pa.BaseExtensionType | pa.DictionaryType) or pa.types.is_nested(column.type):
        return False
    sample = column.slice(0, _SAMPLE_ROWS)
    return bool(len(pc.unique(sample)) < 0.6 * len(sample))


def _is_counted(of: pa.DataType) -> bool:
    """Whether Parquet holds it as an integer."""
    return bool(
        pa.types.is_int64(of) or pa.types.is_timestamp(of) or (pa.types.is_decimal128(of) and of.precision <= 18)
    )


def _untraced_cells(footer: pq.FileMetaData) -> int:
    schema = footer.schema
    indices = [i for i in range(footer.num_columns) if schema.column(i).path in LINEAGE_TYPES]
    filled = 0
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for statistics in (group.column(index).statistics for index in indices):
            filled += group.num_rows - statistics.null_count if statistics and statistics.has_null_count else 0
    return int(footer.num_rows * len(LINEAGE_TYPES) - filled)
