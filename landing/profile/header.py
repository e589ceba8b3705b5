"""Tells a header, titles and remarks from the records.

A header's text is copied into the draft, so a row is one only on evidence. Taking a header for a record costs a second
try with `--header`; taking a record for a header would publish its values and lose it.
"""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import pairwise

from landing.manifest import fold
from landing.profile.rows import Row
from landing.profile.values import is_value
from landing.words import is_marker_like, is_usual_name, pattern_of

_CANDIDATES, _SURE_COLUMNS = 4, 3
_BOOLEAN = re.compile("true|false|yes|no|[ynft]", re.IGNORECASE)
_REMARK = re.compile(
    r"(?i)\W*(?:totals?|source|notes?|generated|exported|printed|end of|page|count|\(?\d+ (?:rows?|records?))\b"
)


class Body:
    """The rows that are taken to be records, as the filled cells of each column."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        records = [row.cells for row in rows if len(row.cells) == width]
        self.columns = [[cells[at] for cells in records if cells[at]] for at in range(width)]
        self.used = sum(map(bool, self.columns)) or width
        self._records = len(records)

    @cached_property
    def _figures(self) -> set[int]:
        return {at for at, column in enumerate(self.columns) if column and all(map(is_value, column))}

    def is_full(self, row: Row) -> bool:
        """Return whether the row fills more than half as many cells as there are columns in use."""
        return 2 * len(row.filled) > self.used

    def takes(self, row: Row) -> bool:
        """Return whether the row has the records' width, and no word where they have figures."""
        return len(row.cells) == len(self.columns) and not any(
            cell and at in self._figures and not is_value(cell) and not is_marker_like(cell)
            for at, cell in enumerate(row.cells)
        )

    def has_gaps(self, row: Row) -> bool:
        """Return whether the row leaves a cell empty that every record fills."""
        pairs = zip(row.cells, self.columns, strict=False)
        return any(not cell and 0 < len(column) == self._records for cell, column in pairs)

    def resembles(self, at: int, cell: str) -> bool:
        """Return whether the column has this value, or codes or figures of the same pattern."""
        column, pattern = self.columns[at], pattern_of(cell)
        return cell in column or ("9" in pattern and pattern in map(pattern_of, column))

    def is_typed(self, at: int) -> bool:
        """Return whether the column holds figures, booleans or codes, so that a word would be out of place in it."""
        cells = [cell for cell in self.columns[at] if not is_marker_like(cell)]
        odd = sum(not is_value(cell) and not _BOOLEAN.fullmatch(cell) for cell in cells)
        patterns = set(map(pattern_of, cells))
        is_code = len(patterns) <= 2 and all("9" in pattern and " " not in pattern for pattern in patterns)
        return bool(cells) and (50 * odd <= len(cells) or is_code)


def find_header(rows: list[Row], width: int, known: Collection[str], *, trusted: bool) -> int | None:
    """Return the index of the header row, or None if no row is clearly one.

    `known` are folded names from other samples, and `trusted` means that the user has said that there is a header.
    """
    whole = Body(rows, width)
    candidates = [index for index, row in enumerate(rows) if whole.is_full(row) and _spans(row, whole)][:_CANDIDATES]
    best, most = None, 0
    for index in candidates:
        cells = rows[index].cells[:width]
        body = Body([row for row in rows[index + 1 :] if row.cells != rows[index].cells], width)
        # Passing over a full row takes more evidence than one column can give.
        if (evidence := _evidence(cells, body, known)) > max(most, index != candidates[0]):
            best, most = index, evidence
        if any(cell and body.resembles(at, cell) for at, cell in enumerate(cells)):
            break  # It may be a record, and then so is all that follows.
    return next(iter(candidates), 0) if trusted and best is None else best


def _spans(row: Row, body: Body) -> bool:
    """Return whether the row is as wide as the records, apart from empty cells or one more name at the end."""
    beyond = row.cells[len(body.columns) :]
    return not any(beyond[1:]) and not any(map(is_value, beyond)) and not any(body.columns[len(row.cells) :])


def is_surely_header(row: Row, body: Body) -> bool:
    """Return whether a header cannot be a first record that has a word or two where the others have figures."""
    named = {at: cell for at, cell in enumerate(row.cells[: len(body.columns)]) if cell}
    usual = [at for at, cell in named.items() if is_usual_name(cell)]
    typed = {cell for at, cell in named.items() if body.is_typed(at)}
    return len(usual) > 1 or (usual == [0] and bool(typed)) or len(typed) >= _SURE_COLUMNS


def _evidence(cells: list[str], body: Body, known: Collection[str]) -> int:
    """Return how many columns show that these cells are names, or 0 if that is too few."""
    named = {at: cell for at, cell in enumerate(cells) if cell}
    if 2 * sum(fold(cell) in known for cell in named.values()) > len(named):
        return len(named)
    figures = {at: cell for at, cell in named.items() if is_value(cell)}
    if figures:
        return len(figures) if _are_years(figures, body) else 0
    alike = {at for at, cell in named.items() if body.resembles(at, cell)}
    apart = [at for at, cell in named.items() if at not in alike and not is_marker_like(cell)]
    typed = [at for at in apart if body.is_typed(at) and not _is_one_of(named[at], body.columns[at])]
    usual = [at for at in apart if is_usual_name(named[at]) and not any(map(is_usual_name, body.columns[at][:20]))]
    evidence = len({*typed, *usual})
    return evidence if evidence > 2 * len(alike) and (typed or evidence > 1 or usual == [0]) else 0


def _is_one_of(cell: str, column: list[str]) -> bool:
    return _BOOLEAN.fullmatch(cell) is not None and any(map(_BOOLEAN.fullmatch, column))


def _are_years(figures: dict[int, str], body: Body) -> bool:
    """Return whether the figures are consecutive years, above columns that mostly hold other things."""
    is_year = re.compile("(?:19|20)[0-9]{2}").fullmatch
    if len(figures) < 2 or not all(map(is_year, figures.values())):
        return False
    below = [cell for at in figures for cell in body.columns[at]]
    in_a_run = all(int(later) - int(earlier) == 1 for earlier, later in pairwise(figures.values()))
    return in_a_run and 2 * sum(bool(is_year(cell)) for cell in below) < len(below)


def is_title_or_footer(row: Row, body: Body) -> bool:
    """Return whether a row at either end of a table is a title or a remark, and not just a short record."""
    label = row.filled[0]
    if row.cells[0] and body.resembles(0, row.cells[0]):
        return False
    if len(body.columns) == 1 or (body.is_full(row) and len(row.cells) == len(body.columns)):
        return False
    if _REMARK.match(label):
        return True
    is_prose = len(label.split()) > 3 or (bool(row.cells[0]) and body.is_typed(0) and not is_value(label))
    return not body.is_full(row) and (
        is_prose or (len(row.cells) == 1 and len(body.columns) > 2 and not is_value(label))
    )
