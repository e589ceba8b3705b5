"""Works out from raw and the manifest whether each record belongs in bronze or in quarantine."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cached_property
from importlib import import_module
from itertools import dropwhile, groupby
from typing import Any

import numpy as np
import pyarrow as pa

from landing.audit.plain import csv_blocks, jsonl
from landing.audit.plain.blocks import Block, Mask
from landing.audit.plain.cells import NO_READING, Cells
from landing.audit.plain.columns import Columns, Readings
from landing.audit.plain.constraints import Constraints
from landing.audit.plain.packing import members, unpacked
from landing.audit.plain.record import Raw, Record, Unreadable
from landing.audit.plain.text import preamble
from landing.audit.plain.values import is_unicode, spelled
from landing.manifest import Manifest

_BATCH_RECORDS = 500
_BATCH_CHARACTERS = 1 << 20
_TEXTS_REMEMBERED = 200_000
_IN_BLOCKS = {"csv": csv_blocks, "jsonl": jsonl}


class Verdict(Enum):
    """Where a record belongs."""

    GOOD = auto()
    BAD = auto()
    EITHER = auto()
    """Raw and the manifest leave it open, so an honest loader may have put it in bronze or in quarantine."""


def files_of(part: Raw) -> Iterator[Raw]:
    """Yield the files that a raw copy's records are in: itself, or its members. A part or a member may be empty."""
    with part.open() as stream:
        if part.manifest.parts is not None and not stream.read(1):
            return
    for raw in members(part) if part.manifest.format.members else [part]:
        if raw.member or raw.manifest.parts is not None:
            with unpacked(raw) as content:
                if not content.read(1):
                    continue
        yield raw


def has_blocks(whole: Manifest) -> bool:
    """Return whether a source's files can be read in blocks, and from any line on."""
    is_plain = (not t.match and all(c.kind != "native" for c in t.columns) for t in whole.tables.values())
    return whole.reader in _IN_BLOCKS and all(is_plain)


