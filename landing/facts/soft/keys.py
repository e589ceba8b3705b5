"""`unique` and `references`: a batch's keys held against bronze."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from landing.facts.measures.hashing import Hashes
from landing.facts.soft.batch import (
    BatchContext,
    Bronze,
    Check,
    DeliveryRows,
    Note,
    Offence,
    View,
    key_names,
    keys,
    offence,
    show_key,
)
from landing.facts.soft.repeated import TooManyRepeats, are_among, repeated_hashes, row_hashes
from landing.facts.wording import names
from landing.manifest import Column, Manifest
from landing.manifest.references import referenced_table

LARGE_ROWS = 100_000
"""Deliveries of so many rows are narrowed down before they go to DuckDB. For small ones, reading twice costs more."""


def gather(batch: BatchContext, table: str, columns: Sequence[Column], matched: int | None = None) -> bool:
    """Make a table of the keys, new or in bronze, that may agree with a new one in the first `matched` columns.

    Its column `hash` is of those columns, and of the part too in a snapshot. Equal hashes only narrow the search.
    Return False, and make no table, if it is already certain that no two keys agree.
    """
    matched = matched or len(columns)
    names = [*(f"k{index}" for index in range(matched)), *["part"] * batch.is_snapshot]
    new = batch.new_keys(columns)
    if batch.rows_read >= LARGE_ROWS * len(batch.new):
        with suppress(TooManyRepeats):
            if not len(shared := _shared_hashes(batch, columns, matched, names)):
                return False
            new = (rows.filter(are_among(row_hashes(rows, names), shared)) for rows in new)
    database, hashed = batch.database, f"hash({', '.join(names)})"
    database.feed(f"create table {table} as select *, {hashed} as hash from stream", new)
    if batch.own_bronze:
        batch.own_bronze.copy_matches(database, columns, matched, table)
        database.run(f"insert into {table} select *, {hashed} from matches")
    twice = f"select hash from {table} group by hash having count(*) > 1"
    database.run(f"create table {table}_shared as select * from {table} where hash in ({twice}); drop table {table}")
    database.run(f"alter table {table}_shared rename to {table}")
    return True


def _shared_hashes(batch: BatchContext, columns: Sequence[Column], matched: int, names: Sequence[str]) -> Hashes:
    """Return the hashes that repeat among the new keys and those in bronze that may agree with one."""

    def search(stored: Iterable[pa.Table]) -> Hashes:
        return repeated_hashes(chain(batch.new_keys(columns), stored), names)

    if not batch.own_bronze or batch.own_bronze.has_no_keys(columns):
        return search(())
    sought = partial(batch.new_keys, columns)
    return batch.own_bronze.search_nearby(batch.database, columns, matched, sought, search)


def with_message(batch: BatchContext, tables: Iterable[pa.Table], message: str) -> Iterator[pa.Table]:
    """End the message with the place that `other_line` and `other_part` give."""
    for table in tables:
        parts = pc.dictionary_encode(table["other_part"].combine_chunks())
        numbers = parts.dictionary.to_pylist()
        if any(file.name for number in numbers if number in batch.new for file in batch.new[number].files):
            places = map(batch.place_of, table["other_part"].to_pylist(), table["other_line"].to_pylist())
            pieces = [f"{message} ", pa.array(places, pa.string()), "."]
        else:
            files = pa.array([str(batch.delivery_of(number)) for number in numbers], pa.string())
            pieces = [f"{message} line ", table["other_line"].cast(pa.string()), " of ", files.take(parts.indices), "."]
        yield table.append_column("message", pc.binary_join_element_wise(*pieces, ""))


class Repeats:
    """The rows whose key an earlier row has."""

    def __init__(self, batch: BatchContext, table: str, key: Sequence[str]) -> None:
        self._batch, self._table, self._columns = batch, table, [*map(batch.manifest.column, key)]
        self._suspects: set[int] = set()
        if gather(batch, table, self._columns):
            self._suspects = {part for (part,) in batch.database.run(f"select distinct part from {table}")}

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        if view.number not in self._suspects:
            return
        key, label = key_names(self._columns), " and ".join(column.name for column in self._columns)
        sql = f"""
            with visible as (select *, (part::hugeint << 40) + line as place from {self._table} where {view.earlier})
            select line, {key}, (earliest >> 40)::int as other_part,
                (earliest % (1::bigint << 40))::bigint as other_line
            from visible join (select {key}, min(place) as earliest from visible group by all) using ({key})
            where part = {view.number} and place > earliest order by line"""

        def say(row: dict[str, Any]) -> str:
            place = self._batch.place_of(row["other_part"], row["other_line"])
            return f"{view.part.place(row['line'])}, {label}: {show_key(self._columns, row)} is also on {place}."

        yield from offence(
            with_message(self._batch, self._batch.database.read(sql), f"The same {label} is on"), note, say
        )


class Unique(Check):
    name = "unique"

    def __init__(self, batch: BatchContext) -> None:
        super().__init__(batch)
        self._keys = [Repeats(batch, f"key{index}", key) for index, key in enumerate(self.manifest.keys)]

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        return (name for key in manifest.keys for name in key)

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        return (found for key in self._keys for found in key.offences(view, note))

    def holds(self) -> str:
        earlier = "one of its own" if self.batch.is_snapshot else "one of its own or of an earlier delivery"
        return f"No key of this delivery repeats {earlier}: {names([' with '.join(k) for k in self.manifest.keys])}."


class _Reference:
    """The batch's values of one column, and which of them the column that it references has."""

    def __init__(self, batch: BatchContext, table: str, column: Column) -> None:
        self._batch, self._table, self._column = batch, table, column
        self._visible: dict[int, str] = {}
        """For each new delivery of a batch that references a snapshot, which parts of that it sees."""
        self._is_own = column.referenced[0] == batch.manifest.source
        database = batch.database
        bronze = None if self._is_own and batch.is_snapshot else batch.bronze.get(column.references or "")
        database.feed(f"create table {table} as from stream", batch.new_keys([column]))
        database.run(f"create table {table}_found as select part, k0 from {table} limit 0")
        if self._is_own:
            own, own_name = referenced_table(column, batch.whole)
            assert own
            new = ((number, rows.tables.get(own.table, rows)) for number, rows in batch.new.items())
            self._find_in(keys(new, [own.column(own_name)]))
        if bronze and (target := [c for c in bronze.manifest.columns if _is_named(c, bronze.manifest, column)]):
            if bronze.manifest.kind == "snapshot":
                self._find_in_snapshots(bronze, target)
            else:
                bronze.copy_matches(database, target, 1, table, one_is_enough=not self._is_own)
                database.run(f"insert into {table}_found select distinct part, k0 from matches")

    def _find_in(self, tables: Iterable[pa.Table]) -> None:
        wanted = f"k0 in (select k0 from {self._table})"
        sql = f"insert into {self._table}_found select distinct part, k0 from stream where {wanted}"
        self._batch.database.feed(sql, tables)

    def _find_in_snapshots(self, bronze: Bronze, target: Sequence[Column]) -> None:
        parts: dict[int, DeliveryRows] = {}
        for number, rows in self._batch.new.items():
            seen = {bronze.part_of(each.delivery) or 0: each for each in bronze.snapshot(rows.day)}
            self._visible[number] = f"part in ({', '.join(map(str, [-1, *seen]))})"
            parts |= seen
        self._find_in(keys(parts.items(), target))

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        visible = view.visible if self._is_own else self._visible.get(view.number, "true")
        sql = f"""
            select line, k0, ? as message from {self._table}
            anti join (select k0 from {self._table}_found where {visible}) using (k0)
            where part = {view.number} order by line"""
        column = self._column

        def say(row: dict[str, Any]) -> str:
            place = view.part.place(row["line"])
            return f"{place}, {column.name}: {show_key([column], row)} is not in {column.references}."

        return offence(self._batch.database.read(sql, f"{column.name} is not in {column.references}."), note, say)


def _is_named(target: Column, table: Manifest, by: Column) -> bool:
    return by.references == f"{table.full_name}.{target.name}"


def referenced_by_siblings(table: Manifest, whole: Manifest) -> list[str]:
    """Return the columns of a table that its own source references."""
    return [target.name for target in table.columns if any(_is_named(target, table, by) for by in whole.columns)]


class References(Check):
    name = "references"

    def __init__(self, batch: BatchContext) -> None:
        super().__init__(batch)
        columns = [column for column in self.manifest.columns if column.references]
        self._references = [_Reference(batch, f"reference{index}", column) for index, column in enumerate(columns)]

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        for column in manifest.columns:
            if column.references:
                yield column.name
                if column.referenced[0] == manifest.source and not manifest.table:
                    yield column.referenced[1]

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        return (found for reference in self._references for found in reference.offences(view, note))

    def holds(self) -> str:
        pairs = [f"{column.name} is in {column.references}" for column in self.manifest.columns if column.references]
        return f"In this delivery, every {names(pairs)}."
