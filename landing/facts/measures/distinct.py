"""Tracks a column's distinct values: each with its count while they are few, and after that only in a sketch.

The result depends on the values alone, not on the block at which counting gives way to the sketch.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.facts.measures.hashing import Hashes, first_words, hashes, offsets

FEW = 1024
_FEW_BYTES = 2**20
_SKETCHED = 2048
_ALL = np.uint64(2**64 - 1)


class Counts(NamedTuple):
    """A column's distinct values, with the exact number of rows of each."""

    values: pa.Array
    """Each value once, in the order of first occurrence."""
    rows: NDArray[np.int64]

    @property
    def distinct(self) -> int:
        return len(self.rows)

    @property
    def extremes(self) -> pa.Array:
        return _extremes(self.values)


class Sketch(NamedTuple):
    """A k-minimum-values sketch, which estimates how many distinct values there are."""

    least_hashes: Hashes
    """The smallest hashes, in ascending order. The closer they lie together, the more values there are."""
    extremes: pa.Array
    """The least and the greatest value."""

    @property
    def ceiling(self) -> np.uint64:
        """The greatest hash that can still enter the sketch."""
        return _ALL if len(self.least_hashes) < _SKETCHED else np.uint64(self.least_hashes[-1])

    @property
    def distinct(self) -> int:
        if len(self.least_hashes) < _SKETCHED:
            return len(self.least_hashes)
        return (_SKETCHED - 1) * 2**64 // int(self.ceiling)


DistinctValues = Counts | Sketch


def count(values: pa.Array) -> Counts:
    distinct, rows = values.value_counts().flatten()
    return Counts(distinct, rows.to_numpy())


def distinct_values(
    values: pa.Array, so_far: DistinctValues | None, rows: NDArray[np.int64] | None = None
) -> DistinctValues:
    """Count or sketch a block's values, none of which may be NULL.

    `so_far` is the result for earlier blocks. It only saves work, and may be any number of blocks behind.
    With `rows`, they are the values of distinct cells, and it says how many rows have each.
    """
    if isinstance(so_far, Sketch):
        return _sketch(values, so_far.ceiling)
    if rows is None:
        return _within_bounds(count(values))
    return _within_bounds(Counts(values, rows) if pa.types.is_string(values.type) else _added_up(values, rows))


def merge(earlier: DistinctValues, later: DistinctValues) -> DistinctValues:
    """Combine the results for two parts of a column."""
    if isinstance(earlier, Counts) and isinstance(later, Counts):
        both = pa.concat_arrays([earlier.values, later.values])
        return _within_bounds(_added_up(both, np.concatenate([earlier.rows, later.rows])))
    one, other = (part if isinstance(part, Sketch) else _sketch(part.values) for part in (earlier, later))
    found = np.concatenate([one.least_hashes, other.least_hashes])
    found.sort(kind="stable")  # This sort makes use of runs that are already in order.
    return Sketch(_least(found), _extremes(pa.concat_arrays([one.extremes, other.extremes])))


def _added_up(values: pa.Array, rows: NDArray[np.int64]) -> Counts:
    encoded = values.dictionary_encode()
    return Counts(encoded.dictionary, np.bincount(encoded.indices.to_numpy(), rows).astype(np.int64))


def _within_bounds(counts: Counts) -> DistinctValues:
    is_bulky = pa.types.is_string(counts.values.type) and offsets(counts.values)[-1] > _FEW_BYTES
    return _sketch(counts.values) if counts.distinct > FEW or is_bulky else counts


def _sketch(values: pa.Array, ceiling: np.uint64 = _ALL) -> Sketch:
    found = hashes(values)
    return Sketch(_least(np.sort(found[found <= ceiling])), _extremes(values))


def _least(ascending: Hashes) -> Hashes:
    is_new = np.ones(len(ascending), np.bool_)
    is_new[1:] = ascending[1:] != ascending[:-1]
    return ascending[is_new][:_SKETCHED].copy()


def _extremes(values: pa.Array) -> pa.Array:
    if pa.types.is_string(values.type) and len(values) > FEW:
        openings = first_words(values)  # Arrow compares texts one by one, so it gets only those that start like these.
        values = values.take(np.flatnonzero((openings == openings.min()) | (openings == openings.max())))
    found = pc.min_max(values)
    return pa.array([found[0], found[1]], values.type)
