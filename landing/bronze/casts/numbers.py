"""Parses integers, decimals and floats.

What the quick path leaves is matched against the notation and taken apart with string kernels. pyarrow is given only
bare digits that are known to fit, because its own parsers take hexadecimal and overflow silently.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.bronze.casts.cells import ZERO, Cells, Mask, Numbers, Parsed, to_arrow, to_mask, to_numpy
from landing.bronze.casts.digits import MAX_DIGITS, Digits, read_digits
from landing.bronze.casts.notation import Notation, number_pattern
from landing.manifest.types import ColumnType

_INT64_MAX = 2**63 - 1
_POWERS = np.array([10**n for n in range(MAX_DIGITS + 1)], np.uint64)
_USUAL_PLACES = 6
_FLOAT_DIGITS = 15  # So many always survive the round trip through a double.


def parse_integers(cells: Cells, notation: Notation, scale: int = 0) -> Parsed:
    """Parse each number times 10 ** `scale`. A cell is good only if that is whole and fits 64 bits."""
    digits = read_digits(cells, notation)
    quick = Parsed(*_rescale(digits, scale, _INT64_MAX), digits.padded)
    return _finish(quick, cells, notation, partial(_any_integers, notation, scale))


def parse_bare_integers(cells: Cells, wanted: Mask) -> tuple[pa.Array, Mask]:
    """Return the wanted cells as integers and the others as NULL, and which have leading zeros. All must be digits."""
    buffers = [to_arrow(wanted, pa.bool_()).buffers()[1], pa.py_buffer(cells.edges), pa.py_buffer(cells.data)]
    values = pa.Array.from_buffers(pa.string(), len(cells), buffers).cast(pa.int64())
    return values, (cells.data.take(cells.edges[:-1], mode="clip") == ZERO) & (cells.lengths > 1) & wanted


def parse_decimals(cells: Cells, notation: Notation, of: ColumnType) -> Parsed:
    digits = read_digits(cells, notation)
    scale = of.scale - (notation.implied_scale or 0)
    # Under a type such as decimal(38,18) even small numbers pass 64 bits, so their last zeros are added once wide.
    zeros = max(scale - int((digits.places * digits.ok).max()), 0) if scale > _USUAL_PLACES else 0
    units, ok = _rescale(digits, scale - zeros, min(10 ** (of.precision - zeros) - 1, _INT64_MAX))
    quick = Parsed(_widen(units, of.precision, zeros), ok, np.zeros(len(cells), bool))
    return _finish(quick, cells, notation, partial(_any_decimals, notation, of.precision, scale))


def decimal_type(precision: int, scale: int) -> pa.DataType:
    return (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)


def parse_floats(cells: Cells, notation: Notation) -> Parsed:
    digits = read_digits(cells, notation)
    # Both sides of the division are exact doubles, so its one rounding is the right one.
    values = digits.units / _POWERS.take(digits.places, mode="clip") * _signs(digits.negative)
    quick = Parsed(values, digits.ok & (digits.units < 10**_FLOAT_DIGITS), np.zeros(len(cells), bool))
    return _finish(quick, cells, notation, partial(_any_floats, notation))


def _rescale(digits: Digits, scale: int, largest: int) -> tuple[Numbers, Mask]:
    """Return the numbers as signed counts of 10 ** -`scale`, and which of them are exact and at most `largest`."""
    units, ok = digits.units, digits.ok
    if abs(scale) > MAX_DIGITS:
        return units.view(np.int64), np.zeros_like(ok)
    if (ok & (digits.places != scale)).any():
        shift = scale - digits.places.astype(np.int16)
        if (ok & (shift < 0)).any():
            units, rest = np.divmod(units, _POWERS.take(-shift, mode="clip"))
            ok = ok & (rest == 0) & (shift >= -MAX_DIGITS)
        ok = ok & (units <= (largest // _POWERS).take(shift, mode="clip"))
        units = units * _POWERS.take(shift, mode="clip")
    else:
        ok = ok & (units <= largest)
    values = units.view(np.int64)
    return values * _signs(digits.negative) if digits.negative.any() else values, ok


def _widen(units: Numbers, precision: int, zeros: int) -> Numbers:
    """Return each of `units` times 10 ** `zeros`, in the bytes of an Arrow decimal."""
    of = decimal_type(precision, 0)
    words = np.empty((len(units), of.byte_width // 8), np.int64)
    words[:, 0] = units
    for higher in words.T[1:]:
        np.right_shift(units, 63, out=higher)
    wide = words.view(f"V{of.byte_width}").ravel()
    return to_numpy(to_arrow(wide, of).cast(decimal_type(precision, zeros), safe=False), wide.dtype) if zeros else wide


def _signs(negative: Mask) -> Numbers:
    return 1 - 2 * negative.view(np.int8)


def _finish(quick: Parsed, cells: Cells, notation: Notation, general: Callable[[Cells], Parsed]) -> Parsed:
    """Complete the quick path's result: give the cells that it left, if they match the notation, to `general`."""

    def well_spelled(odd: Cells) -> Parsed:
        matching = to_mask(pc.match_substring_regex(odd.array, number_pattern(notation).pattern))
        return Parsed.nothing(len(odd), quick.values.dtype).fill(matching, odd, general)

    return quick.fill(~quick.ok, cells, well_spelled)


