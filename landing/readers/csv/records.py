"""Cuts chunks of lines at record ends. The cuts fall in the same places whatever the size of the chunks."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landing.readers.csv.dialect import ESCAPED_LINE_ENDS, Dialect, Ending
from landing.readers.csv.quoting import Grammar, Index, Quoting, index_of
from landing.readers.decode import count_line_ends
from landing.readers.lines import Offsets, first_too_long, last_line_end, next_line, too_long

LONG_BYTES = 9 << 20
"""A record longer than this gets a chunk of its own and is parsed by the exact grammar, which needs no index."""


@dataclass
class Records:
    """Whole records, in recoded text. Blank lines and lines with broken quoting count as records here."""

    data: bytes
    starts: Offsets
    """Where each record starts, then where the last ends."""
    lines: NDArray[np.int64]
    """The line on which each record starts, then the line after the last."""
    quotes: Offsets
    """The offset of each quote in `data`."""
    judged: NDArray[np.bool_]
    """Which records have had their cells counted. In the others, each quote opens or closes a cell."""
    faults: dict[int, str]
    """The cause of each bad record, by its index."""
    ignored: NDArray[np.bool_]
    """Which of them are lines that match `format.ignore`."""

    @property
    def span_lines(self) -> bool:
        """Whether any record has several lines."""
        return bool(self.lines[-1] - self.lines[0] >= len(self.lines))

    def __getitem__(self, index: int) -> bytes:
        return self.data[self.starts[index] : self.starts[index + 1]]


class _Chunk(NamedTuple):
    data: bytes
    alone: bool = False
    """Whether the chunk is a single long line or record."""


def cut_records(chunks: Iterator[bytes], line: int, grammar: Grammar, limit: int) -> Iterator[Records]:
    """Yield runs of whole records. `line` is the number of the first line, and `limit` the most bytes in a record."""
    dialect = grammar.dialect
    queue = _Queue(_recoded(chunks, dialect, limit), dialect, limit)
    for data, alone in iter(queue.take, _Chunk(b"")):
        found, numbers = (_as_one_line if alone else _as_lines)(data, line, dialect)
        starts, quoting = found.starts, Quoting(data, found, grammar, exact=alone)
        count = quoting.walk(queue.unclosed_until, partial(queue.closes_later, starts, numbers))
        if count:
            firsts = np.flatnonzero(quoting.begins)
            bounds = np.append(firsts, count)
            faults = dict(zip(firsts.searchsorted(list(quoting.faults)).tolist(), quoting.faults.values(), strict=True))
            judged, ignored = quoting.judged[firsts], quoting.ignorable[firsts]
            records = Records(data, starts[bounds], numbers[bounds], quoting.quotes, judged, faults, ignored)
            if len(data) > limit and (index := first_too_long(data, records.starts, limit)) is not None:
                raise too_long(f"The record on line {records.lines[index]}", limit)
            line = int(numbers[count])
            yield records


def _recoded(chunks: Iterator[bytes], dialect: Dialect, limit: int) -> Iterator[_Chunk]:
    """Recode the chunks. A line whose end is escaped is kept with the next, which may be in the next chunk."""
    unended: list[bytes] = []
    for data in map(dialect.recode, chunks):
        cut = last_line_end(data, len(data)) if data[-1:] in ESCAPED_LINE_ENDS else len(data)
        if cut:
            whole, unended = b"".join([*unended, data[:cut]]), []
            yield from _shortened(whole)
        if rest := data[cut:]:
            unended.append(rest)
        if sum(map(len, unended)) > limit:
            raise too_long("A record", limit)
    yield from _shortened(b"".join(unended))


def _shortened(data: bytes) -> Iterator[_Chunk]:
    """Yield the lines in chunks of at most `LONG_BYTES`, and each longer line alone."""
    start = 0
    while start < len(data):
        stop = start + LONG_BYTES
        cut = len(data) if stop >= len(data) else last_line_end(data, stop - data.startswith(b"\r\n", stop - 1))
        end = cut if cut > start else next_line(data, start)
        yield _Chunk(data[start:end], alone=cut <= start)
        start = end


def _as_lines(data: bytes, first: int, dialect: Dialect) -> tuple[Index, NDArray[np.int64]]:
    """Return the index, and the numbers of the lines followed by that of the line after the last."""
    index = index_of(data, dialect.quote)
    numbers = np.arange(first, first + len(index.starts))
    for stand_in in ESCAPED_LINE_ENDS if dialect.escape else ():
        if stand_in in data:
            numbers += np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == stand_in[0]).searchsorted(index.starts)
    return index, numbers


def _as_one_line(data: bytes, first: int, dialect: Dialect) -> tuple[Index, NDArray[np.int64]]:
    escaped = sum(data.count(stand_in, 0, -1) for stand_in in ESCAPED_LINE_ENDS) if dialect.escape else 0
    count = count_line_ends(data) + escaped + (data[-1] not in b"\r\n")
    return Index.without_quotes(np.array([0, len(data)])), np.array([first, first + count])


class _Queue:
    """The chunks still to be cut, which can be read ahead to learn whether a quoted cell ever closes."""

    def __init__(self, chunks: Iterator[_Chunk], dialect: Dialect, limit: int) -> None:
        self._chunks, self._dialect, self._limit = chunks, dialect, limit
        self._waiting: deque[_Chunk] = deque()
        self._current = b""
        self._given_up_line: int | None = None
        self.unclosed_until: float = 0
        """The argument of that name to `Quoting.walk`, as an offset from the start of the current chunk."""

    def take(self) -> _Chunk:
        """Return the next chunk, or an empty one at the end of the file."""
        self.unclosed_until -= len(self._current)
        chunk = self._next()
        self._current = chunk.data
        return chunk

    def closes_later(self, starts: Offsets, numbers: NDArray[np.int64], line: int) -> bool:
        """Return whether the record that runs from this line to the chunk's end closes in a later chunk.

        If it does, it becomes the start of the next chunk.
        """
        pieces, ending, end = [_Chunk(self._current[starts[line] :])], Ending.OPEN, 0
        size_bytes = len(pieces[0].data)
        while ending is Ending.OPEN and (self._waiting or size_bytes <= self._limit) and (chunk := self._next()).data:
            ending, end = self._dialect.resume(chunk.data, 0)
            pieces.append(chunk)
            size_bytes += len(chunk.data)
        if ending is Ending.CLOSED:
            self._put_back([piece.data for piece in pieces], end)
            self.unclosed_until = 0
            return True
        self._waiting.extendleft(reversed(pieces[1:]))
        if ending is Ending.BROKEN:
            self.unclosed_until = int(starts[line]) + size_bytes - len(pieces[-1].data) + end
        else:
            self.unclosed_until, self._given_up_line = math.inf, int(numbers[line])
        return False

    def _put_back(self, pieces: list[bytes], end: int) -> None:
        """Queue pieces that were read ahead. A record starts in the first, and ends at offset `end` in the last."""
        *earlier, last = pieces
        if len(earlier) == 1 and len(earlier[0]) + end <= LONG_BYTES:
            self._waiting.appendleft(_Chunk(b"".join(pieces)))
            return
        cut = next_line(last, end)
        if rest := last[cut:]:
            self._waiting.appendleft(_Chunk(rest))
        self._waiting.appendleft(_Chunk(b"".join([*earlier, last[:cut]]), alone=True))

    def _next(self) -> _Chunk:
        """Return the next chunk, and refuse the file if a quote that was given up as unclosed closes in it.

        A quote still open at the limit is taken as unclosed. If it closes after all, the lines since were one long
        cell, and must not load as rows.
        """
        if self._waiting:
            return self._waiting.popleft()
        chunk = next(self._chunks, _Chunk(b""))
        if self._given_up_line is not None:
            ending, end = self._dialect.resume(chunk.data, 0)
            if ending is Ending.CLOSED:
                raise too_long(f"The record on line {self._given_up_line}", self._limit)
            if ending is Ending.BROKEN:
                self.unclosed_until, self._given_up_line = end, None
        return chunk
