"""Reduces a column's distinct values and sample to the few figures that are kept."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    if isinstance(values, Counts):
        texts = _texts(values.values)
        (least, greatest), common = _extremes(values, texts), _counted(values, texts, present)
    else:
        (least, greatest), common = _texts(values.extremes), _sampled(sample)
    is_number = _is_number(sample.values.type)
    return ColumnMeasures(
        name=column.name,
        type=column.type,
        present=present,
        missing=missing,
        min=least[:LONGEST_BYTES],
        max=greatest[:LONGEST_BYTES],
        distinct=min(values.distinct, present),
        common=common,
        counts_estimated=not isinstance(values, Counts),
        quantiles=_quantiles(sample.values, float(least), float(greatest)) if is_number else (),
        quantiles_estimated=is_number and sample.stride > 1,
    )


def _extremes(counts: Counts, texts: list[str]) -> list[str]:
    if pa.types.is_string(counts.values.type):
        return [min(texts), max(texts)]  # Characters are in the same order as their bytes in UTF-8.
    if pa.types.is_floating(counts.values.type):  # NaN has no place in the order.
        return _texts(counts.extremes)
    order = pc.array_sort_indices(counts.values).to_numpy()
    return [texts[order[0]], texts[order[-1]]]


def _is_number(of: pa.DataType) -> bool:
    return bool(pa.types.is_integer(of) or pa.types.is_floating(of) or pa.types.is_decimal(of))


def _texts(values: pa.Array) -> list[str]:
    texts: list[str] = (values if pa.types.is_string(values.type) else values.cast(pa.string())).to_pylist()
    return texts


def _counted(counts: Counts, texts: list[str], present: int) -> dict[str, int]:
    """Return the commonest values with their counts.

    A column that may hold categories gets all its values, since `drift` looks for new ones.
    """
    most = min(max(present // 2, _CODES), _CATEGORIES) if pa.types.is_string(counts.values.type) else _CODES
    listed = (most, 1) if counts.distinct <= most else (_COMMON, 2)
    return _commonest(texts, counts.rows.tolist(), *listed)


def _sampled(sample: Sample) -> dict[str, int]:
    values, rows = count(sample.values)
    seen = _commonest(_texts(values), rows.tolist(), _COMMON, _LEAST_SAMPLED_ROWS if sample.stride > 1 else 2)
    return {value: rows * sample.stride for value, rows in seen.items()}


def _commonest(texts: list[str], rows: list[int], most: int, least_rows: int) -> dict[str, int]:
    if max(rows, default=0) < least_rows:
        return {}
    order = sorted(range(len(rows)), key=rows.__getitem__, reverse=True)[:most]
    return {texts[at]: rows[at] for at in order if rows[at] >= least_rows and len(texts[at]) <= LONGEST_BYTES}


def _quantiles(values: pa.Array, least: float, greatest: float) -> tuple[float, ...]:
    numbers = (values.cast(pa.float64()) if pa.types.is_decimal(values.type) else values).to_numpy()
    numbers = np.sort(numbers[numbers == numbers])
    if not len(numbers):
        return ()
    found = numbers[(_LEVELS * (len(numbers) - 1) + 0.5).astype(np.intp)].astype(np.float64)
    found[0], found[-1] = least, greatest
    return tuple(np.maximum(np.minimum(found, sys.float_info.max), -sys.float_info.max).tolist())
