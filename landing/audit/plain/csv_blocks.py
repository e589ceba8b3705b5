"""Splits the lines of a window that are plainly one record each, by where their delimiters and quotes are."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.audit.plain import csv
from landing.audit.plain.blocks import Block, Mask, Numbers, PastTheWindow, Window, as_mask, in_blocks, of_distinct
from landing.audit.plain.record import Raw, Record
from landing.audit.plain.text import Line, footer_lines, matches

_SAMPLE_ROWS = 64


def pieces(raw: Raw, start: int, stop: int | None) -> Iterator[Block | Record]:
    """Yield the file's records, in blocks where that can be done. Those before `start` may be left out."""
    if not csv.has_one_type(raw):
        return csv.records(raw)
    return in_blocks(raw, _Splitting(raw, stop), start, stop)


class _Splitting:
    def __init__(self, raw: Raw, stop: int | None) -> None:
        self._reader, self._form = csv.Reader(raw, stop), raw.manifest.format
        self.above, self._header = self._reader.above, self._reader.header
        self._delimiter, self._quote = self._reader.delimiter.encode(), (self._form.quote or "").encode()

    def records(self, after: int, read: Callable[[], Iterator[Line]]) -> Iterator[Record]:
        return self._reader.records(after, read)

    def block(self, window: Window, most_lines: int) -> tuple[Block | None, int]:
        if len(self._delimiter) > 1 or len(self._quote) > 1:
            return None, 0
        is_plain = self._may_be_plain(window)
        delimiters, has_doubled = self._delimiters(window, is_plain)
        firsts = np.searchsorted(delimiters, window.bounds)
        is_plain &= (np.diff(firsts) == self._header.width - 1) & (np.diff(firsts) < window.ends - window.starts)
        if not is_plain.any():
            return None, 0
        # A plain line is not blank, so the lines well before the last one are neither a footer nor a last total.
        taken = min(max(int(np.flatnonzero(is_plain)[-1]) - footer_lines(self._form), 0), most_lines)
        others, taken = self._others(window, is_plain, taken)
        rows = np.flatnonzero(is_plain[:taken])
        starts, firsts, columns = window.starts[rows], firsts[rows], []
        for at in range(self._header.width):
            ends = delimiters[firsts + at] if at < self._header.width - 1 else window.ends[rows]
            columns.append(self._cells(window, starts, ends, has_doubled))
            starts = ends + 1

        def record(line: int) -> Record:
            found = self._reader.first_record(window.lines(line - window.first_line, taken))[0]
            assert found
            return found

        cells = {name: columns[at] for name, at in self._header.columns}
        extras = {name: columns[at] for name, at in self._header.extras}
        return Block(rows + window.first_line, cells, extras, {}, self._doubtful(columns), record, others), taken

    def _may_be_plain(self, window: Window) -> Mask:
        found, form = window.unmarked.copy(), self._form
        if self._header.width == 1:  # It may be blank, though it has the right number of delimiters.
            found &= window.bytes[window.starts] != ord(" ")
        if form.escape and form.escape != form.quote:
            found &= ~as_mask(pc.match_substring(window.texts, form.escape))
        if form.ignore:
            found &= ~of_distinct(lambda text: matches(form.ignore, text), window.texts)
        return found

    def _delimiters(self, window: Window, is_plain: Mask) -> tuple[Numbers, bool]:
        """Return where the delimiters outside quotes are, and whether a quote is doubled.

        A line stays in `is_plain` only if each of its quotes opens a cell, closes one, or is doubled within one.
        """
        codes, [delimiter] = window.bytes, self._delimiter
        delimiters = np.flatnonzero(codes == delimiter)
        if not self._quote or self._quote not in window.data:
            return delimiters, False
        quotes = np.flatnonzero(codes == self._quote[0])
        lines = np.searchsorted(window.bounds, quotes, "right") - 1
        is_even = np.bincount(lines, minlength=len(is_plain)) % 2 == 0
        is_plain &= is_even
        quotes, lines = quotes[is_even[lines]], lines[is_even[lines]][::2]
        opens, closes = quotes[::2], quotes[1::2]
        goes_on, went_on = codes[closes + 1] == self._quote[0], codes[opens - 1] == self._quote[0]
        opens_well = (opens == window.starts[lines]) | (codes[opens - 1] == delimiter) | went_on
        closes_well = (closes + 1 == window.ends[lines]) | (codes[closes + 1] == delimiter) | goes_on
        is_plain[lines[~(opens_well & closes_well)]] = False
        # Between one quote and the next, the delimiters are in turn outside and inside.
        between = np.diff(np.searchsorted(delimiters, quotes), prepend=0, append=len(delimiters))
        return delimiters[np.repeat(np.arange(len(between)) % 2 == 0, between)], bool(goes_on.any())

    def _others(self, window: Window, is_plain: Mask, taken: int) -> tuple[list[Record], int]:
        """Read the records that start on the other lines, and take the lines that they run into out of `is_plain`."""
        found, next_at = list[Record](), 0
        for at in np.flatnonzero(~is_plain[:taken]).tolist():
            if at >= next_at:
                try:
                    record, last_line = self._reader.first_record(window.lines(at, taken))
                except PastTheWindow:
                    return found, at
                next_at = last_line - window.first_line + 1
                is_plain[at:next_at] = False
                found += [record] if record else []
        return found, taken

    def _cells(self, window: Window, starts: Numbers, ends: Numbers, has_doubled: bool) -> pa.Array:
        is_quoted = window.bytes[starts] == (self._quote[0] if self._quote else -1)
        cells = window.cut(starts + is_quoted, ends - is_quoted)
        if has_doubled and is_quoted.any():
            cells = pc.replace_substring(cells, self._quote * 2, self._quote)
        return pc.if_else(starts == ends, None, cells) if self._form.unquoted_empty == "missing" else cells

    def _doubtful(self, columns: list[pa.Array]) -> Mask:
        """Return the rows that have a cell under no name, or as many names for cells as a repeated header needs."""
        found = np.zeros(len(columns[0]), bool)
        for at in self._header.nameless:
            found |= of_distinct(lambda cell: cell and cell.strip(" "), columns[at])
        if repeats := self._reader.repeats:
            rows, spare = np.arange(len(found)), np.full(len(found), len(columns) - repeats.count)
            for cells in sorted(columns, key=lambda cells: len(cells[:_SAMPLE_ROWS].unique())):
                if len(rows):
                    spare = spare - ~of_distinct(repeats.is_a_name, cells.take(rows))
                    rows, spare = rows[spare >= 0], spare[spare >= 0]
            found[rows] = True
        return found
