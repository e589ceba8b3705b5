"""Measuring one file, block by block."""

from typing import NamedTuple

import pyarrow as pa

from landing.facts.measures.census import Census, merge, take_census
from landing.facts.measures.column import ColumnMeasures
from landing.facts.measures.hashing import offsets
from landing.facts.measures.sample import Sample
from landing.facts.measures.summary import summarise
from landing.facts.observe import present
from landing.manifest import Column, Manifest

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
    """One column of one block."""

    values: pa.Array
    missing: int
    census: Census | None


BlockMeasures = tuple[_Part, ...]


class Gauge:
    def __init__(self, manifest: Manifest) -> None:
        self._tallies = [_Tally(column) for column in manifest.columns]

    def measure(self, good: pa.Table) -> BlockMeasures:
        """Safe in any thread. Changes nothing."""
        return tuple(tally.measure(good[tally.column.name]) for tally in self._tallies)

    def add(self, block: BlockMeasures) -> None:
        """From one thread, in file order."""
        for tally, part in zip(self._tallies, block, strict=True):
            tally.add(part)

    def columns(self) -> tuple[ColumnMeasures, ...]:
        return tuple(tally.total() for tally in self._tallies)


class _Tally:
    def __init__(self, column: Column) -> None:
        self.column = column
        self._present = self._missing = 0
        self._census: Census | None = None
        self._sample = Sample()

    def measure(self, cells: pa.ChunkedArray) -> _Part:
        if not any(test(cells.type) for test in _COMPARED):
            return _Part(pa.nulls(len(cells) - cells.null_count), cells.null_count, None)
        values = _filled(cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks(), self.column)
        census = take_census(_plain(values), self._census) if len(values) else None
        return _Part(_plain(values), len(cells) - len(values), census)

    def add(self, part: _Part) -> None:
        self._present += len(part.values)
        self._missing += part.missing
        if part.census:
            self._census = merge(self._census, part.census) if self._census else part.census
            self._sample.add(part.values)

    def total(self) -> ColumnMeasures:
        if self._census:
            return summarise(self.column, self._present, self._missing, self._census, self._sample)
        distinct = None if self._present else 0
        return ColumnMeasures(self.column.name, self.column.type, self._present, self._missing, distinct=distinct)


def _filled(values: pa.Array, column: Column) -> pa.Array:
    if len(values) and column.kind == "string":
        edges = offsets(values)
        if column.null_markers or (edges[1:] == edges[:-1]).any():
            return values.filter(present(values, column))
    return values.drop_null() if values.null_count else values


def _plain(values: pa.Array) -> pa.Array:
    """Instants as UTC with no zone, since a native column may name a zone that this machine does not know."""
    if pa.types.is_timestamp(values.type) and values.type.tz:
        return values.view(pa.timestamp(values.type.unit))
    return values
