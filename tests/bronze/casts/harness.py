"""Cast a list of cells and give each one's outcome as a plain value."""

import json
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa

from landing.bronze.casts import arrow_type, cast, explain
from tests.manifests import col, manifest

BAD = "bad"


class Kept(NamedTuple):
    """A value whose text also goes to `_original`."""

    value: Any


@cache
def _declared(text):
    type, keys = json.loads(text)
    format = {key: keys.pop(key) for key in ("decimal", "thousands") if key in keys}
    parsed = manifest([col("v", type, **keys)], format={"type": "parquet"} if type == "native" else format)
    return parsed.columns[0], parsed.format


def declare(type, **keys):
    """The column and the format. `decimal` and `thousands` go to the latter."""
    return _declared(json.dumps([type, {key: value for key, value in keys.items() if value is not None}]))


def outcomes(cells, type, plain=None, **keys):
    """For each cell BAD, Kept(value) or the value. Types of nanoseconds give integers, and floats their repr."""
    column, format = declare(type, **keys)
    array = pa.array(["7", None, "x", *cells, "7"], pa.string())[3:-1]
    typed = cast(array, column, format, None if plain is None else pa.array([True, *plain])[1:])
    typed.values.validate(full=True)
    assert typed.values.type == arrow_type(column)
    assert all(mask is None or mask.any() for mask in (typed.bad, typed.keep))
    found = []
    for row, value in enumerate(_values(typed.values, column)):
        kept = typed.keep is not None and typed.keep[row]
        if typed.bad is not None and typed.bad[row]:
            assert (value, kept) == (None, False)
            assert explain(cells[row], column, format, bool(plain and plain[row])).endswith(".")
            found.append(BAD)
        else:
            found.append(Kept(value) if kept else value)
    return found


def outcome(cell, type, **keys):
    """One cell's outcome, which must not depend on its company."""
    [alone] = outcomes([cell], type, **keys)
    assert outcomes(["?"] * 3 + [cell, ""], type, **keys)[3] == alone
    return alone


def _values(array, column):
    if column.kind == "float":
        return [None if value is None else repr(value) for value in array.to_pylist()]
    if column.kind == "decimal":
        return [None if text is None else Decimal(text) for text in array.cast(pa.string()).to_pylist()]
    return (array.cast(pa.int64()) if column.type.endswith("(9)") else array).to_pylist()