class Judge:
    """Reads the records of one raw copy, up to the one on `last_line` if that is given, and says which are bad."""

    def __init__(self, raw: Raw, last_line: int | None = None) -> None:
        manifest = raw.manifest
        self._raw, self._last_line = raw, last_line
        self.columns = [Cells(column, manifest.format, manifest.limits) for column in manifest.columns]
        self.natives = {column.name for column in manifest.columns if column.kind == "native"}
        constrained = [c for c in manifest.columns if c.has_constraints and manifest.blocks("constraints")]
        self._constraints = {column.name: Constraints(column, raw.is_from_format_1) for column in constrained}
        self._patterned = [column.name for column in constrained if column.pattern]
        self._optional = {column.name for column in manifest.columns if column.optional}
        self._from_preamble = {column.name for column in manifest.columns if column.origin == "preamble"}
        self._has_bytes = manifest.format.type in ("parquet", "avro")
        self._has_keys = manifest.format.type in ("json", "jsonl")
        self._constants = _constants(raw)

    def records(self) -> Iterator[Record]:
        """Yield each record, with the cells that it takes from the file's path and preamble."""
        return self.prepared(self._split())

    def pieces(self, start: int = 0, stop: int | None = None) -> Iterator[Block | Record]:
        """Yield the same from the line `start` on, in blocks where that can be done. None of those crosses `stop`."""
        if self._last_line is not None or not has_blocks(self._raw.whole or self._raw.manifest):
            yield from dropwhile(lambda record: record.line < start, self.records())
            return
        module = _IN_BLOCKS[self._raw.manifest.reader]
        pieces = dropwhile(lambda piece: piece.line < start, module.pieces(self._raw, start, stop))
        for sort, alike in groupby(pieces, type):
            run = iter(alike)
            yield from run if sort is Block else self.prepared(run)

    def read_block(self, block: Block) -> tuple[Mask, dict[str, pa.Array], dict[str, Readings]]:
        """Return which of a block's plain records are surely not bad, and by column their cells and readings."""
        is_good, cells, readings = ~block.doubtful & ~np.isin(block.lines, self._raw.erased_lines), {}, {}
        for name, column in self._in_bulk.items():
            if name in block.cells:
                cells[name] = block.cells[name]
            else:
                cells[name] = pa.repeat(pa.scalar(self._constants.get(name), pa.string()), len(is_good))
            readings[name] = column.read(cells[name], block.built_in.get(name))
            is_good &= readings[name].is_read
            if name not in block.cells and name not in self._constants:
                is_good &= self._of_no_cell(name) is not Verdict.BAD
            elif name in self._constraints:
                is_good &= ~column.breaking(self._constraints[name], readings[name])
        return is_good, cells, readings

    @cached_property
    def _in_bulk(self) -> dict[str, Columns]:
        pairs = zip(self._raw.manifest.columns, self.columns, strict=True)
        return {c.name: Columns(c, cells, _TEXTS_REMEMBERED // len(self.columns)) for c, cells in pairs}

    def prepared(self, split: Iterator[Record]) -> Iterator[Record]:
        """Yield records that a format's module has split, as `records` does."""
        records = map(self._completed, self._read(split))
        if not self._patterned:
            yield from records
            return
        for batch in _batches(records):
            for name in self._patterned:
                cells = (record.cells.get(name) for record in batch if record.cells)
                texts = (cell if isinstance(cell, str) else spelled(cell) for cell in cells if cell is not None)
                self._constraints[name].match_ahead(filter(is_unicode, texts))
            yield from batch

    def verdict(self, record: Record) -> Verdict:
        """Return where the record belongs."""
        if record.cells is None:
            return Verdict.BAD
        verdict = Verdict.EITHER if record.is_undecided else Verdict.GOOD
        for column in self.columns:
            if column.name in record.added.get("_unsent", ()):
                continue
            if column.name in record.cells:
                found = self._of_cell(column, record.cells[column.name])
            else:
                found = self._of_no_cell(column.name)
            if found is Verdict.BAD:
                return found
            if found is Verdict.EITHER:
                verdict = found
        return verdict

    def broken_constraint(self, name: str, value: Any, *, has_cell: bool, record: Record) -> str | None:
        """Return the key of a constraint that a value in bronze breaks, or None."""
        if name in record.added.get("_unsent", ()):
            return None
        if not has_cell:
            return "nullable" if self._of_no_cell(name) is Verdict.BAD else None
        return self._constraints[name].broken_by(value) if name in self._constraints else None

    def _of_cell(self, column: Cells, cell: Any) -> Verdict:
        constraints = self._constraints.get(column.name)
        try:
            value = column.read(cell)[0]
        except NO_READING:
            is_good = False
        else:
            if constraints and constraints.look_at_text and not column.has_one_spelling(cell):
                return Verdict.EITHER
            is_good = not (constraints and constraints.broken_by(value))
        if is_good and column.may_be_refused(cell):
            return Verdict.EITHER
        if column.may_be_a_marker(cell) and not column.is_a_marker(cell):
            null_is_good = not (constraints and constraints.broken_by(None))
            if null_is_good != is_good:
                return Verdict.EITHER
        return Verdict.GOOD if is_good else Verdict.BAD

    def _of_no_cell(self, name: str) -> Verdict:
        """Judge a column that the record has no cell for. Only `nullable: false` can object to that."""
        if name not in self._constraints or not self._constraints[name].broken_by(None):
            return Verdict.GOOD
        if name in self._from_preamble and self._raw.is_from_format_1:  # It passed over a group that matched nothing.
            return Verdict.GOOD
        if name not in self._optional:
            return Verdict.BAD
        if not self._has_keys:
            return Verdict.GOOD
        if name in self._columns_sent:
            return Verdict.BAD
        # Format 1 applied it to a key that no record has, and a reading that stops early cannot know.
        return Verdict.EITHER if self._raw.is_from_format_1 or self._last_line is not None else Verdict.GOOD

    @cached_property
    def _columns_sent(self) -> set[str]:
        """The columns that some record has a cell for. JSON has no header, so this takes a reading of its own."""
        return {name for record in self._read(self._split()) for name in record.cells or ()}

    def _split(self) -> Iterator[Record]:
        yield from import_module(f"landing.audit.plain.{self._raw.manifest.reader}").records(self._raw)

    def _read(self, split: Iterator[Record]) -> Iterator[Record]:
        form, erased = self._raw.manifest.format, {*self._raw.erased_lines}
        followers = [line - nth for nth, line in enumerate(self._raw.erased_lines)]

        def as_first_numbered(number: int) -> int:
            return number + bisect_right(followers, number)

        for record in split:
            if form.has_lines and record.line in erased:
                if not record.whole:  # With only one column, a blank line is a record.
                    continue
                if record.whole != "[erased]":  # That was a footer, which today's manifest takes for a record.
                    raise Unreadable(f"line {record.line} was erased, but has a record")
            if erased and not form.has_lines:
                parent_line = record.parent_line and as_first_numbered(record.parent_line)
                record = record._replace(line=as_first_numbered(record.line), parent_line=parent_line)
            yield record
            if self._last_line is not None and record.line >= self._last_line:
                return

    def _completed(self, record: Record) -> Record:
        if record.cells is None:
            return record
        record.cells.update(self._constants)
        if self._has_bytes:
            if not is_unicode([*record.extras, *record.parents]):  # `_original` could not hold it.
                return Record(record.line, record.whole, None)
            for name, cell in record.cells.items():
                if isinstance(cell, bytes) and name not in self.natives:
                    record.cells[name] = cell.decode(errors="surrogateescape")
        return record


def _constants(raw: Raw) -> dict[str, str | None]:
    """Return the cells that all rows take from the file's path and preamble."""
    origins: dict[str, Mapping[str, str | None]]
    origins = {"path": raw.manifest.captures(raw.file) or {}, "preamble": preamble(raw)[1]}
    cells: dict[str, str | None] = {}
    for column in raw.manifest.columns:
        if column.origin in origins and (cell := origins[column.origin].get(column.name)) is not None:
            is_partition = column.origin == "path" and re.search(f"=[^/]*{{{column.name}}}.*/", raw.manifest.files)
            cells[column.name] = (
                _hive_value(cell) if is_partition and raw.manifest.format.path_values == "hive" else cell
            )
    return cells


def _hive_value(text: str) -> str | None:
    """Return what Hive means by the value in a folder's name."""
    if text == "__HIVE_DEFAULT_PARTITION__":
        return None
    try:
        return re.sub("(?:%[0-9a-fA-F]{2})+", lambda run: bytes.fromhex(run[0].replace("%", "")).decode(), text)
    except UnicodeDecodeError:
        return re.sub("%([0-9a-fA-F]{2})", lambda code: chr(int(code[1], 16)), text)


def _batches(records: Iterator[Record]) -> Iterator[list[Record]]:
    batch, characters = [], 0
    for record in records:
        batch.append(record)
        characters += _size(record.whole)
        if len(batch) == _BATCH_RECORDS or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    yield batch


def _size(value: Any) -> int:
    """Return roughly how many characters a value takes."""
    if isinstance(value, str | bytes):
        return len(value)
    return sum(map(_size, value)) if isinstance(value, list | tuple) else 8
