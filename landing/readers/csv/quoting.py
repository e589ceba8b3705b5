"""Finds which lines of a chunk start a record, and which records have broken quoting.

As long as each quote opens or closes a cell, counting quotes tells where records end, and numpy proves that for a whole
chunk at once. A stray quote only swaps which quotes open and which close, odd or even: their *parity*. So the exact
grammar parses that one record, and the proof for the other parity carries on from the next.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.readers.csv import causes
from landing.readers.csv.dialect import Dialect, Ending
from landing.readers.lines import Offsets, as_array, inner_line_ends, line_starts, whole_match

MANY_RECORDS = 100
"""After this many good records with quotes as text, one regular expression over the chunk costs less than Python."""
_WIDEST_PATTERN = 500


class Grammar(NamedTuple):
    """All that decides where a file's records start, and which of them are bad."""

    dialect: Dialect
    width: int
    ignore: str | None
    is_from_format_1: bool
    has_one_width: bool = True
    """If not, `width` is the greatest, and cells are counted only once each record's table is known."""


class Index(NamedTuple):
    starts: Offsets
    """Where each line starts, then where the last ends."""
    quotes: Offsets
    quotes_before: Offsets
    """For each of `starts`, how many quotes come before it."""

    @classmethod
    def without_quotes(cls, starts: Offsets) -> "Index":
        return cls(starts, starts[:0], np.zeros_like(starts))


def index_of(data: bytes, quote: bytes) -> Index:
    """Find a chunk's line ends and its quotes in one search."""
    if quote not in data:
        return Index.without_quotes(line_starts(data))
    codes, sought = np.frombuffer(data, np.uint8), inner_line_ends(data)
    sought |= codes == quote[0]
    found = np.flatnonzero(sought)
    is_quote = codes.take(found) == quote[0]
    ends, quotes = np.flatnonzero(~is_quote), found[is_quote]
    starts = np.concatenate(([0], found.take(ends) + 1, [len(data)]))
    return Index(starts, quotes, np.concatenate(([0], ends - np.arange(len(ends)), [len(quotes)])))


