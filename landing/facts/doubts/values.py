"""The doubts about values that type, but may have been meant otherwise."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from landing.facts.inputs import FactInput
from landing.manifest import Column, Manifest
from landing.manifest.partitions import HIVE_NULL, is_hive_spelling, partition_captures
from landing.readers import Block, Doubt

SHORT_YEARS = "short_years"

_YEARS_AHEAD = 10
_SAMPLED_CELLS = 8
_PLAINLY_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]{1,2}")
_AROUND = "[-+() \t\xa0\u2007\u202f\u2212]*"
_LIKE_THOUSANDS = rf"^{_AROUND}[1-9][0-9]{{0,2}}\.[0-9]{{3}}{_AROUND}$"
_WITH_A_POINT = rf"^{_AROUND}(?:(?:[0-9,]*\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+(?:,[0-9]{{3}}){{2,}}){_AROUND}$"


class _Cell(NamedTuple):
    line: int
    shown: str


class _Points(NamedTuple):
    """What the marked numbers of one column of a block are like."""

    first: _Cell | None
    """The first that is like 1.000. None if another shows that the point is a decimal point."""
    any_typed: bool = False


class _ShortYear(NamedTuple):
    column: str
    year: int
    cell: _Cell


def note_points(block: Block, values: Mapping[str, pa.Array], manifest: Manifest) -> dict[str, _Points] | None:
    if "decimal" in manifest.format.model_fields_set or manifest.format.thousands:
        return None
    noted = {}
    for column in filter(_may_hide_thousands, manifest.columns):
        cells, plain = block.cells.get(column.name), block.plain.get(column.name)
        if cells is None or (plain is not None and not plain.false_count):  # What the file had typed is beyond doubt.
            continue
        # One number such as 7.25 settles it, and the first is mostly such.
        sample = _as_sent(block, column, _SAMPLED_CELLS).to_pylist()
        if any(map(_PLAINLY_DECIMAL.fullmatch, filter(None, sample))):
            noted[column.name] = _Points(None)
        elif _has_a_mark(cells):
            sent = _as_sent(block, column, len(cells))
            alike = pc.match_substring_regex(sent, _LIKE_THOUSANDS).fill_null(False)
            if pc.and_not(pc.match_substring_regex(sent, _WITH_A_POINT), alike).true_count:
                noted[column.name] = _Points(None)
            elif alike.true_count:
                any_typed = values[column.name].filter(alike).null_count < alike.true_count
                noted[column.name] = _Points(_cell(block, column, pc.index(alike, True).as_py()), any_typed)
    return noted or None


def find_points(delivery: FactInput, blocks: Sequence[Mapping[str, _Points]]) -> Iterator[Doubt]:
    for column in delivery.manifest.columns:
        noted = [block[column.name] for block in blocks if column.name in block]
        if not noted or not all(each.first for each in noted) or not (first := noted[0].first):
            continue
        # If all are bad rows and those reject the file, their own message says the same.
        if delivery.read.rows_written is not None or any(each.any_typed for each in noted):
            yield Doubt(
                "points",
                f"Line {first.line}, {column.name}: in {first.shown} and in every other marked number of the column, "
                'the point could be a decimal point or could group thousands. Set `format.decimal` to ".", or to "," '
                'with "." in `format.thousands`.',
            )


def _may_hide_thousands(column: Column) -> bool:
    has_marks = not column.formats and column.implied_scale is None
    return column.kind in ("int", "decimal") and column.parsed_type.scale < 3 and has_marks


def _has_a_mark(cells: pa.Array) -> bool:
    data = bytes(cells.buffers()[2] or b"")
    return b"." in data or b"," in data


def _as_sent(block: Block, column: Column, size: int) -> pa.Array:
    """Return a column's first cells without their money marks. Null markers and what the file had typed are NULL."""
    cells = block.cells[column.name][:size]
    if column.null_markers:
        markers = pa.array([marker.strip() for marker in column.null_markers], pa.string())
        cells = pc.if_else(pc.is_in(pc.ascii_trim_whitespace(cells), markers), None, cells)
    if column.symbol:
        cells = pc.replace_substring(cells, column.symbol, "")
    if column.negative in ("CR", "DR"):
        cells = pc.replace_substring_regex(cells, r"(?i)(?:cr|d[rb])\.?\s*$", "")
    return pc.if_else(block.plain[column.name][:size], None, cells) if column.name in block.plain else cells


def _cell(block: Block, column: Column, row: int) -> _Cell:
    return _Cell(int(block.lines[row]), column.show(block.cells[column.name][row].as_py()))


def note_short_years(block: Block, column: Column, values: pa.Array) -> list[_ShortYear]:
    """Return the first cell of the latest year. `values` are only those of the column that were read with %y."""
    if values.null_count == len(values):
        return []
    if column.kind == "timestamp":
        values = values.view(pa.timestamp(values.type.unit, column.timezone or "UTC"))
    years = pc.year(values)
    latest = pc.max(years)
    return [_ShortYear(column.name, latest.as_py(), _cell(block, column, pc.index(years, latest).as_py()))]


def find_short_years(delivery: FactInput, noted: Sequence[_ShortYear]) -> Iterator[Doubt]:
    for name in dict.fromkeys(each.column for each in noted):
        _, year, cell = max((each for each in noted if each.column == name), key=lambda each: each.year)
        if year > delivery.landed_at.year + _YEARS_AHEAD:
            yield Doubt(
                SHORT_YEARS,
                f"Line {cell.line}, {name}: the two-digit year of {cell.shown} is read as more than {_YEARS_AHEAD} "
                "years from now, but could be a century earlier. Give the earliest year that the column can hold in "
                "its `first_year`, such as 1940.",
            )


def find_hive_folders(delivery: FactInput, _: Sequence[None]) -> Iterator[Doubt]:
    manifest = delivery.manifest
    if manifest.format.path_values:
        return
    captured, partitions = manifest.captures(delivery.file) or {}, partition_captures(manifest.files)
    for column in manifest.columns:
        text = captured.get(column.name, "") if column.origin == "path" and column.name in partitions else ""
        if is_hive_spelling(text) and text not in column.null_markers:
            meaning = "be Hive's mark for NULL" if text == HIVE_NULL else "have Hive's escapes, such as %20 for a space"
            yield Doubt(
                "hive_folder",
                f"The file's folder, {column.name}: {column.show(text)} could {meaning}, or be text as it stands. "
                "Set `format.path_values` to hive or to text.",
            )
