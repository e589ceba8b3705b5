"""Finds the rows of a block that are labelled as totals, and those that are rules of dashes.

Nearly every block has neither, so a pattern is tried only on cells whose first or last two bytes could be part of one.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.manifest import Column, Format, Manifest
from landing.manifest.format import WORKBOOKS
from landing.readers import Block, BrokenRow
from landing.readers.totals import LABEL, LAST_WORDS, PADDING, WORDS

Rows = NDArray[np.intp]

_LEADING_COLUMNS = 3
"""So many text columns are searched in every row. The others are searched where one of these is empty."""
_DASHES = "-=_\N{EN DASH}\N{EM DASH}\N{BOX DRAWINGS LIGHT HORIZONTAL}\N{BOX DRAWINGS DOUBLE HORIZONTAL}"
_RULE_CELL = f"^[{_DASHES}+| \t]*$"
_DASH_RUN = f"[{_DASHES}]{{2}}"
_DASHED = f"^[+| \t]*{_DASH_RUN}"
_UNSPLIT_RULE = re.compile(f'[{_DASHES}+|,;" \t]*')
_SHEET_CELL = re.compile(r'"[A-Z]+":(?:"((?:[^"\\]|\\.)*)"|([^,}]*))')
_ANY_WORD = re.compile("|".join({word.casefold() for word in (*WORDS, *LAST_WORDS)}))
_TWO_SPACES = 0x2020
_NO_ROWS = np.empty(0, np.intp)


class Marked(NamedTuple):
    """The rows of a block that may not be records."""

    labels: list[tuple[Column, pa.Array, Rows]]
    """Each column that has labels, with its cells and the rows that have one."""
    broken: list[tuple[int, str, list[str]]]
    """The line, the label and the cells of each labelled row that did not split."""
    first_rule: int | None
    """The line of the first rule of dashes."""


def find_marked(block: Block, values: Mapping[str, pa.Array], manifest: Manifest) -> Marked:
    labels, rules = [], []
    for column, cells, rows in _candidates(block, values, manifest):
        if len(rows):
            texts = cells.take(rows)
            if len(labelled := rows[_matches(texts, LABEL) & ~_is_declared(texts, column, manifest)]):
                labels.append((column, cells, labelled))
            dashed = rows[_matches(texts, _DASHED) & ~_is_declared(texts, column, manifest)]
            rules += block.lines[_rules(block, dashed, manifest)[:1]].tolist()
    broken = []
    for row in block.broken if manifest.format.type in ("csv", "fixed", *WORKBOOKS) else ():
        if _ANY_WORD.search(row.text.casefold()) or re.search(_DASH_RUN, row.text):
            pieces = _pieces(row, manifest.format)
            if label := next((piece for piece in pieces if re.search(LABEL, piece)), None):
                broken.append((row.line, label, pieces))
            elif _UNSPLIT_RULE.fullmatch(text := "".join(pieces)) and re.search(_DASH_RUN, text):
                rules.append(row.line)
    return Marked(labels, broken, min(rules, default=None))


def is_text(cells: pa.Array) -> bool:
    return bool(cells.type == pa.string())


def _candidates(
    block: Block, values: Mapping[str, pa.Array], manifest: Manifest
) -> Iterator[tuple[Column, pa.Array, Rows]]:
    """Yield each column with its cells, and the rows in which it could hold a label or dashes."""
    has_gap, searched, unmarked = np.zeros(len(block.lines), bool), 0, _unmarked_columns(block, manifest)
    for column in manifest.file_columns:
        cells = block.cells.get(column.name)
        if column.kind in ("string", "native") and searched < _LEADING_COLUMNS:
            searched += 1
            if cells is None:
                has_gap[:] = True
            elif column.name in unmarked and (encoded := block.encoded(column.name)):
                has_gap |= _screened(encoded.distinct)[1].take(encoded.indices)
            elif is_text(cells):
                rows, are_blank = _screened(cells)
                has_gap |= are_blank
                yield column, cells, rows
        elif cells is None or not is_text(cells):
            continue
        elif column.kind in ("string", "native"):
            if column.name not in unmarked and has_gap.any():
                yield column, cells, np.flatnonzero(has_gap)[_screened(cells.filter(has_gap))[0]]
        elif nulls := values[column.name].null_count:
            edges = _buffers(cells)[0]
            if np.count_nonzero(is_empty := edges[1:] == edges[:-1]) < nulls:  # Some cell has text, and no value.
                yield column, cells, np.flatnonzero(np.asarray(values[column.name].is_null()) & ~is_empty)
    for cells in block.extras.values():
        yield Column(name="an extra column"), cells, _screened(cells)[0]


def _unmarked_columns(block: Block, manifest: Manifest) -> set[str]:
    """Return the text columns whose few distinct cells show that no row has a label or dashes."""
    names = (c.name for c in manifest.file_columns if c.kind == "string" and c.name in block.cells)
    distinct = {name: encoded.distinct for name in names if (encoded := block.encoded(name))}
    if not distinct:
        return set()
    cells = pa.concat_arrays([*distinct.values()])  # Compiling a pattern costs more than trying it on a column's.
    at = _screened(cells)[0]
    at = at[_matches(cells.take(at), f"{LABEL}|{_DASHED}")] if len(at) else at
    return set(distinct).difference(np.repeat([*distinct], [*map(len, distinct.values())])[at])


def _screened(cells: pa.Array) -> tuple[Rows, NDArray[np.bool_]]:
    """Return the rows whose cell starts or ends as a label or a rule could, and which cells are empty or spaces."""
    edges, data = _buffers(cells)
    lengths = edges[1:] - edges[:-1]
    if len(data) < 2:
        return _NO_ROWS, lengths == 0
    pairs, width = np.ndarray(len(data) - 1, "<u2", data, strides=(1,)), int(lengths[0])
    if width > 1 and (lengths == width).all():
        first, last = pairs[::width].copy(), pairs[width - 2 :: width].copy()
    else:
        first, last = pairs[np.minimum(edges[:-1], len(pairs) - 1)], pairs[np.maximum(edges[1:] - 2, 0)]
    starts, ends = _edge_pairs()
    rows = np.flatnonzero(_look_up(starts, first) | _look_up(ends, last))
    return rows, (lengths == 0) | (first == _TWO_SPACES) & (last == _TWO_SPACES)


def _look_up(table: NDArray[np.bool_], pairs: NDArray[np.uint16]) -> NDArray[np.bool_]:
    """Return the table's entry for each pair. Ids start and end so much alike that their range often tells."""
    least, most = int(pairs.min()), int(pairs.max())
    return table.take(pairs) if table[least : most + 1].any() else np.zeros(len(pairs), bool)


