"""Cutting chunks of lines at record ends. The cuts fall in the same places whatever the size of the chunks."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from landing.readers.csv.dialect import ESCAPED_LINE_ENDS, Dialect, Ending
from landing.readers.csv.quoting import Quoting
from landing.readers.lines import Offsets, first_too_long, last_line_end, line_starts, too_long


@dataclass
class Records:
    """Whole records, in recoded text. Blank lines and lines with broken quoting count as records here."""

    data: bytes
    starts: Offsets
    """Where each record starts, then where the last ends."""
    lines: NDArray[np.int64]
    """The line on which each record starts, then the line after the last."""
    quotes: Offsets
    judged: NDArray[np.bool_]
    """Which records have had their cells counted. In the others, each quote opens or closes a cell."""
    faults: dict[int, str]
    """Causes, by index."""

    def __getitem__(self, index: int) -> bytes:
        return self.data[self.starts[index] : self.starts[index + 1]]


def cut_records(chunks: Iterator[bytes], line: int, dialect: Dialect, width: int, limit: int) -> Iterator[Records]:
    """`line` is the number of the first line, and `limit` the size of the longest record."""
    queue = _Queue(_recoded(chunks, dialect, limit), dialect, limit)
    while data := queue.take():
        starts = line_starts(data)
        numbers = _line_numbers(data, starts, line, dialect)
        quoting = Quoting(data, starts, dialect, width)
        count = quoting.walk(queue.doomed_until, partial(queue.closes_later, starts, numbers))
        if count:
            firsts = np.flatnonzero(quoting.begins)
            bounds = np.append(firsts, count)
            faults = dict(zip(firsts.searchsorted(list(quoting.faults)).tolist(), quoting.faults.values(), strict=True))
            records = Records(data, starts[bounds], numbers[bounds], quoting.quotes, quoting.judged[firsts], faults)
            if len(data) > limit and (index := first_too_long(data, records.starts, limit)) is not None:
                raise too_long(f"The record on line {records.lines[index]}", limit)
            line = int(numbers[count])
            yield records


def _recoded(chunks: Iterator[bytes], dialect: Dialect, limit: int) -> Iterator[bytes]:
    """A line whose end is escaped is one with the next, which may be in the next chunk."""
    unended = b""
    for chunk in chunks:
        data = unended + dialect.recode(chunk)
        cut = last_line_end(data, len(data)) if data[-1:] in ESCAPED_LINE_ENDS else len(data)
        unended = data[cut:]
        if len(unended) > limit:
            raise too_long("A record", limit)
        if cut:
            yield data[:cut]
    if unended:
        yield unended


def _line_numbers(data: bytes, starts: Offsets, first: int, dialect: Dialect) -> NDArray[np.int64]:
    numbers = np.arange(first, first + len(starts))
    for stand_in in ESCAPED_LINE_ENDS if dialect.escape else ():
        if stand_in in data:
            numbers += np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == stand_in[0]).searchsorted(starts)
    return numbers


class _Queue:
    """The chunks still to be cut, which can be read ahead to learn whether a quoted cell ever closes."""

    def __init__(self, chunks: Iterator[bytes], dialect: Dialect, limit: int) -> None:
        self._chunks, self._dialect, self._limit = chunks, dialect, limit
        self._waiting: deque[bytes] = deque()
        self._current = b""
        self._given_up_line: int | None = None
        self.doomed_until: float = 0
        """As for `Quoting.walk`, from the start of the current chunk."""

    def take(self) -> bytes:
        self.doomed_until -= len(self._current)
        self._current = self._waiting.popleft() if self._waiting else self._read()
        return self._current

    def closes_later(self, starts: Offsets, numbers: NDArray[np.int64], line: int) -> bool:
        """If the record that runs from this line to the chunk's end closes, make it the start of the next chunk."""
        pieces, ending, end = [self._current[starts[line] :]], Ending.OPEN, 0
        size_bytes = len(pieces[0])
        while ending is Ending.OPEN and (self._waiting or size_bytes <= self._limit):
            if not (data := self._waiting.popleft() if self._waiting else self._read()):
                break
            ending, end = self._dialect.resume(data, 0)
            pieces.append(data)
            size_bytes += len(data)
        if ending is Ending.CLOSED:
            self._waiting.appendleft(b"".join(pieces))
            self.doomed_until = 0
            return True
        self._waiting.extendleft(reversed(pieces[1:]))
        if ending is Ending.BROKEN:
            self.doomed_until = int(starts[line]) + size_bytes - len(pieces[-1]) + end
        else:
            self.doomed_until, self._given_up_line = math.inf, int(numbers[line])
        return False

    def _read(self) -> bytes:
        """A quote that outlasts the limit is taken as unclosed, but watched, lest a long cell's lines pass as rows."""
        data = next(self._chunks, b"")
        if self._given_up_line is not None:
            ending, end = self._dialect.resume(data, 0)
            if ending is Ending.CLOSED:
                raise too_long(f"The record on line {self._given_up_line}", self._limit)
            if ending is Ending.BROKEN:
                self.doomed_until, self._given_up_line = end, None
        return data
