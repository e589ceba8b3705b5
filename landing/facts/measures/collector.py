"""Collects the statistics of one file, block by block."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.facts.measures.column import ColumnMeasures
from landing.facts.measures.distinct import DistinctValues, distinct_values, merge
from landing.facts.measures.hashing import offsets
from landing.facts.measures.sample import Sample
from landing.facts.measures.summary import summarise
from landing.facts.observe import present
from landing.manifest import Column, Manifest
from landing.readers.encoded import Encoded

_COMPARED = (
    pa.types.is_string,
    pa.types.is_integer,
    pa.types.is_decimal128,
    pa.types.is_timestamp,
    pa.types.is_date,
    pa.types.is_boolean,
    pa.types.is_float64,
    pa.types.is_float32,
    pa.types.is_time,
    pa.types.is_decimal256,
)


class _Part(NamedTuple):
    """The measures of one column of one block."""

    values: pa.Array
    """Those that are present. With `indices` they are the distinct ones, of which the missing ones are NULL."""
    present: int
    missing: int
    distinct: DistinctValues | None
    indices: NDArray[np.intp] | None = None


BlockMeasures = tuple[_Part, ...]


class StatsCollector:
    """Collects every column's statistics. Call `measure` and then `add` for each block, and `columns` at the end."""

    def __init__(self, manifest: Manifest) -> None:
        self._collectors = [_ColumnCollector(column) for column in manifest.columns]

    def measure(self, good: pa.Table, encoded: Mapping[str, Encoded] | None = None) -> BlockMeasures:
        """Measure one block's good rows, by their distinct values where known. Any thread may call it."""
        known = encoded or {}
        return tuple(
            each.measure_encoded(known[name]) if (name := each.column.name) in known else each.measure(good[name])
            for each in self._collectors
        )

    def add(self, block: BlockMeasures) -> None:
        """Add a measured block to the totals. Call this from one thread, in file order."""
        for collector, part in zip(self._collectors, block, strict=True):
            collector.add(part)

    def columns(self) -> tuple[ColumnMeasures, ...]:
        """Return the statistics of each column, in the manifest's order."""
        return tuple(collector.total() for collector in self._collectors)


class _ColumnCollector:
    def __init__(self, column: Column) -> None:
        self.column = column
        self._present = self._missing = 0
        self._distinct: DistinctValues | None = None
        self._sample = Sample()

    def measure(self, cells: pa.ChunkedArray) -> _Part:
        if not any(test(cells.type) for test in _COMPARED):
            return _Part(pa.nulls(0), len(cells) - cells.null_count, cells.null_count, None)
        values = _filled(cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks(), self.column)
        distinct = distinct_values(_plain(values), self._distinct) if len(values) else None
        return _Part(_plain(values), len(values), len(cells) - len(values), distinct)

    def measure_encoded(self, encoded: Encoded) -> _Part:
        values, is_present = _plain(encoded.distinct), present(encoded.distinct, self.column)
        rows = encoded.rows[np.asarray(is_present)]
        distinct = distinct_values(values.filter(is_present), self._distinct, rows) if len(rows) else None
        filled = pc.if_else(is_present, values, None) if self.column.kind == "string" else values
        return _Part(filled, count := int(rows.sum()), len(encoded.indices) - count, distinct, encoded.indices)

    def add(self, part: _Part) -> None:
        self._present += part.present
        self._missing += part.missing
        if part.distinct:
            self._distinct = merge(self._distinct, part.distinct) if self._distinct else part.distinct
            self._sample.add(part.values, part.present, part.indices)

    def total(self) -> ColumnMeasures:
        if self._distinct:
            return summarise(self.column, self._present, self._missing, self._distinct, self._sample)
        distinct = None if self._present else 0
        return ColumnMeasures(self.column.name, self.column.type, self._present, self._missing, distinct=distinct)


def _filled(values: pa.Array, column: Column) -> pa.Array:
    if len(values) and column.kind == "string":
        edges = offsets(values)
        if column.null_markers or (edges[1:] == edges[:-1]).any():
            return values.filter(present(values, column))
    return values.drop_null() if values.null_count else values


def _plain(values: pa.Array) -> pa.Array:
    """Drop a timestamp's zone and keep it in UTC, since a native column may name a zone unknown to this machine."""
    if pa.types.is_timestamp(values.type) and values.type.tz:
        return values.view(pa.timestamp(values.type.unit))
    return values
