"""Turns located JSON values into a block of text cells."""

from collections.abc import Collection, Sequence
from functools import partial

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.manifest.types import NUMBERS
from landing.readers.base import Block, BrokenRow, OpenFile
from landing.readers.json.byte_ranges import ByteRanges, Codes, Mask
from landing.readers.json.connect import apply_schemas
from landing.readers.json.locate import LocatedValues
from landing.readers.json.members import Values
from landing.readers.json.records import Records
from landing.readers.lines import Offsets


def as_block(found: LocatedValues, file: OpenFile, absent: Collection[str]) -> Block:
    """Make the block. The `absent` columns are left out of it, so that no constraint applies to them."""
    records = found.records
    is_row = ~found.blank
    is_row[list(found.faults)] = False
    rows = _Rows(is_row, has_escapes=b"\\" in records.data)
    indices = np.flatnonzero(is_row)
    block = Block(records.first + indices, {}, partial(_texts, records, indices))
    # A column that this block happens to lack is given too, so that its constraints are checked in every block.
    for column in (column for column in file.manifest.file_columns if column.name not in absent):
        block.cells[column.name], kinds = rows.cells(found.cells.get(column.name, []), as_json=column.kind == "json")
        if (plain := _plain(kinds, column.kind)).any():
            block.plain[column.name] = pa.array(plain)
    if found.schemas:
        apply_schemas(block, rows.cells(found.schemas, as_json=True)[0], file)
    block.extras = {name: rows.cells(values, as_json=False)[0] for name, values in sorted(found.extras.items())}
    block.broken = [
        BrokenRow(records.first + at, records.text(at), cause) for at, cause in sorted(found.faults.items())
    ]
    if records.are_lines:
        block.blank_lines = int(np.count_nonzero(found.blank))
        block.record_lines = len(block.lines) + len(block.broken)
    return block


def _texts(records: Records, indices: Offsets, rows: Sequence[int]) -> list[str]:
    return [records.text(indices[row]) for row in rows]


def _plain(firsts: Codes, kind: str) -> Mask:
    """Mark the values that the file itself has typed for a column of this kind, going by their first bytes.

    In a number column that is everything but strings, so that `true` cannot pass as base64.
    """
    if kind in NUMBERS:
        return np.asarray(firsts != ord('"'))
    if kind == "bool":
        return np.asarray((firsts == ord("t")) | (firsts == ord("f")))
    return np.full(len(firsts), kind == "json")


class _Rows:
    """Builds columns from only those records that become rows."""

    def __init__(self, is_row: Mask, has_escapes: bool) -> None:
        self._is_row, self._has_escapes = is_row, has_escapes
        self._positions = np.cumsum(is_row) - 1
        self._count = int(np.count_nonzero(is_row))

    def cells(self, spellings: list[Values], as_json: bool) -> tuple[pa.Array, Codes]:
        """Return one cell for each row, and the first byte of the value that it comes from (0 if there is none)."""
        firsts = np.zeros(self._count, np.uint8)
        arrays = []
        for values in spellings:
            if self._count < len(self._is_row):
                values = values.only(self._is_row[values.records])
            at = self._positions[values.records] if len(values.records) < self._count else slice(None)
            firsts[at] = kinds = values.ranges.firsts()
            arrays.append(self._spread(self._values(values.ranges, kinds, as_json), at, kinds))
        if not arrays:
            return pa.nulls(self._count, pa.string()), firsts
        return arrays[0] if len(arrays) == 1 else pc.coalesce(*arrays), firsts

    def _values(self, ranges: ByteRanges, kinds: Codes, as_json: bool) -> pa.Array:
        is_null = kinds == ord("n")
        quoted = (kinds == ord('"')) & (not as_json)
        texts = ByteRanges(ranges.data, ranges.starts + quoted, ranges.ends - quoted).texts(
            is_null if is_null.any() else None
        )
        return _unescaped(texts, quoted) if self._has_escapes and quoted.any() else texts

    def _spread(self, texts: pa.Array, at: Offsets | slice, kinds: Codes) -> pa.Array:
        """Put the texts in these rows, and nulls in the others. Their order stays, so their bytes need not move."""
        if isinstance(at, slice):
            return texts
        _, offsets, data = texts.buffers()
        lengths, is_valid = np.zeros(self._count + 1, np.int32), np.zeros(self._count, np.bool_)
        lengths[1:][at], is_valid[at] = np.diff(np.frombuffer(offsets, np.int32, len(texts) + 1)), kinds != ord("n")
        validity, offsets = np.packbits(is_valid, bitorder="little"), np.cumsum(lengths, dtype=np.int32)
        return pa.StringArray.from_buffers(self._count, pa.py_buffer(offsets), data, pa.py_buffer(validity))


def _unescaped(texts: pa.Array, quoted: Mask) -> pa.Array:
    if not (np.frombuffer(texts.buffers()[2], np.uint8) == ord("\\")).any():
        return texts
    escaped = pc.and_kleene(pa.array(quoted), pc.match_substring(texts, "\\"))
    if not (strings := texts.filter(escaped).to_pylist()):
        return texts
    meant = msgspec.json.decode('["' + '","'.join(strings) + '"]', type=list[str])
    return pc.replace_with_mask(texts, escaped, pa.array(meant, pa.string()))
