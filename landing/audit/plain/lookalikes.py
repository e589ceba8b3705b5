"""Recognises CSV lines that split like records and are none: the header again, and a last row of totals."""

import re
from collections.abc import Sequence

from landing.audit.plain.record import Names
from landing.manifest import Manifest

Cells = Sequence[str | None]

_TOTAL = re.compile(r"(?:(?:grand |sub|sub-)?totals?|sum|summe|gesamt)[\s:]*", re.IGNORECASE)
_DIGIT = re.compile("[0-9]")


def is_total(cells: Cells) -> bool:
    """Return whether the cells are a word such as `Total` and then only figures, with at least one cell empty."""
    filled = (text for cell in cells if cell and (text := cell.lstrip()))
    if not _TOTAL.fullmatch(next(filled, "")):
        return False
    figures = [*filled]
    return 0 < len(figures) < len(cells) - 1 and all(map(_DIGIT.search, figures))


class Repeats:
    """Recognises a file's header among its records, in any order and letter case."""

    def __init__(self, header: Sequence[str], manifest: Manifest) -> None:
        self._header, self._names = [name.strip() for name in header], Names(manifest)
        self.count = self._names.count_as_header(header)
        """How many of a record's cells have to be names."""
        self._padding = " \t\r\n\xa0\ufeff" + (manifest.format.quote or "")
        spellings = (name for column in manifest.file_columns for name in (column.name, *column.aliases))
        self._words = {_lowered(name) for name in (*header, *spellings)}

    def is_a_name(self, cell: str | None) -> bool:
        return bool(self._names.wrapped_owner(cell or ""))

    def could_be_the_header(self, cells: Cells) -> bool:
        """Return whether the cells name as many columns as the header does."""
        names = [cell or "" for cell in cells]
        if names[0].startswith("\ufeff"):  # Where files were joined, a BOM hides the quote that opens the first name.
            names[0] = names[0].strip(self._padding)
        if self.count == 1:  # One name alone could well be a value, so it must be spelled the same.
            return [*map(str.strip, names)] == self._header
        # A short cut: the cells before these are too few to name all the columns.
        if not any(map(self._names.wrapped_owner, names[self.count - 1 :])):
            return False
        return self._names.count_as_header(names) >= self.count

    def is_the_header(self, cells: Cells) -> bool:
        """Return whether cells that could be the header surely are: each is a name that it or the manifest has."""
        first, *others = cells
        if first and first.startswith("\ufeff"):
            first = first.strip(self._padding)
        return all(cell is not None and _lowered(cell) in self._words for cell in (first, *others))


def _lowered(name: str) -> bytes:
    """Return a name without its spaces and with ASCII letters in lower case. Libraries disagree on other letters."""
    return name.strip(" \t").encode().lower()
