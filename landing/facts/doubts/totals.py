"""The doubt about rows that may not be records: a total or subtotal of the rows above it, and a rule of dashes.

A label alone proves nothing, since firms are called Total too. So each block notes its labelled rows and enough sums to
check them once the blocks are in order.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from landing.facts.doubts import last_row
from landing.facts.doubts.figures import (
    Floats,
    equal,
    equal_if_rounded,
    figure_columns,
    figures,
    parse_figure,
    text_figure,
    tolerances,
    without_keys,
)
from landing.facts.doubts.labels import Marked, find_marked, is_text
from landing.facts.inputs import FactInput
from landing.manifest import Column, Manifest
from landing.manifest.format import WORKBOOKS
from landing.readers import Block, Doubt
from landing.readers.totals import BARE_LABEL

_LONGEST_GROUP = 200
"""How many rows a group may have if it starts neither at the top nor after another labelled row."""
_FIRST_CHECKED, _LAST_CHECKED = 40, 10
"""Of a file's labelled rows, so many at either end are checked."""
_CHANCE = 4
"""If fewer than one in so many labelled rows add up, that is put down to chance."""

_READINGS = "so it may be a total and not a record."

T = TypeVar("T")


class _Sums(NamedTuple):
    """The sums of the rows from the top of a block or a file to some place."""

    plain: Floats
    """Of the rows with no label."""
    labelled: Floats
    plain_rows: int

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums(self.plain + other.plain, self.labelled + other.labelled, self.plain_rows + other.plain_rows)


class _Labelled(NamedTuple):
    line: int
    column: Column
    """The one that has the label."""
    shown: str
    is_bare: bool
    """Whether the label is only a word such as "Total", unlike "Total North" or "Total Ltd"."""
    figures: Floats
    """A row for each figure, which has it under each column that it may belong to, and NaN under the others."""
    above: _Sums
    above_previous: _Sums | None
    """The sums at the labelled row before it, if that is in the same block."""
    rows_above: int
    just_above: Floats
    """The figures of the two rows above it, as far as they are in its block."""
    ends_a_group: bool
    """Whether it adds up some rows right above it in its block."""


class _Noted(NamedTuple):
    """What one block tells."""

    first_rule: int | None
    labelled: list[_Labelled]
    sums: _Sums
    head: Floats
    """The figures of its first rows, for a group that starts in an earlier block. Empty if it has no label."""
    tail: Floats
    at_last_label: _Sums | None
    end: list[last_row.EndRow]


def note_totals(block: Block, values: Mapping[str, pa.Array], manifest: Manifest) -> _Noted | None:
    format = manifest.format
    if "footer_rows" in format.model_fields_set and not format.footer_rows:
        return None
    marked, columns = find_marked(block, values, manifest), figure_columns(manifest)
    end = last_row.end_rows(block, values, manifest)
    if not marked.labels and not marked.broken:
        plain, tail = figures(block, values, columns, format, _LONGEST_GROUP)
        sums = _Sums(plain, np.zeros(len(columns)), len(block.lines))
        return _Noted(marked.first_rule, [], sums, tail[:, :0], tail, None, end)

    matrix = figures(block, values, columns, format)[1]
    is_labelled = np.zeros(len(block.lines), bool)
    for _, _, rows in marked.labels:
        is_labelled[rows] = True
    running = [np.cumsum(each, axis=-1) for each in (matrix * ~is_labelled, matrix * is_labelled, ~is_labelled)]

    def sums_above(line: float) -> _Sums:
        if not (row := int(block.lines.searchsorted(line))):
            return _no_sums(len(columns))
        return _Sums(running[0][:, row - 1].copy(), running[1][:, row - 1].copy(), int(running[2][row - 1]))

    lines = sorted([*block.lines[is_labelled].tolist(), *(line for line, _, _ in marked.broken)])
    labelled = []
    for at in _checked(range(len(lines))):
        line, row = lines[at], int(block.lines.searchsorted(lines[at]))
        column, label, given = _describe(line, block, values, marked, matrix, manifest)
        previous = sums_above(lines[at - 1]) if at else None
        ends_a_group = _ends_a_group(given, matrix[:, :row], tolerances(columns))
        shown = column.show(label.strip()) + f" in {column.name}" * (column in manifest.columns)
        is_bare = bool(re.search(BARE_LABEL, label))
        above, just_above = sums_above(line), matrix[:, :row][:, -2:].copy()
        labelled.append(_Labelled(line, column, shown, is_bare, given, above, previous, row, just_above, ends_a_group))
    head, tail = matrix[:, :_LONGEST_GROUP].copy(), matrix[:, -_LONGEST_GROUP:].copy()
    return _Noted(marked.first_rule, labelled, sums_above(np.inf), head, tail, sums_above(lines[-1]), end)


