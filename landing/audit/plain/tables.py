"""Reads the rows of bronze and quarantine files, and checks a bronze file's schema."""

import math
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from landing.audit.plain.arrays import counts, values_of
from landing.manifest import Column, Manifest

Row = dict[str, Any]

ALL = slice(0, None)

_BATCH_CELLS, _COLUMN_BATCH_CELLS = 20_000, 500_000
_SAMPLE_ROWS, _FEW_ROWS, _MOST_ROWS = 32, 1000, 1 << 15
_BATCH_BYTES = 4 << 20
_BUFFER_BYTES = 64 << 10
_DEEPEST_SCHEMA = 1000
_ADDED_TYPES = {
    **dict.fromkeys(("_parent_line", "_lsn", "_xid"), pa.int64()),
    "_committed_at": pa.timestamp("us", "UTC"),
    "_unsent": pa.list_(pa.string()),
}
_LOAD_TYPES = {
    "_source": pa.string(),
    "_source_file": pa.string(),
    "_source_line": pa.int64(),
    "_raw_path": pa.string(),
    "_raw_checksum": pa.string(),
    "_batch_id": pa.string(),
    "_loaded_at": pa.timestamp("us", "UTC"),
    "_schema_version": pa.string(),
}


class Table:
    """An open Parquet file."""

    def __init__(self, stream: IO[bytes], int96_unit: str | None = None) -> None:
        self._open = partial(
            pq.ParquetFile,
            stream,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
            schema_depth_limit=_DEEPEST_SCHEMA,
        )
        self._file = self._open()
        self.schema: pa.Schema = self._file.schema_arrow
        self.row_count: int = self._file.metadata.num_rows
        self.metadata: dict[bytes, bytes] = self._file.metadata.metadata or {}
        self.has_int96 = any(leaf.physical_type == "INT96" for leaf in self._file.schema)

    def rows(self, names: list[str]) -> Iterator[Row]:
        """Yield these columns of each row."""
        return (
            row for batch in _batches(self._file, names, ALL, _BATCH_CELLS // len(names)) for row in as_rows(batch, ())
        )

    def columns(self, names: list[str], rows: slice = ALL) -> Iterator[pa.RecordBatch]:
        """Yield these columns of these rows, in large batches."""
        most_rows = _COLUMN_BATCH_CELLS // len(names)
        if self.row_count > _FEW_ROWS:  # The file's own sizes count a long text that repeats only once.
            for sample in islice(_batches(self._file, names, rows, _SAMPLE_ROWS), 1):
                most_rows = min(most_rows, _BATCH_BYTES * len(sample) // max(sample.nbytes, 1))
        return _batches(self._file, names, rows, most_rows)

    def combinations(self, names: list[str], rows: slice = ALL) -> set[tuple[object, ...]]:
        """Return each combination of values that one of these rows has in columns that repeat a few values."""
        texts = [name for name in names if self.schema.field(name).type == pa.string()]
        found: set[tuple[object, ...]] = set()
        for batch in _batches(self._open(read_dictionary=texts), names, rows, _MOST_ROWS):
            if all(map(_is_constant, batch.columns)):
                distinct = batch[:1]
            else:
                distinct = pa.table(batch).group_by(names, use_threads=False).aggregate([])
            found.update(zip(*(distinct[name].to_pylist() for name in names), strict=True))
        return found

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Yield all rows in small batches."""
        return _batches(self._file, None, ALL, _BATCH_CELLS // max(len(self.schema), 1))


def as_rows(batch: pa.RecordBatch, natives: Collection[str]) -> Iterator[Row]:
    """Yield each row of a batch. One of the `natives` that the file leaves out is NULL."""
    names = batch.schema.names
    left_out = dict.fromkeys({*natives} - {*names})
    columns = [values_of(batch[n]) if n in natives else counts(batch[n]).to_pylist() for n in names]
    return (dict(zip(names, values, strict=True), **left_out) for values in zip(*columns, strict=True))


def _batches(file: pq.ParquetFile, names: list[str] | None, rows: slice, most_rows: int) -> Iterator[pa.RecordBatch]:
    """Batches are smaller where the rows are wide or long."""
    at, stop = 0, rows.stop or math.inf
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        if at >= stop or (rows.start and at + group.num_rows <= rows.start):
            at += group.num_rows
            continue
        by_size = _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
        size = max(min(most_rows, by_size, _MOST_ROWS), 1)
        for batch in file.iter_batches(size, [index], names, use_threads=False):
            if len(wanted := batch[max(rows.start - at, 0) : min(stop - at, len(batch))]):
                yield wanted
            if (at := at + len(batch)) >= stop:
                return


def _is_constant(column: pa.Array) -> bool:
    values = column.indices if pa.types.is_dictionary(column.type) else counts(column)
    return not values.null_count and bool(((numbers := values.to_numpy(zero_copy_only=False)) == numbers[0]).all())


def schema_faults(schema: pa.Schema, manifest: Manifest) -> list[str]:
    """Return how a bronze file's schema differs from the manifest. A `native` column may be left out."""
    held = {*schema.names}
    wanted = {c.name: _type(c) for c in manifest.columns if c.kind != "native" or c.name in held}
    wanted |= {name: _ADDED_TYPES.get(name, pa.string()) for name in manifest.added_columns}
    wanted |= {**_LOAD_TYPES, "_original": pa.map_(pa.string(), pa.string())}
    if schema.names != [*wanted]:
        return ["its columns are not the manifest's, in order, followed by the load columns"]
    differing = (name for name, type in wanted.items() if type is not None and schema.field(name).type != type)
    return [f"{name} is not of type {wanted[name]}" for name in differing]


def _type(column: Column) -> pa.DataType | None:
    precision, scale = column.parsed_type.precision, column.parsed_type.scale
    if column.kind == "decimal":
        return (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)
    unit = "ns" if precision == 9 else "us"
    return {
        "string": pa.string(),
        "json": pa.string(),
        "int": pa.int64(),
        "float": pa.float64(),
        "bool": pa.bool_(),
        "date": pa.date32(),
        "timestamp": pa.timestamp(unit, "UTC"),
        "local_timestamp": pa.timestamp(unit),
        "time": pa.time64(unit),
        "native": None,
    }[column.kind]
