"""Compares a raw copy with its bronze and quarantine files, by walking through all three in line order."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing import shown
from landing.audit.plain.arrays import counts
from landing.audit.plain.blocks import Block, Mask, as_mask
from landing.audit.plain.cells import NO_READING, Cells
from landing.audit.plain.columns import Readings
from landing.audit.plain.format_1 import NewSpellings
from landing.audit.plain.queues import FILE, LINE, MEMBER, Queue
from landing.audit.plain.record import Raw, Record, Unreadable
from landing.audit.plain.tables import ALL, Row, Table
from landing.audit.plain.values import says
from landing.audit.plain.verdicts import Judge, Verdict, files_of

Kept = list[tuple[str, str]]

_PAIRS = pa.list_(pa.struct([("key", pa.string()), ("value", pa.string())]))


class Comparison:
    """Finds the differences for one delivery. No difference quotes a cell, or a name that only the file has."""

    def __init__(self, *parts: Raw) -> None:
        """The parts are those of one delivery, in order, each under the manifest of the same table."""
        self._parts, self._manifest = parts, parts[0].manifest
        self._places = [FILE, *[MEMBER] * bool(self._manifest.format.members), LINE]
        self.records = 0
        """How many records of raw have been read."""
        self.rows_compared = 0
        """How many rows of bronze have been compared with their records."""
        self.newly_good = 0
        """How many records format 1 quarantined for a spelling that is read today. They are no difference."""
        self.latest_day: int | None = None
        """The latest business date among the rows of bronze, in days since 1970."""
        self._new_spellings = NewSpellings(parts[0])

    def differences(
        self, bronze: Table | None, quarantine: Table | None, *, all_known: bool, rows: slice = ALL
    ) -> Iterator[str]:
        """Yield the differences for an accepted delivery: good records belong in bronze, and bad ones in quarantine.

        None stands for no file. Unless `all_known`, the quarantine file is gone, so a bad record may be in neither.

        `rows` are a share of bronze. Reading then starts at the line that the first of them names, and has to arrive at
        a record on the line that the row after them names. So if no share has a difference, the whole has none.
        """
        columns = self._manifest.columns
        names = [*(c.name for c in columns), *(n for n in self._manifest.added_columns if n != MEMBER), "_original"]
        good = self._queue("bronze", bronze, names, {c.name for c in columns if c.kind == "native"}, rows)
        bad = self._queue("quarantine", quarantine, ["_text"])
        first, following = (
            next(self._queue("bronze", bronze, [], (), slice(at, at + 1)).rows()) if at else None
            for at in (rows.start, rows.stop)
        )
        for raw in self._files(good, bad):
            if first and not good.is_of_this_file(first):
                deque(bad.strays(None), 0)
                continue
            start, first = first[LINE] or 0 if first else 0, None
            stop = following[LINE] or 0 if following and good.is_of_this_file(following) else None
            deque(bad.strays(start) if start else (), 0)
            judge = Judge(raw)
            records = self._unsettled(judge, _up_to(judge.pieces(start, stop), stop), good, bad)
            yield from self._named(raw, self._of_accepted(judge, records, good, bad, all_known))
            yield from self._named(raw, chain(good.strays(None), bad.strays(stop)))
            if stop is not None:
                yield from good.rest()
                return
        if following:
            raise Unreadable("no file has the row at which a share ends")
        yield from good.rest()
        yield from bad.rest()

    def _unsettled(
        self, judge: Judge, pieces: Iterator[Block | Record], good: Queue | None, bad: Queue
    ) -> Iterator[Record]:
        """Yield the records that have to be looked at one by one. Count the others, and take their rows off `good`."""
        for piece in pieces:
            if isinstance(piece, Record):
                yield piece
            else:
                yield from judge.prepared(piece.without(self._settled(judge, piece, good, bad)))

    def _settled(self, judge: Judge, block: Block, good: Queue | None, bad: Queue) -> Mask:
        """Return which of the plain records would show no difference. That is none, unless the rows are in order."""
        lines, nothing = block.all_lines, np.zeros(len(block.lines), bool)
        bad_lines, good_lines = bad.lines_among(lines), good.lines_among(lines) if good else lines
        if bad_lines is None or good_lines is None or not len(good_lines) or not len(nothing):
            return nothing
        settled, cells, readings = judge.read_block(block)
        settled &= ~np.isin(block.lines, bad_lines)
        if good:
            at = np.searchsorted(good_lines, block.lines).clip(max=len(good_lines) - 1)
            rows = good.ahead if np.array_equal(good_lines, block.lines) else good.ahead.take(at)
            settled &= (good_lines[at] == block.lines) & _has_true_originals(rows, cells, readings, block.extras)
            for name, column in readings.items():
                settled &= column.agree_with(rows[name])
            if dated_by := self._manifest.business_date:
                self._note_day(pc.max(counts(rows[dated_by]).filter(settled)).as_py())
            good.drop(at[settled])
            self.rows_compared += int(settled.sum())
        self.records += int(settled.sum())
        return settled

    def _note_day(self, day: int | None) -> None:
        if day is not None:
            self.latest_day = day if self.latest_day is None else max(day, self.latest_day)

    def _of_accepted(
        self, judge: Judge, records: Iterator[Record], good: Queue, bad: Queue, all_known: bool
    ) -> Iterator[str]:
        dated_by = self._manifest.business_date
        for record in records:
            self.records += 1
            yield from good.strays(record.line)
            yield from bad.strays(record.line)
            row, bad_row = good.take(record.line), bad.take(record.line)
            if row:
                self.rows_compared += 1
                self._note_day(row[dated_by] if dated_by else None)
                yield from _row_differences(judge, record, row)
                if bad_row:
                    yield f"line {record.line}: the record is in bronze and in quarantine too"
            elif bad_row:
                yield from self._bad_row_differences(judge, record, bad_row)
            elif all_known:
                yield f"line {record.line}: the record is in neither bronze nor quarantine, or is out of order"
            elif self._belongs_in_bronze(judge, record):
                yield f"line {record.line}: the record is good, but is not in bronze, or is out of order"

    def rejected_differences(self, quarantine: Table | None, *, partial: bool) -> Iterator[str]:
        """Yield the differences for a rejected delivery, whose quarantine file must hold exactly its bad records.

        With `partial`, the loader stopped early, so raw is read only as far as that file's last row.
        """
        files = groupby(self._queue("quarantine", quarantine, []).rows(), lambda row: (row.get(FILE), row.get(MEMBER)))
        last = deque((max(rows, key=lambda row: row[LINE] or 0) for _, rows in files) if partial else (), 1)
        bad = self._queue("quarantine", quarantine, ["_text"])
        for raw in self._files(bad) if last or not partial else ():
            last_line = last[0][LINE] or 0 if last and bad.is_of_this_file(last[0]) else None
            yield from self._named(raw, self._of_rejected(Judge(raw, last_line), bad))
            if last_line is not None:
                break
        yield from bad.rest()

    def _of_rejected(self, judge: Judge, bad: Queue) -> Iterator[str]:
        for record in self._unsettled(judge, judge.pieces(), None, bad):
            self.records += 1
            yield from bad.strays(record.line)
            if bad_row := bad.take(record.line):
                yield from self._bad_row_differences(judge, record, bad_row)
            elif judge.verdict(record) is Verdict.BAD:
                yield f"line {record.line}: the record is bad, but is not in quarantine, or is out of order"
        yield from bad.strays(None)

    def _queue(
        self, folder: str, table: Table | None, names: list[str], natives: Collection[str] = (), rows: slice = ALL
    ) -> Queue:
        places = self._places[len(self._parts) == 1 :]  # Whoever compares the load columns has checked an only name.
        if table is None:
            return Queue(folder, iter(()), ())
        left_out = {*natives} - {*table.schema.names}
        return Queue(folder, table.columns([name for name in (*names, *places) if name not in left_out], rows), natives)

    def _files(self, *queues: Queue) -> Iterator[Raw]:
        for raw in chain.from_iterable(map(files_of, self._parts)):
            for queue in queues:
                queue.start(raw)
            yield raw

    def _named(self, raw: Raw, differences: Iterator[str]) -> Iterator[str]:
        name = f"{raw.file} " * (len(self._parts) > 1) + (raw.member and f"{shown.names([raw.member])} ")
        return (name + difference for difference in differences)

    def _bad_row_differences(self, judge: Judge, record: Record, row: Row) -> Iterator[str]:
        if not says(row["_text"], record.whole):
            yield f"line {record.line}: `_text` in quarantine is not the record"
        if self._belongs_in_bronze(judge, record):
            yield f"line {record.line}: the record is good, but is in quarantine"

    def _belongs_in_bronze(self, judge: Judge, record: Record) -> bool:
        """Return whether a record that is not in bronze was good when it was judged. Count it if it is only now."""
        if judge.verdict(record) is not Verdict.GOOD:
            return False
        is_newly_good = self._new_spellings.are_in(record, judge.columns)
        self.newly_good += is_newly_good
        return not is_newly_good


def _row_differences(judge: Judge, record: Record, row: Row) -> Iterator[str]:
    if (cells := record.cells) is None:
        yield f"line {record.line}: the record does not split into the manifest's columns"
        return
    if row.get("_parent_line") != record.parent_line:
        yield f"line {record.line}: `_parent_line` is not the line of the record that it belongs to"
    for name in (name for name, value in record.added.items() if row[name] != value):
        yield f"line {record.line}: `{name}` is not what the change in raw says"
    kept = row["_original"] or []
    for column in judge.columns:
        name = column.name
        if fault := _cell_fault(column, cells.get(name), row[name], kept):
            yield f"line {record.line}, {name}: {fault}"
        elif key := judge.broken_constraint(name, row[name], has_cell=name in cells, record=record):
            yield f"line {record.line}, {name}: the value breaks `{key}`, but is in bronze"
    if kept or record.extras:
        yield from (f"line {record.line}: {fault}" for fault in _original_faults(kept, cells, record))


def _cell_fault(column: Cells, cell: Any, value: Any, kept: Kept) -> str | None:
    try:
        agrees, must_keep = column.check(cell, value)
    except NO_READING:
        return "the cell in raw has no exact reading under the manifest"
    if not agrees:
        return "the value is not what the cell in raw says"
    if must_keep and not any(name == column.name and says(text, cell) for name, text in kept):
        return "`_original` lacks the text that the value loses"
    return None


def _original_faults(kept: Kept, cells: dict[str, Any], record: Record) -> Iterator[str]:
    """Yield what is wrong with `_original`. A name may be there twice, for a column with a `path` and an extra one."""
    lacking, parents, spent, is_untrue = dict(record.extras), dict(record.parents), set(), False
    for name, text in kept:
        if name in lacking and says(text, lacking[name]):
            del lacking[name]
        elif name in parents and says(text, parents.pop(name)):
            lacking = {extra: cell for extra, cell in lacking.items() if not extra.startswith(f"{name}.")}
        elif name not in spent and text is not None and says(text, cells.get(name)):
            spent.add(name)
        else:
            is_untrue = True
    if lacking:
        yield "`_original` lacks the cell of an extra column"
    if is_untrue:
        yield "`_original` holds text that is not in raw"


def _has_true_originals(
    rows: pa.RecordBatch, cells: dict[str, pa.Array], readings: dict[str, Readings], extras: Mapping[str, pa.Array]
) -> Mask:
    """Return in which rows `_original` has just cells of raw, each once, and among them all that it has to keep."""
    kept = rows["_original"].cast(_PAIRS)
    owners, (names, texts) = pc.list_parent_indices(kept).to_numpy(), kept.flatten().flatten()
    is_true, is_known = np.full(len(rows), not cells.keys() & extras.keys()), np.zeros(len(owners), bool)
    needed = {name: column.must_keep for name, column in readings.items()}
    needed |= {name: as_mask(column.is_valid()) for name, column in extras.items()}
    present = {*names.unique().to_pylist()}
    for name, column in {**cells, **extras}.items():
        if name not in present:
            is_true &= ~needed[name]
            continue
        at = np.flatnonzero(as_mask(pc.equal(names, name)))
        is_known[at] = as_mask(pc.equal(texts.take(at), column.take(owners[at])))
        times = np.bincount(owners[at], minlength=len(rows))
        is_true &= (needed[name] <= times) & (times <= 1)
    is_true[owners[~is_known]] = False
    return is_true


def _up_to(pieces: Iterator[Block | Record], stop: int | None) -> Iterator[Block | Record]:
    """Yield the pieces before a line, if one is given. A record has to start on it."""
    for piece in pieces:
        if stop is not None and piece.line >= stop:
            if piece.line == stop:
                return
            break
        yield piece
    if stop is not None:
        raise Unreadable(f"no record starts on line {stop}")
