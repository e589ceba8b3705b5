"""Reads a block's cells a column at a time, and holds them against a column of bronze.

`Cells.read` stays the only judge of what a text means. It is asked once for each distinct text. Where many texts differ
only in their digits, it is asked about a few of that shape, and the others follow by arithmetic. A cell that gets no
reading here is left to be checked with its record.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.audit.plain.blocks import Mask, Numbers, as_mask
from landing.audit.plain.cells import NO_READING, Cells
from landing.audit.plain.constraints import Constraints
from landing.audit.plain.record import BuiltIn
from landing.manifest import Column
from landing.manifest.types import NUMBERS, TIMES

FEWEST_OF_A_SHAPE = 48
_UNREAD, _READ, _NULL, _KEPT = 0, 1, 2, 4
_LONGEST_REMEMBERED = 64
_MOST_DIGITS, _MOST_IN_A_FLOAT = 18, 15
_CLOCK = re.compile(rb"99:99:99(?:[.,]9+)?")
_ZERO, _NINE = b"09"


class Readings(NamedTuple):
    """What the cells of one column have to become in bronze."""

    values: Numbers | pa.Array
    """Texts, or else 64 bits each: a count, a decimal without its point, or a float's own."""
    is_read: Mask
    is_null: Mask
    must_keep: Mask

    def agree_with(self, held: pa.Array) -> Mask:
        """Return which of the cells have a reading that is the value in bronze."""
        if isinstance(self.values, pa.Array):
            is_equal = as_mask(pc.equal(self.values, held))
        elif held.type == pa.bool_():
            is_equal = as_mask(held) == self.values
        else:
            word = np.dtype(np.int32 if held.type.bit_width == 32 else np.int64)
            width = held.type.byte_width // word.itemsize
            words = np.frombuffer(held.buffers()[1], word, len(held) * width, held.offset * held.type.byte_width)
            is_equal = words[::width] == self.values
            for higher in range(1, width):
                is_equal &= words[higher::width] == self.values >> 63
        return np.asarray(self.is_read & np.where(as_mask(held.is_null()), self.is_null, is_equal & ~self.is_null))


