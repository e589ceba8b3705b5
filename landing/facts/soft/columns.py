"""Soft facts about single columns, which need no other delivery."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from landing.facts.constraints import breaches, with_what_is_allowed
from landing.facts.observe import present, unsent
from landing.facts.soft.batch import Check, Note, Offence, View, first_row
from landing.facts.wording import count, names
from landing.manifest import Column, Manifest


def _listed(rows: pa.Table, message: str) -> pa.Table:
    return pa.table({"line": rows["_source_line"], "message": pa.repeat(message, len(rows))})


def _sent(view: View, column: Column, manifest: Manifest) -> Iterator[pa.Table]:
    """Yield a column's rows, without the changes that did not bring it."""
    for rows in view.part.read([column.name, *["_unsent"] * manifest.has_changes]):
        yield rows.filter(~unsent(rows["_unsent"], column)).drop_columns("_unsent") if manifest.has_changes else rows


class Completeness(Check):
    name = "completeness"

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        return (column.name for column in manifest.columns if column.min_complete is not None)

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        for column in map(self.manifest.column, self.columns(self.manifest)):
            counts = [
                (len(t), pc.sum(present(t[column.name], column)).as_py() or 0)
                for t in _sent(view, column, self.manifest)
            ]
            rows, filled = map(sum, zip(*counts, strict=True))
            if column.min_complete is None or filled >= column.min_complete * rows:
                continue
            for table in _sent(view, column, self.manifest):
                note(
                    _listed(table.filter(pc.invert(present(table[column.name], column))), f"{column.name} is missing.")
                )
            message = f"{column.name} is filled in {filled:,} of {count(rows, 'row')}"
            yield Offence(
                f"{message}, and `min_complete` is {(column.min_complete * 100).normalize():f}%.", rows - filled
            )

    def holds(self) -> str:
        return f"Filled often enough: {names([*self.columns(self.manifest)])}."


class LoweredConstraints(Check):
    """Under `severity: {constraints: warn}` a row that breaks one is not bad, and stays in bronze."""

    name = "constraints"

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        return (
            column.name for column in manifest.columns if column.has_constraints and not manifest.blocks("constraints")
        )

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        for column in map(self.manifest.column, self.columns(self.manifest)):
            found: dict[str, tuple[str, int]] = {}
            for table in _sent(view, column, self.manifest) if column.name not in view.part.absent else ():
                for breach in breaches(column, table[column.name].combine_chunks()):
                    rows = table.filter(breach.rows)
                    note(_listed(rows, f"{column.name} {breach.cause}."))
                    value, line = first_row(rows).values()
                    shown = "the value" if value in (None, "") else column.show(str(value))
                    first = f"{view.part.place(line)}, {column.name}: {shown} {breach.cause}."
                    message, before = found.get(breach.key, (with_what_is_allowed(first, column), 0))
                    found[breach.key] = message, before + len(rows)
            yield from (Offence(f"{message} ({count(rows, 'row')})", rows) for message, rows in found.values())

    def holds(self) -> str:
        return f"Every row meets the constraints on {names([*self.columns(self.manifest)])}."
