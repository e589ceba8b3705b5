"""Finds quoted cells that may have swallowed records, as two stray quotes or two ditto marks make one do."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from landing.manifest.types import NUMBERS, TIMES
from landing.readers.base import Doubt
from landing.readers.csv.habits import Habits
from landing.readers.csv.header import Header
from landing.readers.csv.records import Records
from landing.readers.lines import as_array, whole_match

_LINES_AT_EACH_END = 12
"""Of a long cell, only so many lines at each end are judged, since typing one line at a time is slow."""
_ENOUGH_RECORDS = 4
"""So many records raise the doubt whatever else the cell looks like, if they are three quarters of the lines."""
_DIGIT = re.compile(r"\d")


class Swallowed:
    """Judges the records of several lines. It keeps no state between blocks, so any thread may call it."""

    def __init__(self, header: Header) -> None:
        self._header, self._dialect, self._width = header, header.dialect, header.match.width
        manifest, places = header.file.manifest, header.match.columns
        self._format = manifest.format
        typed = [column for column in manifest.file_columns if column.name in places and column.kind != "string"]
        self._typed = {column.name: places[column.name] for column in typed}
        self._figures = [c for c in typed if c.kind in {*NUMBERS, *TIMES} - {"float"}]
        self._habits = Habits(header)

    def among(self, records: Records) -> list[Doubt]:
        """Return the doubt about the first record, good or bad, whose lines would mostly be records."""
        if self._format.multiline or not records.span_lines:
            return []
        spanning = np.flatnonzero(np.diff(records.lines) > 1)
        texts = as_array(records.data, records.starts).take(spanning)
        delimiters = pc.count_substring(texts, self._dialect.delimiter).to_numpy()
        for index in spanning[delimiters >= 2 * (self._width - 1)].tolist():
            cells = self._dialect.cells(records[index], 2 * self._width)
            is_meant = self._habits.show_a_meant_cell(cells)
            if any(self._are_records(lines, 2, is_meant=is_meant) for lines in self._splits(records[index], cells)):
                return [swallowed_doubt(int(records.lines[index]), int(records.lines[index + 1]) - 1)]
        return []

    def in_the_header(self, first_line: int) -> list[Doubt]:
        """Return the doubt about a stray quote in the name of an unknown column, which need match nothing."""
        header = self._header
        if self._format.multiline or not any("\n" in name or "\r" in name for name in header.match.extras):
            return []
        is_suspect = self._are_records(self._dialect.recode(header.text).splitlines()[1:], 1, is_meant=False)
        return [swallowed_doubt(first_line, first_line + header.span - 1)] if is_suspect else []

    def _splits(self, record: bytes, cells: list[bytes]) -> Iterator[list[bytes]]:
        """Yield the record cut at all its line ends, then at those of each cell alone, as the others may be meant."""
        yield record.splitlines()
        if record.count(self._dialect.quote) <= 2:
            return
        join = self._dialect.delimiter.join
        spanning = [position for position, cell in enumerate(cells) if b"\n" in cell or b"\r" in cell]
        for position in spanning if len(spanning) > 1 else ():
            first, *inner, last = cells[position].splitlines()
            yield [join([*cells[:position], first]), *inner, join([last, *cells[position + 1 :]])]

    def _are_records(self, lines: list[bytes], least: int, *, is_meant: bool) -> bool:
        """Return whether enough of the lines are records. It takes fewer where they are laid out as a table."""
        if len(lines) > 2 * _LINES_AT_EACH_END:
            lines = lines[:_LINES_AT_EACH_END] + lines[-_LINES_AT_EACH_END:]
        lines = [line for line in lines if line.strip(b" " + self._dialect.delimiter) and not self._is_ignored(line)]
        needed = max(_ENOUGH_RECORDS, (3 * len(lines) + 3) // 4)
        if is_meant or len(lines) < least:
            return self._have_records(lines, needed)
        is_wide = [len(self._habits.split_unspaced(line)) >= self._width for line in lines]
        most = len(lines) // 2 + 1
        if is_wide[0] and is_wide[-1] and sum(is_wide) >= most:
            return self._have_records(lines, most) or self._hide_a_figure(lines)
        return self._have_records(lines, min(len(lines), needed))

    def _have_records(self, lines: list[bytes], needed: int) -> bool:
        # Most cells of several lines are addresses or notes, and are cleared before any line is typed.
        lines = [line for line in lines if line.count(self._dialect.delimiter) >= self._width - 1]
        if len(lines) < needed:
            return False
        plausible = [readings for line in lines if (readings := self._readings(line))]
        if len(plausible) < needed:
            return False
        return sum(any(map(self._header.file.fits, readings)) for readings in plausible) >= needed

    def _hide_a_figure(self, lines: list[bytes]) -> bool:
        """Return whether a line is a record that takes a number or a date from between the quotes.

        What stands outside them proves nothing, since it fits under both readings.
        """
        delimiter, quote = self._dialect.delimiter, self._dialect.quote
        for nth, line in enumerate(lines):
            start = line.count(delimiter, 0, line.rfind(quote)) + 1 if nth == 0 and quote in line else 0
            stop = line.count(delimiter, 0, line.find(quote)) if nth == len(lines) - 1 else self._width
            inside = [name for name, position in self._typed.items() if start <= position < stop]
            for cells in self._readings(line) if inside else ():
                if any(_DIGIT.search(cells[name]) for name in inside) and self._header.file.fits(cells):
                    return True
        return False

    def _is_ignored(self, line: bytes) -> bool:
        return bool(self._format.ignore and whole_match(self._format.ignore, self._dialect.text(line)))

    def _readings(self, line: bytes) -> list[dict[str, str]]:
        """Return the typed columns' cells under each reading of the line that has the right width.

        Either all its quotes are text, or only those that do not enclose a cell. If it is too wide, a delimiter before
        a space may be text as well.
        """
        dialect = self._dialect
        splits = [[dialect.bare_value(cell) for cell in line.split(dialect.delimiter, self._width)]]
        if len(splits[0]) > self._width:
            splits.append([*map(dialect.bare_value, self._habits.split_unspaced(line))])
        if line.count(dialect.quote) > 1:
            splits.append(dialect.lenient_values(line, self._width))
        readings = (
            {name: self._header.unmarked(cells[position]) for name, position in self._typed.items()}
            for cells in splits
            if len(cells) == self._width
        )
        return [cells for cells in readings if self._has_its_digits(cells)]

    def _has_its_digits(self, cells: dict[str, str]) -> bool:
        texts = ((cells[column.name].strip(), column) for column in self._figures)
        return all(not text or _DIGIT.search(text) or text in column.null_markers for text, column in texts)


def swallowed_doubt(first: int, last: int) -> Doubt:
    return Doubt(
        "swallowed_records",
        f"Lines {first} to {last} are read as one, since a quoted cell spans them. But they would be separate records "
        "if those quotes were text, such as stray quotes or ditto marks. If a cell may hold such lines, set "
        "`format.multiline: true`; if quotes are only text in these files, set `format.quote: none`.",
    )