class Columns:
    """Reads the cells of one column in bulk, and remembers so many of the texts."""

    def __init__(self, column: Column, cells: Cells, remembered: int) -> None:
        self._cells, self._kind, self._type = cells, column.kind, column.parsed_type
        self._remembered = lru_cache(remembered, typed=True)(self._read_one)
        spellings = column.formats or ()
        is_an_epoch = len(spellings) == 1 and spellings[0].startswith("epoch_")
        self._by_shape: Callable[[bytes, Numbers, type[str]], tuple[Numbers, Numbers]] | None = None
        if re.search("[0-9]", "".join([column.symbol or "", *column.null_markers])):
            return  # Then some digits mean something else than others do in their place.
        if is_an_epoch or (self._kind in NUMBERS and not spellings):
            self._by_shape = self._numbers
        elif self._kind in TIMES - {"date"} and all("%H:%M:%S" in spelling for spelling in spellings):
            self._by_shape = self._times

    def read(self, cells: pa.Array, built_in: Mask | None) -> Readings:
        if self._kind == "string":
            return Readings(cells, np.ones(len(cells), bool), as_mask(cells.is_null()), np.zeros(len(cells), bool))
        if built_in is None or not built_in.any() or built_in.all():
            values, states = self._read_all(cells, BuiltIn if built_in is not None and built_in.any() else str)
        else:
            values, states = np.zeros((2, len(cells)), np.int64)
            for rows, sort in ((built_in, BuiltIn), (~built_in, str)):
                values[rows], states[rows] = self._read_all(cells.filter(rows), sort)
        return Readings(cells if self._kind == "json" else values, *(states & bit > 0 for bit in (_READ, _NULL, _KEPT)))

    def breaking(self, constraints: Constraints, readings: Readings) -> Mask:
        """Return which readings break a constraint."""
        has_value = readings.is_read & ~readings.is_null
        coded = pc.if_else(has_value, readings.values, None).dictionary_encode(null_encoding="encode")
        distinct = coded.dictionary.view(pa.float64()) if self._kind == "float" else coded.dictionary
        values = distinct.to_pylist()
        if self._kind == "decimal":
            values = [None if value is None else Decimal(f"{value}e-{self._type.scale}") for value in values]
        return np.asarray(np.array(constraints.broken_by_each(values), bool)[coded.indices.to_numpy()])

    def _read_all(self, cells: pa.Array, sort: type[str]) -> tuple[Numbers, Numbers]:
        coded = cells.dictionary_encode()
        texts = coded.dictionary
        values, states = np.zeros((2, len(texts) + 1), np.int64)
        states[-1] = _READ | _NULL  # For a missing cell.
        if self._by_shape and len(texts) >= FEWEST_OF_A_SHAPE:
            for shape, rows, codes in _shapes(texts):
                values[rows], states[rows] = self._by_shape(shape, codes, sort)
        if len(rest := np.flatnonzero(states == _UNREAD)):
            values[rest], states[rest] = np.array([self._read(sort(text)) for text in texts.take(rest).to_pylist()]).T
        at = coded.indices.fill_null(len(texts)).to_numpy() if coded.null_count else coded.indices.to_numpy()
        return values[at], states[at]

    def _read(self, text: str) -> tuple[int, int]:
        return self._remembered(text) if len(text) <= _LONGEST_REMEMBERED else self._read_one(text)

    def _read_one(self, text: str) -> tuple[int, int]:
        """Return a cell's 64 bits, and its state."""
        try:
            value, must_keep = self._cells.read(text)
        except NO_READING:
            return 0, _UNREAD
        state = _READ | _NULL * (value is None) | _KEPT * must_keep
        if value is None or self._kind == "json":
            return 0, state
        if self._kind == "float":
            return int(np.float64(value).view(np.int64)), state
        above, below = value.as_integer_ratio()
        whole = above * 10 ** (self._type.scale if self._kind == "decimal" else 0) // below
        return (whole, state) if -(2**63) <= whole < 2**63 else (0, _UNREAD)

    def _numbers(self, shape: bytes, codes: Numbers, sort: type[str]) -> tuple[Numbers, Numbers]:
        """If the shape's largest number is its digits times a power of ten, so is each. A first 0 is another shape."""
        values, states = np.zeros((2, len(codes)), np.int64)
        places = [at for at, code in enumerate(shape) if code == _NINE]
        if not 0 < len(places) <= (_MOST_IN_A_FLOAT if self._kind == "float" else _MOST_DIGITS):
            return values, states
        digits, has_zero = _number_in(codes, places), codes[:, places[0]] == _ZERO
        for rows, text in ((~has_zero, shape), (has_zero, shape.replace(b"9", b"0", 1))):
            value, state = self._read(sort(text.decode()))
            number = Fraction(repr(float(np.int64(value).view(np.float64))) if self._kind == "float" else value)
            if not (number and (largest := 10 ** text.count(b"9") - 1)):
                continue
            if self._kind != "float" and _is_a_power_of_ten(step := number / largest):
                values[rows], states[rows] = digits[rows] * int(step), state
            elif self._kind == "float" and _is_a_power_of_ten(step := largest / number, _MOST_IN_A_FLOAT):
                # Both numbers are exact as floats, so their quotient is the nearest float.
                values[rows], states[rows] = (digits[rows] / float(step)).view(np.int64), state
        return values, states

    def _times(self, shape: bytes, codes: Numbers, sort: type[str]) -> tuple[Numbers, Numbers]:
        """A time is its day's midnight and what its clock says, on a day when no zone moves its clocks."""
        clock, precision = _CLOCK.search(shape), self._type.precision
        # A date with colons looks like a clock too, and then the hour may decide which spelling is meant.
        if not clock or _CLOCK.search(shape, clock.start() + 1) or (decimals := len(clock[0][9:])) > precision:
            return np.zeros(len(codes), np.int64), np.full(len(codes), _UNREAD)
        start, end = clock.span()

        def since_midnight(codes: Numbers) -> tuple[Numbers, Mask]:
            hours, minutes, seconds = (_number_in(codes, [start + at, start + at + 1]) for at in (0, 3, 6))
            parts = _number_in(codes, [*range(start + 9, end)]) * 10 ** (precision - decimals)
            exists = (hours < 24) & (minutes < 60) & (seconds < 60)
            return (hours * 3600 + minutes * 60 + seconds) * 10**precision + parts, exists

        tried = [(time + clock[0][8:9] + digit * decimals) for time, digit in _CLOCKS_TRIED]
        spans = since_midnight(np.array([[*bytes(start), *time] for time in tried]))[0].tolist()
        rest = np.delete(codes, np.s_[start:end], axis=1).tobytes()
        days = pa.Array.from_buffers(pa.binary(len(shape) - end + start), len(codes), [None, pa.py_buffer(rest)])
        coded, found = days.dictionary_encode(), []
        if len(coded.dictionary) * len(tried) > len(codes):
            return np.zeros(len(codes), np.int64), np.full(len(codes), _UNREAD)
        for day in coded.dictionary.to_pylist():
            readings = [self._read(sort((day[:start] + time + day[start:]).decode())) for time in tried]
            midnight, state = readings[0]
            found.append(readings[0] if readings == [(midnight + span, state) for span in spans] else (0, _UNREAD))
        midnights, states = np.array(found).T[:, coded.indices.to_numpy()]
        elapsed, exists = since_midnight(codes)
        return midnights + elapsed, states * exists


_CLOCKS_TRIED = ((b"00:00:00", b"0"), (b"12:34:56", b"7"), (b"23:59:59", b"9"))


def _shapes(texts: pa.Array) -> Iterator[tuple[bytes, Numbers, Numbers]]:
    """Yield each common shape, which has 9 for every digit, with the positions of its texts and a row of bytes each."""
    _, offsets, data = texts.buffers()
    codes, starts = np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int32)
    nines = np.where(codes - np.uint8(_ZERO) < 10, np.uint8(_NINE), codes)
    coded = pa.Array.from_buffers(pa.binary(), len(texts), [None, offsets, pa.py_buffer(nines)]).dictionary_encode()
    shapes: Any = coded.indices.to_numpy()
    for at in np.flatnonzero(np.bincount(shapes) >= FEWEST_OF_A_SHAPE).tolist():
        if 0 < len(shape := coded.dictionary[at].as_py()) <= _LONGEST_REMEMBERED:
            rows = np.flatnonzero(shapes == at)
            yield shape, rows, np.lib.stride_tricks.sliding_window_view(codes, len(shape))[starts[rows]]


def _number_in(codes: Numbers, places: list[int]) -> Numbers:
    number = np.zeros(len(codes), np.int64)
    for place in places:
        number = number * 10 + (codes[:, place] - _ZERO)
    return number


def _is_a_power_of_ten(number: Fraction, highest: int = _MOST_DIGITS) -> bool:
    return any(abs(number) == 10**power for power in range(highest + 1))
