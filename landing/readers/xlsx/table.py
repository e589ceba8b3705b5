"""Finds the table in a sheet: its header, and its records apart from the titles above and the footer below."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from landing import shown
from landing.manifest import Column
from landing.manifest.types import NUMBERS, TIMES
from landing.readers.base import Doubt, OpenFile, Unacceptable
from landing.readers.names import Match, Names
from landing.readers.passed_over import PassedLine, judge_passed_over, looks_like_units
from landing.readers.refusals import too_large
from landing.readers.totals import UNDECLARED_TOTAL, is_total, leaves_the_end_open
from landing.readers.xlsx.rows import Row, letters

SEARCHED_ROWS = 100
_SEARCHED_BYTES = 1 << 20
_PLAIN = {"number": NUMBERS, "date": TIMES, "time": TIMES, "bool": {"bool"}}
_NAMELESS = "no name in the header. Ask the supplier to name it."
_UNLISTED = "the manifest's `columns` end before it."
_REPEATED_HEADER = "The header is repeated, as when sheets are joined. Ask the supplier to send one table."


def is_plain(kind: str, column: Column) -> bool:
    """Return whether a cell of this kind is already typed for the column, such as a number in a decimal column."""
    return column.kind in _PLAIN.get(kind, ())


class Table:
    """A sheet's header and records."""

    def __init__(self, file: OpenFile, rows: Iterator[Row]) -> None:
        """Read the rows up to and including the header."""
        self._file, self.format, self._names = file, file.manifest.format, Names(file.manifest)
        self._rows = self._after_skipped(rows)
        self._ignore = re.compile(self.format.ignore) if self.format.ignore else None
        above: list[tuple[Row, Match]] = []
        if self.format.header:
            header, above = self._find_header()
            self.names, self._start = texts_of(header), header.number
        else:
            self.names, self._start = [column.name for column in file.manifest.file_columns], self.format.skip_rows
        self.match = self._names.match(self.names)
        self.columns = [column for column in file.manifest.file_columns if column.name in self.match.columns]
        self.description = f"header on row {self._start}" if self.format.header else "no header"
        self._named = {*self.match.columns.values(), *self.match.extras.values()}
        self.record_rows = range(0)
        """The row numbers between the header and the footer, once all records have been read."""
        file.layout.absent = self.match.absent
        self._judge_titles(above)

    def records(self) -> Iterator[Row]:
        """Yield the rows between the header and the footer, and then check the footer."""
        count, last = self.format.footer_rows, self._start
        footer: deque[Row] = deque()
        record = None
        for row in self._rows:
            footer.append(row)
            last = row.number
            while footer and footer[0].number <= last - count:
                if self.is_ignored(due := footer.popleft()):
                    self._file.pass_over("ignored", due.number, _joined(due))
                else:
                    if record is None and self.format.header:
                        self._note_units(due)
                    record = due
                    yield record
        self.record_rows = range(self._start + 1, last - count + 1)
        if record and leaves_the_end_open(self.format) and _is_total(record, self._named):
            raise Unacceptable("structure", f"Row {record.number}: {UNDECLARED_TOTAL}")
        self._check_footer(footer, last)

    def _note_units(self, first: Row) -> None:
        if looks_like_units(as_line(first, self.match, self._file), self.match, self._file):
            self._file.layout.units_line = first.number

    def _check_footer(self, footer: deque[Row], last: int) -> None:
        count = self.format.footer_rows
        if last - count < self._start:
            message = f"The sheet ends before the {count} rows of `format.footer_rows`, so it may be incomplete."
            raise Unacceptable("structure", message)
        self._file.layout.doubts += self._pass_over(footer, "footer")

    def is_ignored(self, row: Row) -> bool:
        """Return whether `format.ignore` matches the row, with or without commas for the empty cells at its end."""
        if not self._ignore:
            return False
        text, empty_cells = _joined(row), self.match.width - max(row.cells) - 1
        return bool(self._ignore.fullmatch(text) or self._ignore.fullmatch(text + "," * empty_cells))

    def fault(self, row: Row) -> str | None:
        """Return why this row cannot be split into the columns, or None if it can."""
        for position, cell in row.cells.items():
            if cell.kind == "uncalculated":
                return (
                    f"Column {letters(position)} has a formula with no stored value. "
                    "Ask the supplier to open and save the workbook, or to send values."
                )
            if position not in self._named and cell.text.strip(" "):
                return f"Column {letters(position)} has a value but {_NAMELESS if self.format.header else _UNLISTED}"
        return _REPEATED_HEADER if self._repeats_header(row) else None

    def _repeats_header(self, row: Row) -> bool:
        if not self.format.header or len(row.cells) < len(self._named):
            return False
        # In format 1 a header again with its names wrapped in another way was a row.
        owner_of = self._names.owner if self._file.is_from_format_1 else self._names.wrapped_owner
        for column in self.columns:
            cell = row.cells.get(self.match.columns[column.name])
            if not cell or owner_of(cell.text) != column.name:
                return False
        return True

    def _find_header(self) -> tuple[Row, list[tuple[Row, Match]]]:
        """Return the header, and the rows above it, each with how it would match as the header."""
        above: list[tuple[Row, Match]] = []
        size_bytes = 0
        for row in islice(self._rows, SEARCHED_ROWS):
            match = self._names.match(texts_of(row))
            if match.ok:
                return row, above
            above.append((row, match))
            size_bytes += row.size_bytes
            if size_bytes > max(self._file.manifest.limits.record_size, _SEARCHED_BYTES):
                raise too_large("The text above the header", self._file)
        raise self._no_header(above)

    def _judge_titles(self, above: list[tuple[Row, Match]]) -> None:
        """Pass over the rows above the header. They may be records, under it or under an almost matching row."""
        doubts = self._pass_over([row for row, _ in above], "above")
        for nth, (_, earlier) in enumerate(above):
            if not doubts and len(earlier.columns) > 1 and earlier.mostly_known:
                doubts = self._doubts([row for row, _ in above[nth + 1 :]], "above", earlier)
        self._file.layout.doubts += doubts

    def _pass_over(self, rows: Sequence[Row], place: Literal["above", "footer"]) -> list[Doubt]:
        for row in rows:
            self._file.pass_over(place, row.number, _joined(row))
        return self._doubts(rows, place, self.match)

    def _doubts(self, rows: Sequence[Row], place: Literal["above", "footer"], header: Match) -> list[Doubt]:
        lines = (as_line(row, header, self._file) for row in rows if not self.is_ignored(row))
        return judge_passed_over(lines, place, header, self._file)

    def _after_skipped(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            if row.number > self.format.skip_rows:
                yield row
            else:
                self._file.pass_over("above", row.number, _joined(row))

    def _no_header(self, searched: list[tuple[Row, Match]]) -> Unacceptable:
        if not searched:
            return Unacceptable("header", "The sheet has no header. Check `format.sheet` and `format.skip_rows`.")
        row, match = max(searched, key=lambda reading: len(reading[1].columns))
        # A sheet's row ends at its last value, so one record that reaches as far as the header is enough.
        reaches = [max(below.cells) + 1 for below, _ in searched if below.number > row.number]
        problem = match.problem(records_agree=match.agrees_with([min(max(reaches), match.width)] if reaches else []))
        if match.mostly_known:
            return Unacceptable("header", f"The header on row {row.number} does not match. {problem}")
        wanted = shown.own_names([column.name for column in self._file.manifest.file_columns])
        nearest = f"Row {row.number} comes nearest. {problem}" if match.columns else f"None has {wanted}."
        return Unacceptable(
            "header",
            f"No header was found in rows {searched[0][0].number} to {searched[-1][0].number}. {nearest} "
            "If the sheet has no header, set `format.header: false`; if it is further down, `format.skip_rows`; "
            "if it uses other names, list them under `aliases`. Else check `format.sheet`.",
        )


def as_line(row: Row, header: Match, file: OpenFile) -> PassedLine:
    """Return a row as it would stand under this header, for judging whether it could be a record."""
    texts = texts_of(row)
    while len(texts) > header.width and not texts[-1].strip():
        texts.pop()
    places = ((column, header.columns.get(column.name, -1)) for column in file.manifest.file_columns)
    typed = {at for column, at in places if at in row.cells and is_plain(row.cells[at].kind, column)}
    return PassedLine(row.number, texts + [""] * (header.width - len(texts)), typed)


def _joined(row: Row) -> str:
    return ",".join(texts_of(row))


def texts_of(row: Row) -> list[str]:
    """Return the text of each cell, from column A to the last that is filled."""
    return [row.cells[position].text if position in row.cells else "" for position in range(max(row.cells) + 1)]


def _is_total(row: Row, named: set[int]) -> bool:
    return is_total([cell.text if (cell := row.cells.get(position)) else None for position in sorted(named)])
