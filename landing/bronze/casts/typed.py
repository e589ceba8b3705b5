"""Casts a column: handles spaces, empty cells and null markers for every type, and calls the type's parser."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.bronze.casts.booleans import parse_booleans
from landing.bronze.casts.cells import SPACES, ZERO, Cells, Mask, Numbers, Parsed, to_arrow, to_mask, to_numpy
from landing.bronze.casts.digits import MAX_DIGITS
from landing.bronze.casts.json_text import NESTING, parse_json
from landing.bronze.casts.money import bare_amounts, has_money_marks
from landing.bronze.casts.notation import Notation
from landing.bronze.casts.numbers import decimal_type, parse_bare_integers, parse_decimals, parse_floats, parse_integers
from landing.bronze.casts.respelling import can_be_respelled, respell
from landing.bronze.casts.times import parse_times
from landing.bronze.casts.unscaled import parse_base64
from landing.manifest import Column, Format
from landing.readers.encoded import Encoded

_SIMPLE_TYPES = {
    "string": pa.string(),
    "json": pa.string(),
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "date": pa.date32(),
}
_NONE = np.zeros(0, bool)


@dataclass
class Typed:
    """One column of a block after casting."""

    values: pa.Array
    """The typed values, with NULL where the cell is absent, empty, a marker or bad."""
    bad: Mask | None
    """The cells that do not fit the type, or None when there is none."""
    keep: Mask | None
    """The cells whose text must go to `_original`. None when there is none."""
    empty: int
    """How many cells are null, empty or only spaces. In a string column spaces are text."""
    markers: dict[str, int]
    """For each of the column's `null_markers`, how many cells were it. In a string column they stay text."""
    distinct: pa.Array | None = None
    """Of a column that was cast by its distinct cells, the value of each."""


def arrow_type(column: Column) -> pa.DataType:
    """Return the column's type in bronze. It must not be `native`, whose type comes from the file."""
    of = column.parsed_type
    unit = "ns" if of.precision == 9 else "us"
    match of.kind:
        case "decimal":
            return decimal_type(of.precision, of.scale)
        case "timestamp":
            return pa.timestamp(unit, "UTC")
        case "local_timestamp":
            return pa.timestamp(unit)
        case "time":
            return pa.time64(unit)
    return _SIMPLE_TYPES[of.kind]


class _Cast(NamedTuple):
    """As `Typed`, but with the empty cells and the markers marked and not yet counted."""

    values: pa.Array
    bad: Mask
    keep: Mask
    empty: Mask
    markers: dict[str, Mask]

    def counted(self, count: Callable[[Mask], int] = lambda cells: int(np.count_nonzero(cells))) -> Typed:
        markers = {marker: count(cells) for marker, cells in self.markers.items()}
        return Typed(self.values, _if_any(self.bad), _if_any(self.keep), count(self.empty), markers)


def cast(
    cells: pa.Array, column: Column, format: Format, plain: pa.Array | None = None, *, nesting: int = NESTING
) -> Typed:
    """Type one column of a block. Never raises on data, and may run in several threads at once.

    `plain` marks the cells that the reader spelled itself. `nesting` is how deep a `json` cell may go.
    """
    if column.kind == "native":
        return Typed(cells, None, None, cells.null_count, dict.fromkeys(column.null_markers, 0))
    if not len(cells):
        return Typed(pa.array([], arrow_type(column)), None, None, 0, dict.fromkeys(column.null_markers, 0))
    return _cast(cells, column, format, plain, nesting).counted()


def cast_encoded(
    cells: pa.Array, encoded: Encoded, column: Column, format: Format, *, is_plain: bool, nesting: int
) -> Typed:
    """Give what `cast` would, by typing each distinct cell once. The reader spelled all of the cells, or none."""
    plain = pa.repeat(True, len(encoded.distinct)) if is_plain else None
    once = _cast(encoded.distinct, column, format, plain, nesting).counted(lambda some: int(encoded.rows[some].sum()))
    bad, keep = (None if mask is None else mask.take(encoded.indices) for mask in (once.bad, once.keep))
    values = cells if column.kind == "string" else _spread(once.values, encoded.indices)
    return replace(once, values=values, bad=bad, keep=keep, distinct=once.values)


def are_bare_integers(cells: Cells, column: Column) -> bool:
    """Return whether an `int` column has only digits, and few. Such are quicker to type than to encode."""
    if column.kind != "int" or has_money_marks(column) or not len(cells.data):
        return False
    return bool(cells.data.min() >= ZERO and cells.data.max() <= ZERO + 9 and cells.lengths.max() < MAX_DIGITS)


def _spread(values: pa.Array, indices: Numbers) -> pa.Array:
    """Take values by their indices. Where some are NULL, numpy does that several times as fast as Arrow."""
    if pa.types.is_string(values.type):
        return values.take(indices)
    stored = to_mask(values) if pa.types.is_boolean(values.type) else to_numpy(values, _storage(values.type))
    valid = to_mask(values.is_valid()).take(indices) if values.null_count else None
    return to_arrow(stored.take(indices), values.type, valid)


