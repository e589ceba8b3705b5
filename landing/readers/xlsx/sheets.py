"""Chooses the sheet to read by its header, and says if another sheet may hold more of the table."""

from contextlib import closing
from itertools import islice
from typing import NamedTuple

from landing import shown
from landing.readers.base import Doubt, OpenFile, Unacceptable
from landing.readers.names import Match, Names
from landing.readers.passed_over import could_be_a_record
from landing.readers.xlsx.rows import Row
from landing.readers.xlsx.table import SEARCHED_ROWS, as_line, texts_of
from landing.readers.xlsx.workbook import Sheet, Workbook


class _Opening(NamedTuple):
    first: Row | None
    nearest: Match | None
    """The match of the row that is most like the header."""


def choose_sheet(workbook: Workbook, file: OpenFile) -> Sheet:
    """Return the sheet that `format.sheet` names, or else the only one with cells, or the only one with the header."""
    form = file.manifest.format
    if form.sheet or not form.header or len(filled := workbook.filled_sheets()) < 2:
        return workbook.chosen_sheet()
    openings = {sheet: _opening(workbook, sheet, file) for sheet in filled}
    headers = {sheet: opening.nearest for sheet, opening in openings.items() if opening.nearest and opening.nearest.ok}
    if len(headers) != 1:
        names = shown.names([sheet.name for sheet in headers or filled])
        cause = f"the header on the sheets {names}" if headers else f"cells on the sheets {names}, but no header"
        raise Unacceptable("readable", f"The workbook has {cause}. Name the one to read in `format.sheet`.")
    [(chosen, header)] = headers.items()
    for sheet in filled:
        if sheet != chosen and (sign := _sign_of_records(openings[sheet], header, file)):
            message = (
                f"Only {workbook.described(chosen)} has the header and is read, but {workbook.described(sheet)} "
                f"{sign}, so it could hold more records. If it does not, name the one to read in `format.sheet`."
            )
            file.layout.doubts.append(Doubt("other sheet", message))
            break
    return chosen


def _opening(workbook: Workbook, sheet: Sheet, file: OpenFile) -> _Opening:
    names, first, nearest = Names(file.manifest), None, None
    with closing(workbook.rows_without_warnings(sheet)) as rows:
        for row in islice((row for row in rows if row.number > file.manifest.format.skip_rows), SEARCHED_ROWS):
            first, match = first or row, names.match(texts_of(row))
            if match.ok:
                return _Opening(first, match)
            if not nearest or len(match.columns) > len(nearest.columns):
                nearest = match
    return _Opening(first, nearest)


def _sign_of_records(opening: _Opening, header: Match, file: OpenFile) -> str | None:
    first, nearest = opening
    if not first or not nearest:
        return None
    is_as_wide = len(nearest.columns) + len(nearest.extras) >= len(header.columns)
    if is_as_wide and nearest.mostly_known and len(nearest.columns) >= len(header.columns) - 1:
        return "has nearly the same header"
    # Any row of words would pass for a record of strings.
    has_a_value = any(c.kind != "string" and header.columns.get(c.name) in first.cells for c in file.manifest.columns)
    if has_a_value and could_be_a_record(as_line(first, header, file), header, file):
        return "starts with what could be a record"
    return None