def find_totals(delivery: FactInput, blocks: Sequence[_Noted]) -> Iterator[Doubt]:
    manifest = delivery.manifest
    unit = "Line" if manifest.format.type in ("csv", "fixed", "jsonl") else "Row"
    if rule := next((block.first_rule for block in blocks if block.first_rule), None):
        yield Doubt("rule", f"{unit} {rule} is only dashes, so it may be a rule and not a record. {_remedy(manifest)}")
    columns = figure_columns(manifest)
    whole = reduce(_Sums.plus, (block.sums for block in blocks), _no_sums(len(columns)))
    judged = _checked([*_judge(blocks, whole, columns)])
    totals = []
    for is_bare in (True, False):
        alike = [(row, adds_up) for row, adds_up in judged if row.is_bare == is_bare and adds_up is not None]
        if len(found := [row for row, adds_up in alike if adds_up]) * _CHANCE >= len(alike):
            totals += found
    totals += [row for row, adds_up in judged if adds_up == "all"]
    if first := min(totals, key=lambda row: row.line, default=None):
        sign = f"has a total's label ({first.shown}) and its figures are the sums of other rows"
        yield Doubt("total", f"{unit} {first.line} {sign}, {_READINGS} {_remedy(manifest, first.column)}")
    elif doubt := _judge_the_end(blocks, whole, judged, manifest):
        yield Doubt("total", f"{unit} {doubt}")


def _judge_the_end(
    blocks: Sequence[_Noted], whole: _Sums, judged: Sequence[tuple[_Labelled, str | None]], manifest: Manifest
) -> str | None:
    """Return the doubt, from its line's number on, about a last row that lacks either the label or the exact sums."""
    ending = [block for block in blocks if block.end][-_LONGEST_GROUP:]
    if not ending:
        return None
    rows = [row for block in ending for row in block.end][-last_row.ROWS :]
    tail = np.hstack([block.tail for block in ending])[:, -_LONGEST_GROUP:]
    if labelled := next((row for row, _ in judged if row.line == rows[-1].line), None):
        is_a_name = any(row.is_bare and adds_up == "" and row is not labelled for row, adds_up in judged)
        if not labelled.is_bare or is_a_name:
            return None
        sums = equal(labelled.figures, whole.plain, tolerances(figure_columns(manifest))) & (whole.plain != 0)
        if whole.plain_rows > 1 and sums.any():
            sign = "the sum of a column"
        elif _is_largest(labelled.figures, tail[:, :-1]):
            sign = "figures as large as any above it"
        else:
            return None
        sign = f"is the last, and has a total's label ({labelled.shown}) and {sign}"
        return f"{labelled.line} {sign}, {_READINGS} {_remedy(manifest, labelled.column)}"
    if found := last_row.summary_in(rows, tail, whole.plain - tail[:, -1], whole.plain_rows - 1, manifest):
        sign = f"is the last, has no name of its own and its figures are the {found} of the rows above it"
        return f"{rows[-1].line} {sign}, {_READINGS} {_remedy(manifest)}"
    return None


def _is_largest(given: Floats, above: Floats) -> bool:
    """Return whether each figure is as large as any above it, as in a total that is rounded or of filtered rows."""
    if not above.shape[1]:
        return False
    given, most = np.abs(without_keys(given, above)), np.abs(above).max(axis=1)
    return bool(((given >= most) & (most > 0)).any() and (given >= most).any(axis=1).all())


def _remedy(manifest: Manifest, labelled: Column | None = None) -> str:
    if manifest.format.type in ("csv", "fixed", *WORKBOOKS):
        return (
            "Pass over such rows with a pattern in `format.ignore`, or with `format.footer_rows` if they come last. "
            "If they are records, set `format.footer_rows` to 0."
        )
    ask = "Ask for a file without such rows"
    if labelled is None or labelled not in manifest.columns or labelled.kind == "native":
        return f"{ask}."
    if labelled.kind != "string":
        return f"{ask}. The label does not fit its column, so it is a bad row, which accepting the file quarantines."
    if manifest.blocks("constraints"):
        ask += f", or quarantine them: list the label under `forbidden` in {labelled.name}, and raise `max_bad_rows`"
    return f"{ask}. If they are records and {labelled.name} has few values, list every one of them under `allowed`."


