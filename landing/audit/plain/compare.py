"""Walking through raw, bronze and quarantine side by side, in line order."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from landing.audit.plain.cells import Cells
from landing.audit.plain.record import Raw, Record
from landing.audit.plain.tables import Row, Table
from landing.audit.plain.text import preamble
from landing.audit.plain.values import says

Kept = list[tuple[str, str]]

_LINE = "_source_line"


class Comparison:
    """Of one delivery. No difference quotes a cell, or a name that only the file has."""

    def __init__(self, raw: Raw) -> None:
        self._raw = raw
        self._columns = [Cells(column, raw.manifest.format) for column in raw.manifest.columns]
        self._natives = {column.name for column in raw.manifest.columns if column.kind == "native"}
        self._constants = _constants(raw)
        self.records = self.rows_compared = 0

    def differences(self, bronze: Table, quarantine: Table | None, *, all_known: bool) -> Iterator[str]:
        """Unless `all_known`, a record that is in neither file is taken as quarantined, and only counted."""
        good = _Queue(bronze.rows([*(column.name for column in self._columns), _LINE, "_original"], self._natives))
        bad = _Queue(quarantine.rows([_LINE, "_text"]) if quarantine else iter(()))
        for record in import_module(f"landing.audit.plain.{self._raw.manifest.format.type}").records(self._raw):
            self.records += 1
            yield from _strays(good, bad, record.line)
            row, bad_row = good.take(record.line), bad.take(record.line)
            if row:
                self.rows_compared += 1
                yield from self._row_differences(record, row)
            if row and bad_row:
                yield f"line {record.line}: the record is in bronze and in quarantine too"
            elif bad_row and not says(bad_row["_text"], record.whole):
                yield f"line {record.line}: `_text` in quarantine is not the record"
            elif not row and not bad_row and all_known:
                yield f"line {record.line}: the record is in neither bronze nor quarantine, or is out of order"
        yield from _strays(good, bad, None)

    def _row_differences(self, record: Record, row: Row) -> Iterator[str]:
        if record.cells is None:
            yield f"line {record.line}: the record does not split into the manifest's columns"
            return
        cells, kept = record.cells | self._constants, row["_original"] or []
        for column in self._columns:
            if isinstance(cell := cells.get(column.name), bytes) and column.name not in self._natives:
                cells[column.name] = cell.decode(errors="surrogateescape")
            if fault := _cell_fault(column, cells.get(column.name), row[column.name], kept):
                yield f"line {record.line}, {column.name}: {fault}"
        if kept or record.extras:
            yield from (f"line {record.line}: {fault}" for fault in _original_faults(kept, cells, record))


def _cell_fault(column: Cells, cell: Any, value: Any, kept: Kept) -> str | None:
    try:
        agrees, must_keep = column.check(cell, value)
    except (ValueError, ArithmeticError):
        return "the cell in raw has no exact reading under the manifest"
    if not agrees:
        return "the value is not what the cell in raw says"
    if must_keep and not any(name == column.name and says(text, cell) for name, text in kept):
        return "`_original` lacks the text that the value loses"
    return None


def _original_faults(kept: Kept, cells: dict[str, Any], record: Record) -> Iterator[str]:
    """A column with a `path` leaves its name free for an extra column, so one name may be kept twice."""
    lacking, parents, spent, is_untrue = dict(record.extras), dict(record.parents), set(), False
    for name, text in kept:
        if name in lacking and says(text, lacking[name]):
            del lacking[name]
        elif name in parents and says(text, parents.pop(name)):
            lacking = {extra: cell for extra, cell in lacking.items() if not extra.startswith(f"{name}.")}
        elif name not in spent and text is not None and says(text, cells.get(name)):
            spent.add(name)
        else:
            is_untrue = True
    if lacking:
        yield "`_original` lacks the cell of an extra column"
    if is_untrue:
        yield "`_original` holds text that is not in raw"


def _constants(raw: Raw) -> dict[str, str | None]:
    """The cells that all rows take from the file's path and preamble."""
    origins: dict[str, Mapping[str, str | None]]
    origins = {"path": raw.manifest.captures(raw.file) or {}, "preamble": preamble(raw)[1]}
    return {c.name: origins[c.origin].get(c.name) for c in raw.manifest.columns if c.origin}


class _Queue:
    def __init__(self, rows: Iterator[Row]) -> None:
        self._rows, self._first = rows, next(rows, None)

    def take(self, line: int) -> Row | None:
        return self._pop() if self._first and self._first[_LINE] == line else None

    def take_before(self, line: int | None) -> Row | None:
        return self._pop() if self._first and (line is None or (self._first[_LINE] or 0) < line) else None

    def _pop(self) -> Row | None:
        row, self._first = self._first, next(self._rows, None)
        return row


def _strays(good: _Queue, bad: _Queue, before: int | None) -> Iterator[str]:
    for folder, queue in (("bronze", good), ("quarantine", bad)):
        while row := queue.take_before(before):
            yield f"line {row[_LINE]}: a row in {folder} is doubled or out of order, or no record starts on its line"
