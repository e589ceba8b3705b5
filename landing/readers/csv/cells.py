"""Splits records into columns. pyarrow gets only records whose quoting is proven, and its row count is checked."""

import codecs
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from landing.manifest import Manifest
from landing.readers.base import Block, BrokenRow, Doubt
from landing.readers.csv import causes
from landing.readers.csv.header import Header
from landing.readers.csv.null_marks import NullMarks
from landing.readers.csv.records import Records
from landing.readers.csv.repeats import Repeats
from landing.readers.csv.swallowed import Swallowed
from landing.readers.lines import as_array
from landing.readers.marks import inner_bom_doubt
from landing.readers.totals import UNDECLARED_TOTAL, is_total, leaves_the_end_open

Mask = NDArray[np.bool_]

_PIECE_BYTES = 512 << 10


class Splitter:
    """Turns `Records` into a `Block`. It keeps no state between blocks, so any thread may call it."""

    def __init__(self, header: Header, manifest: Manifest) -> None:
        self._match, self._dialect = header.match, header.dialect
        self._has_header, self._is_one_of_several = bool(header.span), bool(manifest.match)
        self._positions = [str(position) for position in range(self._match.width)]
        self._parse_options = partial(
            csv.ParseOptions,
            delimiter=self._dialect.delimiter.decode(),
            quote_char=self._dialect.has_quote and self._dialect.quote.decode(),
            ignore_empty_lines=False,
        )
        self._convert_options = csv.ConvertOptions(
            column_types=dict.fromkeys(self._positions, pa.string()),
            check_utf8=False,
            null_values=[""],
            strings_can_be_null=manifest.format.unquoted_empty == "missing",
            quoted_strings_can_be_null=False,
        )
        self._swallowed, self._null_marks = Swallowed(header), NullMarks(header)
        self._doubts_a_bom = manifest.format.inner_bom is None
        self._repeats, self._named = Repeats(header, manifest), header.named
        self._may_end_in_a_total = leaves_the_end_open(manifest.format)

    def split(self, records: Records, is_last: bool) -> Block:
        first_bytes = np.frombuffer(records.data, np.uint8)[records.starts[:-1]]
        blank = self._blank(records, first_bytes) | records.ignored
        faults = {index: cause for index, cause in records.faults.items() if not blank[index]}
        columns, rows, doubts = self._values(records, ~blank, faults)
        doubts = self._swallowed.among(records) + doubts
        repeats = dict.fromkeys(self._repeats.find(records, rows, columns), causes.REPEATED_HEADER)
        ends_the_file = is_last and rows[-1:].tolist() == [len(blank) - 1]
        total = self._total(columns) if ends_the_file and self._may_end_in_a_total else {}
        if misplaced := total | self._nameless_values(columns) | repeats:
            faults |= {int(rows[row]): cause for row, cause in misplaced.items()}
            kept = np.delete(np.arange(len(rows)), list(misplaced))
            columns, rows = [column.take(kept) for column in columns], rows[kept]
        self._name_trailing_delimiters(records, faults)
        if (
            is_last
            and (last := len(blank) - 1) in faults
            and faults[last] not in (causes.REPEATED_HEADER, UNDECLARED_TOTAL)
        ):
            faults[last] += " " + causes.FOOTER
        block = self._block(records, rows, columns, faults)
        block.doubts = doubts + self._inner_bom(records, first_bytes, faults)
        block.blank_lines = int(np.count_nonzero(blank))
        return block

    def split_some(self, records: Records, wanted: NDArray[np.int64], refused: dict[int, str]) -> Block:
        """Split one table's records, in a file of several types. The `refused` ones are bad rows, for these causes."""
        is_wanted = np.zeros(len(records.judged), bool)
        is_wanted[wanted] = True
        faults = refused | {index: cause for index, cause in records.faults.items() if is_wanted[index]}
        columns, rows, doubts = self._values(records, is_wanted, faults)
        block = self._block(records, rows, columns, faults)
        block.doubts = doubts
        return block

    def _values(
        self, records: Records, wanted: Mask, faults: dict[int, str]
    ) -> tuple[list[pa.Array], NDArray[np.int64], list[Doubt]]:
        columns, rows = self._read_all(records, wanted, faults)
        doubts = self._null_marks.doubts(columns, records, rows)
        return self._dialect.restore(self._null_marks.apply(columns, records.data), records.data), rows, doubts

    def _block(
        self, records: Records, rows: NDArray[np.int64], columns: list[pa.Array], faults: dict[int, str]
    ) -> Block:
        broken = sorted(faults)
        lines = records.lines[broken].tolist()
        spans = np.diff(records.lines)
        return Block(
            lines=records.lines[rows],
            cells={name: columns[position] for name, position in self._match.columns.items()},
            texts=partial(self._texts, records, rows),
            extras={name: columns[position] for name, position in self._match.extras.items()},
            broken=[
                BrokenRow(line, self._dialect.text(records[index]), faults[index])
                for line, index in zip(lines, broken, strict=True)
            ],
            record_lines=int(spans[rows].sum() + spans[broken].sum()),
        )

    def _total(self, columns: list[pa.Array]) -> dict[int, str]:
        cells = [column[-1].as_py() for column in self._named(columns)]
        return {len(columns[0]) - 1: UNDECLARED_TOTAL} if is_total(cells) else {}

    def _inner_bom(self, records: Records, first_bytes: NDArray[np.uint8], faults: dict[int, str]) -> list[Doubt]:
        """Return the doubt about the first record that starts with a BOM. A repeated header is bad either way."""
        for index in np.flatnonzero(first_bytes == codecs.BOM_UTF8[0]).tolist() if self._doubts_a_bom else ():
            is_settled = records.ignored[index] or faults.get(index) == causes.REPEATED_HEADER
            if records[index].startswith(codecs.BOM_UTF8) and not is_settled:
                return [inner_bom_doubt(int(records.lines[index]))]
        return []

    def _name_trailing_delimiters(self, records: Records, faults: dict[int, str]) -> None:
        """Give a more exact cause to records that differ from the header only by a delimiter at the end.

        They stay bad, since they look just like records whose cells have shifted by one.
        """
        width = self._match.width
        too_many, too_few = (causes.wrong_width(count, width) for count in (width + 1, width - 1))
        for index, cause in faults.items() if self._has_header else ():
            if cause == too_many and self._dialect.cells(records[index], width + 1)[width:] == [b""]:
                faults[index] = causes.TRAILING_DELIMITER
            elif cause == too_few and self._match.nameless[-1:] == [width - 1]:
                faults[index] = causes.TRAILING_HEADER

    def _texts(self, records: Records, rows: NDArray[np.int64], indices: Sequence[int]) -> list[str]:
        return [self._dialect.text(records[rows[index]]) for index in indices]

    def _blank(self, records: Records, first: NDArray[np.uint8]) -> Mask:
        """Mark the records of only spaces or only delimiters. In a file of one column, spaces are a value."""
        empty = (first == ord("\n")) | (first == ord("\r"))
        blank: Mask = empty & (self._match.width > 1)
        maybe = (first == ord(" ")) | (first == self._dialect.delimiter[0])
        if maybe.any():
            pattern = self._dialect.pattern(rb"^(?:D+| +)\r?\n?$" if self._match.width > 1 else rb"^D+\r?\n?$")
            candidates = as_array(records.data, records.starts).filter(maybe)
            blank[maybe] = pc.match_substring_regex(candidates, pattern).to_numpy(zero_copy_only=False)
        return blank

    def _read_all(
        self, records: Records, wanted: Mask, faults: dict[int, str]
    ) -> tuple[list[pa.Array], NDArray[np.int64]]:
        """Return the recoded columns, and the record behind each row. Add records of another width to `faults`."""
        wanted[list(faults)] = False
        try:
            columns = self._read(records, wanted)
        except pa.ArrowInvalid:
            counts, width = self._count_cells(records), self._match.width
            counts[records.judged] = width
            for index in np.flatnonzero(wanted & records.judged).tolist() if self._is_one_of_several else ():
                counts[index] = len(self._dialect.cells(records[index], width))
            odd = np.flatnonzero(wanted & (counts != width))
            cause_of = {count: causes.wrong_width(count, width) for count in set(counts[odd].tolist())}
            faults.update(zip(odd.tolist(), map(cause_of.__getitem__, counts[odd].tolist()), strict=True))
            wanted[odd] = False
            columns = self._read(records, wanted)
        return columns, np.flatnonzero(wanted)

    def _read(self, records: Records, wanted: Mask) -> list[pa.Array]:
        count = np.count_nonzero(wanted)
        if not count:
            return [pa.array([], pa.string())] * self._match.width
        data = pa.py_buffer(records.data)[: records.starts[-1]] if count == len(wanted) else _joined(records, wanted)
        data = _guarded(data)
        # In pieces, pyarrow works within the processor's cache. No record may be longer than a piece.
        is_in_pieces = not records.span_lines and np.diff(records.starts).max() < _PIECE_BYTES // 2
        piece_bytes = _PIECE_BYTES if is_in_pieces else len(data) + 1
        options = csv.ReadOptions(use_threads=False, block_size=piece_bytes, column_names=self._positions)
        parsing = self._parse_options(newlines_in_values=records.span_lines)
        table = csv.read_csv(pa.BufferReader(data), options, parsing, self._convert_options)
        if table.num_rows != count:
            raise RuntimeError(f"pyarrow read {table.num_rows} rows from {count} records at line {records.lines[0]}")
        return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]

    def _count_cells(self, records: Records) -> NDArray[np.int64]:
        """Count each record's cells. The count is right only for records that are not `judged`."""
        size_bytes = records.starts[-1]
        parts = np.frombuffer(records.data, np.uint8)[:size_bytes] == self._dialect.delimiter[0]
        quotes_before = records.quotes.searchsorted(records.starts)
        paired = records.quotes[: quotes_before[-1]][np.repeat(~records.judged, np.diff(quotes_before))]
        if len(paired):
            outside = np.ones(len(paired) + 1, bool)
            outside[1::2] = False
            parts &= np.repeat(outside, np.diff(paired, prepend=0, append=size_bytes))
        return np.add.reduceat(parts, records.starts[:-1], dtype=np.int32).astype(np.int64) + 1

    def _nameless_values(self, columns: list[pa.Array]) -> dict[int, str]:
        found: dict[int, str] = {}
        for position in reversed(self._match.nameless):
            filled = pc.indices_nonzero(pc.binary_length(pc.ascii_trim(columns[position], " ")))
            found |= dict.fromkeys(filled.to_pylist(), causes.nameless(position))
        return found


def _joined(records: Records, wanted: Mask) -> pa.Buffer:
    """Return the wanted records in one buffer."""
    kept = as_array(records.data, records.starts).filter(wanted)
    _, offsets, data = kept.buffers()
    ends = np.frombuffer(offsets, np.int64, len(kept) + 1)[1:] - 1
    codes = np.frombuffer(data, np.uint8)
    # A CR must not meet the LF of an empty record that it was apart from.
    codes[ends[codes[ends] == ord("\r")]] = ord("\n")
    return data[: ends[-1] + 1]


def _guarded(data: pa.Buffer) -> pa.Buffer:
    """Return the data with a BOM or a line end added where pyarrow would misread it.

    pyarrow strips a BOM that belongs to the first cell, and may take an empty last cell with no line end as quoted.
    """
    before = codecs.BOM_UTF8 * (data[:3].to_pybytes() == codecs.BOM_UTF8)
    after = b"\n" * (data[-1] not in b"\r\n")
    return pa.py_buffer(b"".join((before, data, after))) if before or after else data
