"""Reduces a column's distinct values and sample to the few figures that are kept."""

import sys

import numpy as np
import pyarrow as pa

from landing.facts.measures.column import STEPS, ColumnMeasures
from landing.facts.measures.distinct import Counts, DistinctValues, count
from landing.facts.measures.sample import LONGEST_BYTES, Sample
from landing.manifest import Column

_COMMON = 10
_CODES = 20
_CATEGORIES = 200
_LEAST_SAMPLED_ROWS = 20
"""How often a value must be in a sample to count as common. Fewer occurrences may be chance."""
_LEVELS = np.linspace(0, 1, STEPS + 1)


def summarise(column: Column, present: int, missing: int, values: DistinctValues, sample: Sample) -> ColumnMeasures:
    least, greatest = _extremes(values)
    is_number = _is_number(sample.values.type)
    return ColumnMeasures(
        name=column.name,
        type=column.type,
        present=present,
        missing=missing,
        min=least[:LONGEST_BYTES],
        max=greatest[:LONGEST_BYTES],
        distinct=min(values.distinct, present),
        common=_counted(values, present) if isinstance(values, Counts) else _sampled(sample),
        counts_estimated=not isinstance(values, Counts),
        quantiles=_quantiles(sample.values, float(least), float(greatest)) if is_number else (),
        quantiles_estimated=is_number and sample.stride > 1,
    )


def _extremes(values: DistinctValues) -> list[str]:
    if isinstance(values, Counts) and pa.types.is_string(values.values.type):
        texts = values.values.to_pylist()
        return [min(texts), max(texts)]  # Characters are in the same order as their bytes in UTF-8.
    return _texts(values.extremes)


def _is_number(of: pa.DataType) -> bool:
    return bool(pa.types.is_integer(of) or pa.types.is_floating(of) or pa.types.is_decimal(of))


def _texts(values: pa.Array) -> list[str]:
    texts: list[str] = (values if pa.types.is_string(values.type) else values.cast(pa.string())).to_pylist()
    return texts


def _counted(counts: Counts, present: int) -> dict[str, int]:
    """Return the commonest values with their counts.

    A column that may hold categories gets all its values, since `drift` looks for new ones.
    """
    most = min(max(present // 2, _CODES), _CATEGORIES) if pa.types.is_string(counts.values.type) else _CODES
    return _commonest(counts, most, 1) if counts.distinct <= most else _commonest(counts, _COMMON, 2)


def _sampled(sample: Sample) -> dict[str, int]:
    seen = _commonest(count(sample.values), _COMMON, _LEAST_SAMPLED_ROWS if sample.stride > 1 else 2)
    return {value: rows * sample.stride for value, rows in seen.items()}


def _commonest(counts: Counts, most: int, least_rows: int) -> dict[str, int]:
    if counts.rows.max(initial=0) < least_rows:
        return {}
    at = (-counts.rows).argsort(kind="stable")[:most]
    at = at[counts.rows[at] >= least_rows]
    found = zip(_texts(counts.values.take(at)), counts.rows[at].tolist(), strict=True)
    return {value: rows for value, rows in found if len(value) <= LONGEST_BYTES}


def _quantiles(values: pa.Array, least: float, greatest: float) -> tuple[float, ...]:
    numbers = (values.cast(pa.float64()) if pa.types.is_decimal(values.type) else values).to_numpy()
    numbers = np.sort(numbers[numbers == numbers])
    if not len(numbers):
        return ()
    found = numbers[(_LEVELS * (len(numbers) - 1) + 0.5).astype(np.intp)].astype(np.float64)
    found[0], found[-1] = least, greatest
    return tuple(np.maximum(np.minimum(found, sys.float_info.max), -sys.float_info.max).tolist())
