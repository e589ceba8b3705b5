"""Parquet. pyarrow decodes it here as it does in the fast path; all that follows is separate."""

from collections.abc import Iterator
from fractions import Fraction
from typing import IO, Any

from landing.audit.plain.arrays import values_of
from landing.audit.plain.fields import Fields
from landing.audit.plain.packing import seekable
from landing.audit.plain.record import Raw, Record
from landing.audit.plain.tables import Table
from landing.audit.plain.values import Moment


def records(raw: Raw) -> Iterator[Record]:
    fields = Fields(raw.manifest)
    with seekable(raw) as stream:
        rows = _rows(stream, "ms")
        if Table(stream).has_int96:
            rows = map(_joined, rows, _rows(stream, "ns"))
        yield from (fields.record(number, row) for number, row in enumerate(rows, 1))


def _rows(stream: IO[bytes], int96_unit: str) -> Iterator[Any]:
    for batch in Table(stream, int96_unit).batches():
        names = batch.schema.names
        yield from (tuple(zip(names, row, strict=True)) for row in zip(*map(values_of, batch.columns), strict=True))


def _joined(coarse: Any, fine: Any) -> Any:
    """An INT96 comes only as 64 bits: in milliseconds it loses digits, and in nanoseconds it wraps around."""
    if isinstance(coarse, list | tuple):
        return type(coarse)(map(_joined, coarse, fine))
    if not isinstance(coarse, Moment):
        return coarse
    turn = Fraction(2**64, 10**9)
    return Moment(coarse.kind, fine.seconds + round((coarse.seconds - fine.seconds) / turn) * turn)
