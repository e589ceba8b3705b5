"""A column whose cells repeat, as its distinct cells. What depends on a cell alone is then worked out once for each."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_SAMPLED_CELLS = 512
_MOST_DISTINCT = 0.85


class Encoded(NamedTuple):
    array: pa.DictionaryArray
    """The column as Parquet takes it, with no NULL in its dictionary."""
    distinct: pa.Array
    """Each cell once, in the order of first occurrence, and then NULL if any cell is."""
    indices: NDArray[np.intp]
    """For each row, the place of its cell in `distinct`."""
    rows: NDArray[np.int64]
    """For each of `distinct`, how many rows have it."""


def encode(cells: pa.Array) -> Encoded | None:
    """Return None unless the cells are text, and enough of the first ones are repeats."""
    if cells.type != pa.string() or len(cells[:_SAMPLED_CELLS].unique()) > _MOST_DISTINCT * _SAMPLED_CELLS:
        return None
    array = cells.dictionary_encode()
    distinct, indices = array.dictionary, array.indices
    if array.null_count:
        distinct, indices = pa.concat_arrays([distinct, pa.nulls(1, pa.string())]), indices.fill_null(len(distinct))
    places = indices.to_numpy().astype(np.intp)
    return Encoded(array, distinct, places, np.bincount(places))


def has_narrow_dictionary(of: pa.DataType) -> bool:
    """Return whether two arrays of this type may have more distinct values together than its indices can number."""
    if pa.types.is_dictionary(of):
        return bool(of.index_type.bit_width < 32)
    if isinstance(of, pa.BaseExtensionType):
        return has_narrow_dictionary(of.storage_type)
    return any(has_narrow_dictionary(of.field(at).type) for at in range(of.num_fields))