def _checked(labelled: Sequence[T]) -> list[T]:
    return [*labelled[:_FIRST_CHECKED], *labelled[_FIRST_CHECKED:][-_LAST_CHECKED:]]


def _no_sums(columns: int) -> _Sums:
    return _Sums(np.zeros(columns), np.zeros(columns), 0)


def _describe(
    line: int, block: Block, values: Mapping[str, pa.Array], marked: Marked, matrix: Floats, manifest: Manifest
) -> tuple[Column, str, Floats]:
    """Return a labelled row's `column`, its label and its `figures`."""
    columns, format = figure_columns(manifest), manifest.format
    if broken := next((each for each in marked.broken if each[0] == line), None):
        owner, label = Column(name="unknown"), broken[1]
        pieces = broken[2][: 2 * len(manifest.columns)]
        given = np.array([[parse_figure(piece, column, format) for column in columns] for piece in pieces])
    else:
        row = int(block.lines.searchsorted(line))
        owner, label = next((column, cells[row].as_py()) for column, cells, rows in marked.labels if row in rows)
        given = np.full((len(columns), len(columns)), np.nan)
        for at, column in enumerate(columns):
            if (cells := block.cells.get(column.name)) is None or not cells[row].is_valid:
                continue
            if values[column.name][row].is_valid and not is_text(values[column.name]):
                given[at, at] = matrix[at, row]
            else:
                given[at, at] = text_figure(cells[row].as_py(), column, columns, format)
    return owner, label, given[~np.isnan(given).all(axis=1)]


def _judge(blocks: Sequence[_Noted], whole: _Sums, columns: Sequence[Column]) -> Iterator[tuple[_Labelled, str | None]]:
    """Yield each labelled row with what it adds up: `all` rows above it (or below, if it is first), a `group`, or none.

    None is for a row that tells nothing, since it has no figures or only one row could be its group.
    """
    if not any(block.labelled for block in blocks):
        return
    tolerance = tolerances(columns)
    before = at_last_label = _no_sums(len(tolerance))
    tail = np.zeros((len(tolerance), 0))
    for block in blocks:
        for noted in block.labelled:
            row = noted._replace(figures=without_keys(noted.figures, np.hstack((tail, noted.just_above))))
            above = before.plus(row.above)
            start = at_last_label if row.above_previous is None else before.plus(row.above_previous)
            group, group_rows = above.plain - start.plain, above.plain_rows - start.plain_rows
            others = above if above.plain_rows else whole._replace(labelled=above.labelled)
            wholes = (others.plain, others.plain + others.labelled) if others.plain_rows > 1 else ()
            near = np.hstack((tail, block.head[:, : row.rows_above])) if row.rows_above < _LONGEST_GROUP else None
            if any(_adds_up(row, sums, others.plain_rows, columns) for sums in wholes):
                yield row, "all"
            elif (
                (group_rows > 1 and _adds_up(row, group, group_rows, columns))
                or row.ends_a_group
                or (near is not None and _ends_a_group(row.figures, near, tolerance))
            ):
                yield row, "group"
            else:
                yield row, "" if len(row.figures) and not _adds_up(row, group, group_rows, columns) else None
        if block.at_last_label is not None:
            at_last_label = before.plus(block.at_last_label)
        before, tail = before.plus(block.sums), np.hstack((tail, block.tail))[:, -_LONGEST_GROUP:]


def _adds_up(row: _Labelled, sums: Floats, rows: int, columns: Sequence[Column]) -> bool:
    """Return whether most of a row's figures are these sums. The others may be a year, a count or an average."""
    agree = equal_if_rounded(row.figures, sums, rows, columns).any(axis=1)
    are_zero = ~np.nan_to_num(row.figures).any(axis=1)
    if are_zero.all():
        return row.is_bare and len(row.figures) > 0 and bool(agree.all())
    agreeing, telling = np.count_nonzero(agree & ~are_zero), np.count_nonzero(~(agree & are_zero))
    return bool(2 * agreeing >= telling if row.is_bare else 2 * agreeing > telling)


def _ends_a_group(given: Floats, above: Floats, tolerance: Floats) -> bool:
    """Return whether all the figures are the sums of the last two or more rows. Many runs are tried, so all must be."""
    given, upwards = without_keys(given, above), above[:, ::-1][:, :_LONGEST_GROUP].T
    agree = np.all(equal(given, upwards.cumsum(axis=0)[:, None, :], tolerance).any(axis=2), axis=1)
    return bool(np.nan_to_num(given).any() and (agree & (upwards.any(axis=1).cumsum() > 1)).any())
