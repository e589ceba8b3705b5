"""Says which table a record belongs to by `match`, and which record is its parent, one record at a time."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from landing.audit.plain.record import Raw
from landing.manifest import Manifest


class Place(NamedTuple):
    """How a record stands in the table that is being read."""

    is_refused: bool = False
    """No table takes it, or its parent is missing."""
    parent_line: int | None = None


class RecordTypes:
    """Must be shown every record of the file, in order. In a source of one table, all are that table's."""

    def __init__(self, raw: Raw) -> None:
        tables = raw.whole.tables if raw.whole and raw.manifest.match else {}
        self._own, self._parent = raw.manifest.table, raw.manifest.parent
        self._patterns = {name: re.compile(table.match or "") for name, table in tables.items()}
        self._below = {name: [*_descendants(name, tables)] for name in tables}
        self._open: dict[str, int] = {}

    def table_of(self, *spellings: str) -> str | None:
        """Return the first table that matches a record in one of its spellings."""
        for name, pattern in self._patterns.items():
            for text in spellings:
                if pattern.match(text):
                    return name
        return None

    def place(self, line: int, *spellings: str) -> Place | None:
        """Return how the next record stands, or None if it is another table's."""
        if not self._patterns:
            return Place()
        if (name := self.table_of(*spellings)) is None:
            return Place(is_refused=True) if self._own == next(iter(self._patterns)) else None
        for other in self._below[name]:
            self._open.pop(other, None)
        self._open[name] = line
        if name != self._own:
            return None
        return Place(self._parent not in self._open, self._open.get(self._parent)) if self._parent else Place()


def _descendants(name: str, tables: Mapping[str, Manifest]) -> Iterator[str]:
    for other, table in tables.items():
        if table.parent == name:
            yield other
            yield from _descendants(other, tables)
