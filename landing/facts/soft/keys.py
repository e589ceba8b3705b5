"""`unique` and `references`: keys held against all of bronze."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from landing.facts.soft.parts import Check, Note, Offence, Part, Scene, View, key_names, keys, offence, show_key
from landing.facts.wording import names
from landing.manifest import Column, Manifest


def gather(scene: Scene, table: str, columns: Sequence[Column], matched: int | None = None) -> None:
    """Make a table of the batch's keys, and of those in bronze that agree with one in the first `matched` columns.

    Its column `hash` is of those columns, and of the part too in a snapshot. Equal hashes only narrow the search.
    """
    database, hashed = scene.database, f"hash({key_names(columns[:matched])}{', part' * scene.is_snapshot})"
    database.feed(f"create table {table} as select *, {hashed} as hash from stream", scene.keys(scene.new, columns))
    # With the batch's hashes as the side that is held in memory, bronze only streams past.
    sql = f"insert into {table} select *, {hashed} from stream where {hashed} in (select hash from {table})"
    database.feed(sql, scene.keys(scene.old, columns))
    repeated = f"select hash from {table} group by hash having count(*) > 1"
    database.run(f"create table {table}_shared as select * from {table} where hash in ({repeated}); drop table {table}")
    database.run(f"alter table {table}_shared rename to {table}")


def with_message(scene: Scene, tables: Iterable[pa.Table], said: str) -> Iterator[pa.Table]:
    """Ends the message with the place that `other_line` and `other_part` give."""
    for table in tables:
        parts = pc.dictionary_encode(table["other_part"].combine_chunks())
        files = pa.array([str(scene.parts[number].delivery) for number in parts.dictionary.to_pylist()], pa.string())
        pieces = (f"{said} line ", table["other_line"].cast(pa.string()), " of ", files.take(parts.indices), ".")
        yield table.append_column("message", pc.binary_join_element_wise(*pieces, ""))


class Repeats:
    """The rows whose key an earlier row has."""

    def __init__(self, scene: Scene, table: str, key: Sequence[str]) -> None:
        self._scene, self._table, self._columns = scene, table, [*map(scene.manifest.column, key)]
        gather(scene, table, self._columns)
        self._suspects = {part for (part,) in scene.database.run(f"select distinct part from {table}")}

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        if view.number not in self._suspects:
            return
        key, label = key_names(self._columns), " and ".join(column.name for column in self._columns)
        sql = f"""
            with visible as (select *, (part::bigint << 40) + line as place from {self._table} where {view.earlier})
            select line, {key}, (earliest >> 40)::int as other_part, earliest & ((1::bigint << 40) - 1) as other_line
            from visible join (select {key}, min(place) as earliest from visible group by all) using ({key})
            where part = {view.number} and place > earliest order by line"""

        def say(row: dict[str, Any]) -> str:
            place = f"line {row['other_line']} of {self._scene.parts[row['other_part']].delivery}"
            return f"line {row['line']}, {label}: {show_key(self._columns, row)} is also on {place}."

        yield from offence(
            with_message(self._scene, self._scene.database.read(sql), f"The same {label} is on"), note, say
        )


class Unique(Check):
    name = "unique"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._keys = [Repeats(scene, f"key{index}", key) for index, key in enumerate(self.manifest.keys)]

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        return (name for key in manifest.keys for name in key)

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        return (found for key in self._keys for found in key.offences(view, note))

    def holds(self) -> str:
        where = "within the delivery" if self.scene.is_snapshot else "across bronze"
        return f"Unique {where}: {names([' with '.join(key) for key in self.manifest.keys])}."


class _Reference:
    def __init__(self, scene: Scene, table: str, column: Column) -> None:
        self._scene, self._table, self._column = scene, table, column
        source, name = column.referenced
        parent = scene.manifests.get(source)  # When exceptions are made again, the lake may not know it.
        self._is_own = source == scene.manifest.source
        parents = scene.parts if self._is_own else scene.in_bronze(source) if parent else []
        self._snapshots: dict[int, list[int]] = {}
        wanted: Iterable[int] = range(len(parents))
        if parent and parent.kind == "snapshot" and not self._is_own:
            self._snapshots = {number: _snapshot(parents, scene.parts[number].day) for number in scene.new}
            wanted = sorted({number for snapshot in self._snapshots.values() for number in snapshot})
        # Which part has a key matters only where deliveries do not all see the same parents.
        part = "part" if self._is_own or self._snapshots else "0 as part"
        database = scene.database
        database.feed(f"create table {table} as from stream", scene.keys(scene.new, [column]))
        database.run(f"create table {table}_found as select part, k0 from {table} limit 0")
        sql = f"insert into {table}_found select distinct {part}, k0 from stream where k0 in (select k0 from {table})"
        for target in (each for each in (parent.columns if parent else ()) if each.name == name):
            database.feed(sql, keys(((number, parents[number]) for number in wanted), [target]))

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        visible = view.visible if self._is_own else "true"
        if self._snapshots:
            visible = f"part in ({', '.join(map(str, [-1, *self._snapshots[view.number]]))})"
        sql = f"""
            select line, k0, ? as message from {self._table}
            anti join (select k0 from {self._table}_found where {visible}) using (k0)
            where part = {view.number} order by line"""
        column = self._column

        def say(row: dict[str, Any]) -> str:
            return f"line {row['line']}, {column.name}: {show_key([column], row)} is not in {column.references}."

        return offence(self._scene.database.read(sql, f"{column.name} is not in {column.references}."), note, say)


def _snapshot(parents: Sequence[Part], day: date | None) -> list[int]:
    """Those of the latest business date that is not after this one, or else of the first. Undated, the last to come."""
    days = sorted({part.day for part in parents if part.day})
    if not days:
        return [*range(len(parents))][-1:]
    chosen = max((each for each in days if each <= (day or date.max)), default=days[0])
    return [number for number, part in enumerate(parents) if part.day == chosen]


class References(Check):
    name = "references"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        columns = [column for column in self.manifest.columns if column.references]
        self._references = [_Reference(scene, f"reference{index}", column) for index, column in enumerate(columns)]

    @staticmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        for column in manifest.columns:
            if column.references:
                yield column.name
                if column.referenced[0] == manifest.source:
                    yield column.referenced[1]

    def offences(self, view: View, note: Note) -> Iterator[Offence]:
        return (found for reference in self._references for found in reference.offences(view, note))

    def holds(self) -> str:
        pairs = [f"{column.name} is in {column.references}" for column in self.manifest.columns if column.references]
        return f"Every {names(pairs)}."