def _any_integers(notation: Notation, scale: int, cells: Cells) -> Parsed:
    wide = _any_decimals(notation, MAX_DIGITS, scale, cells)
    low, high = wide.values.view(np.int64).reshape(-1, 2).T
    padded = to_mask(pc.match_substring_regex(cells.array, "^[(+-]?0[0-9]"))
    return Parsed(low.copy(), wide.ok & (high == low >> 63), padded)


def _any_decimals(notation: Notation, precision: int, scale: int, cells: Cells) -> Parsed:
    negative, text = _unsigned(cells, notation)
    digits, power = _significand(text)
    count = Cells(digits).lengths
    zeros = (power + scale) * (count > 0)
    ok = (zeros >= 0) & (count + zeros <= precision)
    signs = pa.array(["0", "-0"]).take(to_arrow(negative.view(np.int8), pa.int8(), ok))
    padding = pc.binary_repeat("0", to_arrow(zeros * ok, pa.int64()))
    of = decimal_type(precision, 0)
    units = pc.binary_join_element_wise(signs, digits, padding, "").cast(of)
    return Parsed(to_numpy(units, f"V{of.byte_width}"), ok, np.zeros(len(cells), bool))


def _any_floats(notation: Notation, cells: Cells) -> Parsed:
    negative, text = _unsigned(cells, notation)
    doubles = text.cast(pa.float64())
    values = to_numpy(doubles, np.float64)
    is_word = Cells(text).first_bytes() > ZERO + 9
    shortest = doubles.cast(pa.string())
    lost = to_mask(pc.not_equal(text, shortest)) & np.isfinite(values)
    if lost.any():
        doubtful = to_arrow(lost, pa.bool_())
        sent, held = (_significand(spelling.filter(doubtful))[0] for spelling in (text, shortest))
        lost[lost.copy()] = to_mask(pc.not_equal(sent, held))
    ok = is_word | np.isfinite(values) & ~(lost & (values == 0))
    return Parsed(values * _signs(negative), ok, lost)


def _unsigned(cells: Cells, notation: Notation) -> tuple[Mask, pa.Array]:
    """Return which of these well-formed cells are negative, and each in the built-in spelling without its sign."""
    first = cells.first_bytes()
    negative = (first == ord("-")) | (first == ord("(")) | (cells.last_bytes() == ord("-"))
    text = pc.ascii_lower(pc.ascii_trim(cells.array, "+-()"))
    for mark in notation.group_marks:
        text = pc.replace_substring(text, mark, "")
    return negative, text if notation.point == "." else pc.replace_substring(text, notation.point, ".")


def _significand(text: pa.Array) -> tuple[pa.Array, Numbers]:
    """Split unsigned numbers into digits with no zero at either end, and the power of ten to multiply them by."""
    text, power = _split_exponent(text)
    point = to_numpy(pc.find_substring(text, "."), np.int32)
    whole_digits = np.where(point < 0, Cells(text).lengths, point)
    digits = pc.ascii_rtrim(pc.replace_substring(text, ".", ""), "0")
    return pc.ascii_ltrim(digits, "0"), power + whole_digits - Cells(digits).lengths


def _split_exponent(text: pa.Array) -> tuple[pa.Array, Numbers]:
    power = np.zeros(len(text), np.int64)
    if not (Cells(text).data == ord("e")).any():
        return text, power
    parts = pc.split_pattern(text, "e")
    edges = to_numpy(parts.offsets, np.int32)
    has_exponent = np.diff(edges) == 2
    # An exponent may have any number of digits. A double takes them all, and the limit is beyond any cell's length.
    exponents = parts.values.take(edges[:-1][has_exponent] + 1).cast(pa.float64())
    power[has_exponent] = to_numpy(exponents, np.float64).clip(-(2**40), 2**40)
    return parts.values.take(edges[:-1]), power
