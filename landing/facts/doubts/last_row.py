"""Judges a last row that has no total's label, as AutoSum, SQL's ROLLUP and pandas' margins write it.

Such a row names nothing where the rows above it do, and has their sums. Only a block's last rows are looked at.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from landing.facts.doubts.figures import Floats, equal_if_rounded, figure_columns
from landing.facts.doubts.labels import is_text
from landing.manifest import Manifest
from landing.manifest.types import NUMBERS
from landing.readers import Block

ROWS = 3
"""The last row is compared with the two above it."""
_MOST_COLUMNS = 32
_ALL = re.compile(r"(?i)\W*(?:all|overall|alle|Σ|t o t a l)?\W*")
_AVERAGE = re.compile(r"(?i)\W*(?:average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|gemiddelde)\W*")


class EndRow(NamedTuple):
    line: int
    cells: Mapping[str, str]
    """By column. One with no value is empty, and a value that is not text is only a mark."""


def end_rows(block: Block, values: Mapping[str, pa.Array], manifest: Manifest) -> list[EndRow]:
    """Return the last rows of a block."""
    columns = {}
    for column in manifest.file_columns[:_MOST_COLUMNS]:
        if (cells := block.cells.get(column.name)) is not None:
            texts = cells[-ROWS:].to_pylist() if is_text(cells) else ["0"] * ROWS
            if (typed := values[column.name]).null_count:
                texts = [text if value.is_valid else "" for text, value in zip(texts, typed[-ROWS:], strict=False)]
            columns[column.name] = [(text or "").strip() for text in texts]
    lines = enumerate(block.lines[-ROWS:].tolist())
    return [EndRow(line, {name: cells[at] for name, cells in columns.items()}) for at, line in lines]


def summary_in(rows: Sequence[EndRow], tail: Floats, sums: Floats, count: int, manifest: Manifest) -> str | None:
    """Return "sums" or "averages" if the last of the rows has those of the `count` records above it.

    `tail` has the figures of the file's last rows, and `sums` those of the records above the last.
    """
    if len(rows) < ROWS or count < 2 or not (labels := _labels(rows, tail, manifest)):
        return None
    columns, given = figure_columns(manifest), tail[:, -1]
    first, second = tail[:, -3], tail[:, -2]
    telling = (given != 0) & ~((given == first) & (given == second))
    if any(map(_AVERAGE.fullmatch, labels)):
        slack = np.array([1 if column.kind in ("int", "decimal") else 0.01 for column in columns])
        agree = np.abs(given - sums / count) < slack
        return "averages" if 2 * np.count_nonzero(agree & telling) > np.count_nonzero(telling) else None
    # Ids such as 1, 2 and 3 add up too, so even steps are no evidence.
    counts_on = given - second == second - first
    for levels in range(1, len(labels) + 1):  # Each level of a ROLLUP's subtotals adds the whole once more.
        agree = equal_if_rounded(given, sums / levels, count, columns) & telling
        has_parts = np.count_nonzero(tail[agree & ~counts_on, :-1].any(axis=0)) > 1
        if has_parts and 2 * np.count_nonzero(agree) > np.count_nonzero(telling):
            return "sums"
    return None


def _labels(rows: Sequence[EndRow], tail: Floats, manifest: Manifest) -> list[str]:
    """Return the last row's cells that name nothing where the rows above do, or none if it has a name of its own."""
    with_figures = {column.name for column, last in zip(figure_columns(manifest), tail[:, -1], strict=True) if last}
    labels: list[str] = []
    for column in manifest.file_columns:
        *above, cell = (row.cells.get(column.name, "") for row in rows)
        if cell and (column.kind in NUMBERS or column.name in with_figures or cell in above):
            continue
        named = [*(column.allowed or ()), *(column.forbidden or () if manifest.blocks("constraints") else ())]
        if not (_ALL.fullmatch(cell) or _AVERAGE.fullmatch(cell)) or cell in named:
            return []
        # A ROLLUP's last subtotal, right above, has the same gap in all but its first column.
        labels += [cell] * (all(above) or (bool(labels) and any(above)))
    return labels