class Quoting:
    def __init__(self, data: bytes, index: Index, grammar: Grammar, *, exact: bool) -> None:
        """With `exact` the quotes need not be indexed, and the exact grammar parses every record."""
        starts, self.quotes, self._quotes_before = index
        dialect, self._grammar = grammar.dialect, grammar
        self._data, self._starts, self._dialect, self._width, self._exact = data, starts, dialect, grammar.width, exact
        self._count = len(starts) - 1
        self._codes = np.frombuffer(data, np.uint8)
        self._parity = self._quotes_before & 1
        self._stops: dict[int, list[int]] = {}
        self._good_records = 0
        self.begins = np.zeros(self._count, bool)
        """For each line, whether a record starts on it."""
        self.judged = np.zeros(self._count, bool)
        """For each line, whether its record's cells have been counted here, since its quotes may not pair up."""
        self.faults: dict[int, str] = {}
        """The cause of each bad record, by the line on which it starts."""
        self.ignorable = self._matching(grammar.ignore) if grammar.ignore else np.zeros(self._count, bool)
        """For each line, whether it matches `format.ignore`. That counts only where a record would start."""

    def _matching(self, pattern: str) -> NDArray[np.bool_]:
        texts = map(self._dialect.text, [self._data] if self._exact else self._data.splitlines())
        # Quotes or escapes may have joined several lines into one here.
        found = (whole_match(pattern, text) and "\n" not in text and "\r" not in text for text in texts)
        return np.fromiter(map(bool, found), bool, self._count)

    def walk(self, unclosed_until: float, closes_later: Callable[[int], bool]) -> int:
        """Mark the records, and return the number of lines that they take up. The rest belong to a later chunk.

        A quoted cell that is open at a line's end, at or before the offset `unclosed_until`, is known never to close
        properly. Remembering that keeps the time linear when every line opens a quote. `closes_later` says whether
        the record on this line, open at the chunk's end, closes in a later one.
        """
        line = 0
        while (line := self._pass_proven(line)) < self._count:
            if self.ignorable[line]:
                self.begins[line] = self.judged[line] = True
                line += 1
                continue
            start, stop = self._starts[line : line + 2].tolist()
            ending, end = self._dialect.scan(self._data, start, stop)
            cause = causes.AFTER_QUOTE if ending is Ending.BROKEN else causes.UNCLOSED
            if ending is Ending.OPEN and stop > unclosed_until:
                ending, end = self._dialect.resume(self._data, stop)
                if ending is Ending.OPEN and closes_later(line):
                    break
                unclosed_until = unclosed_until if ending is Ending.CLOSED else end
            self.begins[line] = self.judged[line] = True
            if ending is Ending.CLOSED:
                self._judge_cells(line, self._data[start:end])
                line = line + 1 if end <= stop else int(self._starts.searchsorted(end))
            else:
                self.faults[line] = cause
                line += 1
        return line

    def _judge_cells(self, line: int, record: bytes) -> None:
        cells = self._dialect.cells(record, self._width)
        if self._dialect.lacks_a_space(cells):
            self.faults[line] = causes.NO_SPACE
        elif len(cells) != self._width and self._grammar.has_one_width:
            self.faults[line] = causes.wrong_width(len(cells), self._width)
        elif self._dialect.loses_a_delimiter(cells, across_doubled_quotes=not self._grammar.is_from_format_1):
            self.faults[line] = causes.LOST_DELIMITER
        else:
            self._good_records += 1

    def _pass_proven(self, line: int) -> int:
        """Mark the records from this line up to the first that needs the exact grammar, and return that one's line."""
        while not self._exact:
            parity = int(self._parity[line])
            if parity not in self._stops:
                self._stops[parity] = self._unpaired(parity)
            stop = _next(self._stops[parity], line)
            if stop > line:
                self.begins[line:stop] = self._parity[line:stop] == parity
            if self._good_records < MANY_RECORDS or self._width > _WIDEST_PATTERN:
                return stop
            line = _next(self._not_whole, stop)
            if line == stop:
                return stop
            self.begins[stop:line] = self.judged[stop:line] = True
        return line

    def _unpaired(self, parity: int) -> list[int]:
        """Return the lines that start a record with a stray quote, assuming that quotes of this parity open cells.

        The last line that starts a record is always included, since that record may go on in the next chunk.
        """
        edges = np.zeros(256, bool)
        edges[list(b"\r\n" + self._dialect.delimiter + self._dialect.quote)] = True
        # Clipping makes a quote at either end of the chunk its own neighbour, which counts as an edge.
        neighbours = self.quotes + 1
        neighbours[parity::2] -= 2
        strays = np.flatnonzero(~edges.take(self._codes.take(neighbours, mode="clip")))
        firsts = np.flatnonzero(self._parity == parity)
        has_stray = np.diff(strays.searchsorted(self._quotes_before[firsts])) > 0
        opens_nothing = self.ignorable[firsts[:-1]] & (np.diff(firsts) > 1) if self._grammar.ignore else False
        return [*firsts[:-1][has_stray | opens_nothing].tolist(), int(firsts[-1])]

    @cached_property
    def _not_whole(self) -> list[int]:
        """The lines that are not plainly one good record each, followed by the number of lines."""
        lines = as_array(self._data, self._starts)
        cell = rb"(?:Q(?:[^Q]|QQ)*Q|[^QD\r\n][^D\r\n]*|)"
        times = b"{%d}" % (self._width - 1) if self._grammar.has_one_width else b"*"
        whole = rb"^%b(?:D%b)%b\r?\n?$" % (cell, cell, times)
        suspect = rb"(?:^|D)[^QD]*[^QD ]Q(?:[^QD ]|QQ)(?:[^Q]|QQ)*D(?:[^QD]|QQ)*Q(?:[D\r\n]|$)"
        suspect += b"|,Q" * self._dialect.is_spaced
        is_whole, is_suspect = (pc.match_substring_regex(lines, self._dialect.pattern(p)) for p in (whole, suspect))
        return [*pc.indices_nonzero(pc.or_(pc.invert(is_whole), is_suspect)).to_pylist(), self._count]


def _next(lines: list[int], line: int) -> int:
    return lines[bisect_left(lines, line)]