@cache
def _edge_pairs() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return two tables, by pair of bytes: whether a label or a rule can start with it, and end with it."""

    def in_any_case(text: str) -> Iterable[bytes]:
        return ("".join(letters).encode() for letters in product(*({c.lower(), c.upper()} for c in text)))

    starts, ends = np.zeros((2, 256, 256), bool)  # The second byte is the high one, and so the first index.
    for start in (spelled for word in WORDS for spelled in in_any_case(word[:2])):
        starts[start[1], start[0]] = True
    for end in (spelled for word in LAST_WORDS for spelled in in_any_case(word[-2:])):
        ends[end[-1], end[-2]] = True
    for start in (character.encode() for character in PADDING + _DASHES + "+|"):
        starts[start[1] if len(start) > 1 else slice(None), start[0]] = True
    for end in (character.encode() for character in PADDING):
        ends[end[-1], end[-2] if len(end) > 1 else slice(None)] = True
    return starts.ravel(), ends.ravel()


def _buffers(cells: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return where each cell of a string array starts and the last one ends, and their bytes."""
    if not len(cells):
        return np.zeros(1, np.int32), np.empty(0, np.uint8)
    _, offsets, data = cells.buffers()
    edges = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return edges - edges[0] if edges[0] else edges, np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]


def _matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(texts, pattern).fill_null(False))


def _is_declared(texts: pa.Array, column: Column, manifest: Manifest) -> NDArray[np.bool_]:
    """Return which cells the manifest names, and so has said what they are."""
    named = [*column.null_markers, *(column.allowed or ())]
    named += column.forbidden or () if manifest.blocks("constraints") else ()
    return np.asarray(pc.is_in(texts, pa.array(named, pa.string())))


def _rules(block: Block, rows: Rows, manifest: Manifest) -> Rows:
    """Return those of the rows that hold nothing but dashes."""
    own = (block.cells[column.name] for column in manifest.file_columns if column.name in block.cells)
    for cells in (*own, *block.extras.values()):
        if len(rows):
            some = cells.take(rows)
            rows = rows[np.asarray(some.is_null()) | (_matches(some, _RULE_CELL) if is_text(some) else False)]
    return rows


def _pieces(row: BrokenRow, format: Format) -> list[str]:
    """Cut a record that did not split into what were probably its cells."""
    if format.type in WORKBOOKS:
        return [quoted or bare for quoted, bare in _SHEET_CELL.findall(row.text)]
    if format.type == "fixed":
        return re.split(r" {2,}| (?=[-0-9])", row.text)
    delimiter = format.delimiter or max(";\t|", key=row.text.count)
    if not format.delimiter and delimiter not in row.text:
        delimiter = ","
    if len(delimiter) == 1 and format.quote:
        with suppress(csv.Error, ValueError):
            return next(csv.reader([row.text], delimiter=delimiter, quotechar=format.quote))
    return row.text.split(delimiter)
