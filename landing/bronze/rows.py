"""A block of text cells as typed bronze rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.bronze.casts import Cells, Typed, are_bare_integers, arrow_type, cast, cast_encoded, cast_together
from landing.bronze.lineage import ADDED_TYPES, LINEAGE, ORIGINAL
from landing.manifest import Column, Manifest
from landing.manifest.types import MAX_DECIMAL_DIGITS
from landing.readers import Block
from landing.readers.base import LONG_BLOCK_ROWS


def type_block(block: Block, manifest: Manifest) -> dict[str, Typed]:
    """The columns that the block has."""
    return {column.name: _typed(block, column, manifest) for column in manifest.columns if column.name in block.cells}


@dataclass
class Untyped:
    """A block that waits to be typed."""

    block: Block
    manifest: Manifest
    typed: dict[str, Typed] | None = None
    """It is set by `type_together`, if there are others like it."""


def type_together(waiting: Sequence[Untyped]) -> None:
    """Type the short blocks that have a manifest and their columns in common, a column at a time."""
    groups: dict[object, list[Untyped]] = defaultdict(list)
    for each in (each for each in waiting if 0 < len(each.block.lines) < LONG_BLOCK_ROWS):
        groups[id(each.manifest), frozenset(each.block.cells), frozenset(each.block.plain)].append(each)
    for group in (group for group in groups.values() if len(group) > 1):
        manifest, blocks = group[0].manifest, [each.block for each in group]
        columns = {}
        for column in (column for column in manifest.columns if column.name in blocks[0].cells):
            cells = [block.cells[column.name] for block in blocks]
            plain = [block.plain[column.name] for block in blocks if column.name in block.plain]
            columns[column.name] = cast_together(cells, column, manifest.format, plain, nesting=manifest.limits.nesting)
        for each in group:
            each.typed = {name: next(pieces) for name, pieces in columns.items()}


def _typed(block: Block, column: Column, manifest: Manifest) -> Typed:
    cells, plain, nesting = block.cells[column.name], block.plain.get(column.name), manifest.limits.nesting
    is_plain = plain is not None and plain.true_count > 0 and column.kind != "string"
    is_mixed = is_plain and pc.and_not(cells.is_valid(), plain).true_count > 0
    is_cheap = column.kind == "native" or (
        column.kind == "int" and len(cells) and are_bare_integers(Cells(cells), column)
    )
    if not (is_cheap or is_mixed) and (encoded := block.encoded(column.name)):
        return cast_encoded(cells, encoded, column, manifest.format, is_plain=is_plain, nesting=nesting)
    return cast(cells, column, manifest.format, plain, nesting=nesting)


def short_year_values(
    block: Block, typed: Mapping[str, Typed], manifest: Manifest
) -> Iterator[tuple[Column, pa.Array]]:
    """Yield each column that has no `first_year`, with those of its values whose year was read from two digits."""
    for column in manifest.columns:
        short = tuple(spelling for spelling in column.formats if "%y" in spelling.replace("%%", ""))
        if short and column.first_year is None and column.name in typed:
            values = typed[column.name].values
            if short != column.formats:
                alone = cast(block.cells[column.name], column.model_copy(update={"formats": short}), manifest.format)
                values = pc.if_else(alone.values.is_valid(), values, None)
            yield column, pc.if_else(block.plain[column.name], None, values) if column.name in block.plain else values


def fits(cells: Mapping[str, str], manifest: Manifest) -> bool:
    """Whether every one of these cells would type."""
    return all(
        cast(pa.array([cells[column.name]], pa.string()), column, manifest.format).bad is None
        for column in manifest.columns
        if column.name in cells
    )


def exact_number(text: str, column: Column, manifest: Manifest) -> Fraction | None:
    """A total in the column's own spelling, though it may be too large for the column. None if it is no such number."""
    widest = column.model_copy(update={"type": f"decimal({MAX_DECIMAL_DIGITS},{column.parsed_type.scale})"})
    value = cast(pa.array([text], pa.string()), widest, manifest.format).values[0].as_py()
    return None if value is None else Fraction(value)


def as_table(block: Block, typed: Mapping[str, Typed], manifest: Manifest) -> pa.Table:
    """The manifest's columns, those that it adds, `_source_line` and `_original`, for good and bad rows alike."""
    count = len(block.lines)
    columns = {c.name: typed[c.name].values if c.name in typed else pa.nulls(count, _type(c)) for c in manifest.columns}
    if manifest.parent:
        columns["_parent_line"] = pa.array(block.parent_lines if count else [], pa.int64())
    if manifest.format.members:
        columns["_source_member"] = pa.repeat(block.member, count)
    if manifest.has_changes:
        columns |= block.added or {name: pa.array([], ADDED_TYPES[name]) for name in manifest.added_columns}
    return pa.table(columns | {"_source_line": pa.array(block.lines, pa.int64()), "_original": _original(block, typed)})


def no_rows(manifest: Manifest) -> pa.Table:
    return as_table(Block(np.empty(0, np.int64), {}, lambda indices: []), {}, manifest)


def bronze_schema(manifest: Manifest) -> pa.Schema:
    """As readers see it. A `native` column is of type null here, since only a file can tell its type."""
    added = ((name, ADDED_TYPES[name]) for name in manifest.added_columns)
    return pa.schema([*((c.name, _type(c)) for c in manifest.columns), *added, *LINEAGE, ("_original", ORIGINAL)])


def _type(column: Column) -> pa.DataType:
    return pa.null() if column.kind == "native" else arrow_type(column)


def _original(block: Block, typed: Mapping[str, Typed]) -> pa.Array:
    kept: list[tuple[str, pa.Array, NDArray[np.intp]]] = [
        (name, block.cells[name], np.flatnonzero(column.keep))
        for name, column in typed.items()
        if column.keep is not None
    ]
    kept += [
        (name, cells, np.flatnonzero(cells.is_valid().to_numpy(zero_copy_only=False)))
        for name, cells in block.extras.items()
    ]
    if not kept:
        return pa.nulls(len(block.lines), ORIGINAL)
    rows = np.concatenate([at for _, _, at in kept])
    by_row = np.argsort(rows, kind="stable")
    which = np.repeat(np.arange(len(kept)), [len(at) for _, _, at in kept])
    names = pa.array([name for name, _, _ in kept], pa.string()).take(which[by_row])
    texts = pa.concat_arrays([cells.take(at) for _, cells, at in kept]).take(by_row)
    counts = np.bincount(rows, minlength=len(block.lines))
    offsets = pa.array(np.concatenate([[0], np.cumsum(counts)]), pa.int32())
    return pa.MapArray.from_arrays(offsets, names, texts, type=ORIGINAL, mask=pa.array(counts == 0))