def cast_together(
    pieces: Sequence[pa.Array], column: Column, format: Format, plain: Sequence[pa.Array], *, nesting: int
) -> Iterator[Typed]:
    """Yield what `cast` would give for each of several short arrays of text, at about the cost of one."""
    whole = _cast(pa.concat_arrays(pieces), column, format, pa.concat_arrays(plain) if plain else None, nesting)
    for piece, end in zip(pieces, accumulate(map(len, pieces)), strict=True):
        start = end - len(piece)
        values = piece if column.kind == "string" else whole.values.slice(start, len(piece))
        markers = {marker: cells[start:end] for marker, cells in whole.markers.items()}
        bad, keep, empty = whole.bad[start:end], whole.keep[start:end], whole.empty[start:end]
        yield _Cast(values, bad, keep, empty, markers).counted()


def _cast(cells: pa.Array, column: Column, format: Format, plain: pa.Array | None, nesting: int) -> _Cast:
    text = Cells(cells) if column.kind == "string" else _trimmed(Cells(cells))
    filled = text.lengths > 0
    if cells.null_count:
        filled &= to_mask(cells.is_valid())
    marked, markers = _find_markers(text, filled, column)
    if column.kind == "string":
        return _Cast(cells, _NONE, _NONE, ~filled, markers)

    wanted = filled & ~marked
    if are_bare_integers(text, column):
        values, is_padded = parse_bare_integers(text, wanted)
        return _Cast(values, _NONE, is_padded | marked, ~filled, markers)
    if has_money_marks(column):
        bare = bare_amounts(text.array, column, format)
        text = Cells(bare if plain is None else pc.if_else(plain, text.array, bare))
    of = arrow_type(column)
    parsed = Parsed.nothing(len(cells), _storage(of))
    groups = {False: wanted} if plain is None else {False: wanted & ~to_mask(plain), True: wanted & to_mask(plain)}
    for is_plain, chosen in groups.items():
        parsed = parsed.fill(chosen, text, partial(_parse, column, format, is_plain, nesting))
    if can_be_respelled(column):
        parsed = parsed.fill(groups[False] & ~parsed.ok, text, partial(_parse_respelled, column, format))
    values = _only(cells, parsed.ok) if column.kind == "json" else to_arrow(parsed.values, of, parsed.ok)
    return _Cast(values, wanted & ~parsed.ok, parsed.keep & parsed.ok | marked, ~filled, markers)


def _parse(column: Column, format: Format, plain: bool, nesting: int, cells: Cells) -> Parsed:
    of = column.parsed_type
    formats = () if plain else column.formats
    match of.kind:
        case "int":
            return parse_integers(cells, Notation.of(column, format, plain))
        case "float":
            return parse_floats(cells, Notation.of(column, format, plain))
        case "decimal" if formats:
            return parse_base64(cells, of, column.implied_scale)
        case "decimal":
            return parse_decimals(cells, Notation.of(column, format, plain), of)
        case "bool":
            return parse_booleans(cells, column, plain)
        case "json":
            return parse_json(cells, plain, nesting)
    return parse_times(cells, column, formats)


def _parse_respelled(column: Column, format: Format, cells: Cells) -> Parsed:
    """Parse bad cells again, respelled. One that then equals a null marker stays bad, since it may mean no value."""
    cells = Cells(respell(cells.array, column, format))
    filled = cells.lengths > 0
    wanted = filled & ~_find_markers(cells, filled, column)[0]
    parsed = Parsed.nothing(len(cells), _storage(arrow_type(column)))
    return parsed.fill(wanted, cells, partial(_parse, column, format, False, NESTING))


def _trimmed(cells: Cells) -> Cells:
    may_have_spaces = len(cells.data) and cells.data.min() <= ord(" ")
    return Cells(pc.ascii_trim(cells.array, SPACES)) if may_have_spaces else cells


def _find_markers(cells: Cells, filled: Mask, column: Column) -> tuple[Mask, dict[str, Mask]]:
    marked, by_marker = np.zeros(len(cells), bool), {}
    for marker in column.null_markers:
        text = marker if column.kind == "string" else marker.strip(SPACES)
        found = filled & ~marked & (cells.lengths == len(text.encode()))
        if found.any():
            found &= to_mask(pc.equal(cells.array, pa.scalar(text, pa.string())))
        by_marker[marker] = found
        marked |= found
    return marked, by_marker


def _storage(of: pa.DataType) -> str:
    """Return the numpy type in which parsers give values of this type. For `json` it is a placeholder."""
    if pa.types.is_decimal(of):
        return f"V{of.byte_width}"
    if pa.types.is_boolean(of) or pa.types.is_string(of):
        return "?"
    return "f8" if pa.types.is_floating(of) else f"i{of.byte_width}"


def _only(cells: pa.Array, ok: Mask) -> pa.Array:
    return cells if ok.all() else pc.if_else(to_arrow(ok, pa.bool_()), cells, pa.scalar(None, pa.string()))


def _if_any(mask: Mask) -> Mask | None:
    return mask if np.count_nonzero(mask) else None
