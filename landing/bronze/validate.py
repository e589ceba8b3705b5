"""Typing one block of a file, and parting its good rows from its bad ones. Blocks are validated side by side."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.bronze.casts import Typed, explain
from landing.bronze.lineage import with_member
from landing.bronze.rows import as_table, short_year_values, type_block
from landing.facts import doubts
from landing.facts.constraints import breaches, with_what_is_allowed
from landing.facts.doubts.values import SHORT_YEARS, note_short_years
from landing.facts.findings import Findings, FirstOccurrence, RowFact, note
from landing.facts.observe import exact_total, observe, unsent
from landing.manifest import Column, Manifest
from landing.readers import Block
from landing.readers.encoded import Encoded

BAD_ROWS = pa.schema(
    [("_source_line", pa.int64()), ("_text", pa.string()), ("_fact", pa.string()), ("_message", pa.string())]
)


class Validated(NamedTuple):
    good: pa.Table
    bad: pa.Table | None
    findings: Findings
    encoded: Mapping[str, Encoded]
    """Some columns of `good` again, by their distinct cells. Here `distinct` holds the typed values."""


class _Fault(NamedTuple):
    """The rows of a block whose cells in one column are bad for one reason."""

    fact: RowFact
    column: Column
    rows: NDArray[np.bool_]
    cause: str = ""
    """Empty where it differs from cell to cell."""


class RowValidator:
    def __init__(self, manifest: Manifest, summed: Collection[str] = (), is_from_format_1: bool = False) -> None:
        self._manifest, self._summed = manifest, summed
        self._constrained = [
            column for column in manifest.columns if column.has_constraints and manifest.blocks("constraints")
        ]
        self._is_from_format_1 = is_from_format_1

    def validate(self, block: Block, typed: dict[str, Typed] | None = None) -> Validated:
        """Part the good rows from the bad. The block is typed here, unless that has been done."""
        typed = typed or type_block(block, self._manifest)
        findings = self._observe(block, typed)
        table = as_table(block, typed, self._manifest)
        bad_rows: list[tuple[int, str, RowFact, str]] = []
        for line, text, cause in block.broken:
            note(findings.faults, ("structure", cause), FirstOccurrence(line, f"line {line}: {cause}"))
            bad_rows.append((line, text, "structure", cause))
        is_bad = np.zeros(len(block.lines), np.bool_)
        for fault in self._faults(block, typed):
            bad_rows += self._bad_rows(block, fault, fault.rows & ~is_bad, findings)
            is_bad |= fault.rows
        good = table.filter(~is_bad) if is_bad.any() else table
        if dated_by := self._manifest.business_date:
            findings.latest_day = pc.max(good[dated_by]).as_py()
        # A dictionary that had a bad row's cell would take it into bronze.
        encoded = {} if len(good) < len(table) else dict(_encoded(block, typed))
        if not bad_rows:
            return Validated(good, None, findings, encoded)
        findings.bad_rows.update(row[2] for row in bad_rows)
        bad = pa.table([*zip(*sorted(bad_rows), strict=True)], schema=BAD_ROWS)
        if self._manifest.format.members:
            bad = with_member(bad, block.member)
        return Validated(good, bad, findings, encoded)

    def _observe(self, block: Block, typed: dict[str, Typed]) -> Findings:
        findings = Findings(len(block.lines) + len(block.broken), block.record_lines, block.blank_lines)
        findings.last_line = max([*block.lines[-1:].tolist(), *(row.line for row in block.broken[-1:])], default=0)
        findings.doubts = {doubt.kind: doubt for doubt in reversed(block.doubts)}
        findings.evidence = doubts.observe(block, {name: each.values for name, each in typed.items()}, self._manifest)
        for column, values in short_year_values(block, typed, self._manifest):
            findings.evidence.setdefault(SHORT_YEARS, []).extend(note_short_years(block, column, values))
        for column in self._manifest.columns:
            if found := typed.get(column.name):
                not_sent = int(unsent(block.added["_unsent"], column).sum()) if block.added and found.empty else 0
                findings.empties[column.name] = found.empty - not_sent
                findings.markers.update({(column.name, marker): cells for marker, cells in found.markers.items()})
                observe(findings, column, found.values, block.lines, found.distinct)
                if column.name in self._summed and column.kind in ("int", "decimal"):
                    findings.totals[column.name] = exact_total(found.values)
        return findings

    def _faults(self, block: Block, typed: dict[str, Typed]) -> Iterator[_Fault]:
        for column in self._manifest.columns:
            if (found := typed.get(column.name)) and found.bad is not None:
                yield _Fault("types", column, found.bad)
        for column in self._constrained:
            if found := typed.get(column.name):
                for breach in breaches(column, found.values, self._is_from_format_1):
                    rows = breach.rows if found.bad is None else breach.rows & ~found.bad
                    rows = rows & ~unsent(block.added["_unsent"], column) if block.added else rows
                    if rows.any():
                        yield _Fault("constraints", column, rows, breach.cause)

    def _bad_rows(
        self, block: Block, fault: _Fault, new: NDArray[np.bool_], findings: Findings
    ) -> Iterator[tuple[int, str, RowFact, str]]:
        """Note the fault's first cell, and return those of its rows that no earlier fault has made bad."""
        first = np.flatnonzero(fault.rows)[:1]
        line = int(block.lines[first[0]])
        said = f"line {line}, {self._messages(block, fault, first)[0]}"
        said = with_what_is_allowed(said, fault.column) if fault.cause else said
        occurrence = FirstOccurrence(line, said, int(fault.rows.sum()))
        note(findings.faults, (fault.fact, f"{fault.column.name} {fault.cause}"), occurrence)
        at = np.flatnonzero(new)
        rows = zip(block.lines[at].tolist(), block.texts(at.tolist()), self._messages(block, fault, at), strict=True)
        return ((line, text, fault.fact, message) for line, text, message in rows)

    def _messages(self, block: Block, fault: _Fault, at: NDArray[np.intp]) -> list[str]:
        column, format, nesting = fault.column, self._manifest.format, self._manifest.limits.nesting
        cells = block.cells[column.name].take(at).to_pylist()
        plain = block.plain[column.name].take(at).to_pylist() if column.name in block.plain else [False] * len(at)
        return [
            f"{column.name}: {column.show(cell) if cell else 'the value'} "
            + (f"{fault.cause}." if fault.cause else explain(cell, column, format, is_plain, nesting=nesting))
            for cell, is_plain in zip(cells, plain, strict=True)
        ]


def _encoded(block: Block, typed: Mapping[str, Typed]) -> Iterator[tuple[str, Encoded]]:
    for name, column in typed.items():
        if column.distinct is not None and (encoded := block.encoded(name)):
            yield name, encoded._replace(distinct=column.distinct)
