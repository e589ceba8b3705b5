"""The rows of a bronze or quarantine file as Python values, and what its columns have to be."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from landing.manifest import Column, Manifest

Row = dict[str, Any]

_BATCH_CELLS = 20_000
_BUFFER_BYTES = 64 << 10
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
    def __init__(self, stream: BinaryIO) -> None:
        self._file = pq.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        self.schema: pa.Schema = self._file.schema_arrow
        self.row_count: int = self._file.metadata.num_rows

    def rows(self, names: list[str]) -> Iterator[Row]:
        """Dates and times come as their counts, since Python's own stop at microseconds."""
        for batch in self._batches(names):
            columns = [_counted(batch[name]).to_pylist() for name in names]
            yield from (dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True))

    def unlike(self, constants: Mapping[str, object]) -> set[str]:
        """The columns that do not hold their constant in every row."""
        batches = self._batches([*constants])
        return {n for batch in batches for n, value in constants.items() if batch[n].unique().to_pylist() != [value]}

    def _batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        """None crosses a row group, whose size is bounded in bytes and so holds few rows if they are long."""
        rows = max(_BATCH_CELLS // len(names), 1)
        for group in range(self._file.num_row_groups):
            yield from filter(len, self._file.iter_batches(rows, [group], names, use_threads=False))


def _counted(values: pa.Array) -> pa.Array:
    if pa.types.is_temporal(values.type):
        return values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
    return values


def schema_faults(schema: pa.Schema, manifest: Manifest) -> list[str]:
    wanted = {column.name: _type(column) for column in manifest.columns}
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
