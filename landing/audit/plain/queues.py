"""Hands out the rows of a bronze or quarantine file as their records come up, one by one or for a whole block."""

from collections import deque
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.audit.plain.blocks import Numbers, as_mask
from landing.audit.plain.record import Raw
from landing.audit.plain.tables import Row, as_rows

FILE, MEMBER, LINE = "_source_file", "_source_member", "_source_line"

_ROWS_AT_ONCE = 128


class Queue:
    def __init__(self, folder: str, batches: Iterator[pa.RecordBatch], natives: Collection[str]) -> None:
        self._folder, self._unread, self._natives = folder, batches, natives
        self._batches: deque[pa.RecordBatch] = deque()
        self._rows: deque[Row] = deque()
        """The first rows, which come before `_batches`. They are the end of `_rows_from`."""
        self._rows_from: pa.RecordBatch = None
        self._file = self._member = ""

    def start(self, raw: Raw) -> None:
        """Go on to the rows of this part or member."""
        self._file, self._member = raw.file, raw.member

    def is_of_this_file(self, row: Row) -> bool:
        return bool(row.get(FILE, self._file) == self._file and row.get(MEMBER, "") == self._member)

    # One by one

    def take(self, line: int) -> Row | None:
        """Remove and return the next row, if it has this line."""
        row = self._first()
        return self._rows.popleft() if row and row[LINE] == line and self.is_of_this_file(row) else None

    def strays(self, before: int | None) -> Iterator[str]:
        """Remove this file's rows before this line, or all with None, and yield a difference for each."""
        while (row := self._first()) and (before is None or (row[LINE] or 0) < before) and self.is_of_this_file(row):
            yield self._stray(self._rows.popleft())

    def rows(self) -> Iterator[Row]:
        """Remove and yield all rows."""
        while self._first():
            yield self._rows.popleft()

    def rest(self) -> Iterator[str]:
        return map(self._stray, self.rows())

    def _stray(self, row: Row) -> str:
        return f"line {row[LINE]}: a row in {self._folder} is doubled or out of order, or no record starts on its line"

    def _first(self) -> Row | None:
        if not self._rows and (batch := self._next_batch()) is not None:
            self._rows_from = batch[:_ROWS_AT_ONCE]
            self._put_back(batch[_ROWS_AT_ONCE:])
            self._rows.extend(as_rows(self._rows_from, self._natives))
        return self._rows[0] if self._rows else None

    # For a block

    def lines_among(self, lines: Numbers) -> Numbers | None:
        """Make `ahead` the rows that come up with these lines, and return theirs. Return None if one is a stray."""
        if self._rows:
            self._put_back(self._rows_from[len(self._rows_from) - len(self._rows) :])
            self._rows.clear()
        taken, room = [], len(lines)
        while room and (batch := self._next_batch()) is not None:
            is_due = _lines_of(batch[:room]) <= lines[-1]
            for name, own in ((FILE, self._file), (MEMBER, self._member)):
                if name in batch.schema.names:
                    is_due &= as_mask(pc.equal(batch[name][:room], own))
            due = len(is_due) if is_due.all() else int(is_due.argmin())
            taken.append(batch[:due])
            self._put_back(batch[due:])
            room = room - due if due == len(batch) else 0
        if not taken:
            return lines[:0]
        self._put_back(rows := pa.concat_batches(taken) if len(taken) > 1 else taken[0])
        held = _lines_of(rows)
        return held if (np.diff(held) > 0).all() and np.isin(held, lines).all() else None

    @property
    def ahead(self) -> pa.RecordBatch:
        return self._batches[0]

    def drop(self, positions: Numbers) -> None:
        """Remove the rows at these positions of `ahead`."""
        stays = np.ones(len(self.ahead), bool)
        stays[positions] = False
        self._put_back(self._batches.popleft().filter(stays))

    def _next_batch(self) -> pa.RecordBatch | None:
        return self._batches.popleft() if self._batches else next(self._unread, None)

    def _put_back(self, batch: pa.RecordBatch) -> None:
        if len(batch):
            self._batches.appendleft(batch)


def _lines_of(batch: pa.RecordBatch) -> Numbers:
    return np.asarray(batch[LINE].fill_null(0).to_numpy())
