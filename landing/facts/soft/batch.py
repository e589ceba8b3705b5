"""The rows that a soft check looks at, and the shape of such a check.

In SQL, `part` numbers a delivery's rows: those in bronze by the order of their landing, and after them the batch's.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, reduce
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from landing.facts.findings import FileRead
from landing.facts.observe import present
from landing.facts.soft.sql import Database, for_sql
from landing.facts.wording import count, lines
from landing.ledger import DeliveryId, Fact
from landing.manifest import Column, Manifest

EXCEPTIONS = pa.schema([("_source_line", pa.int64()), ("_fact", pa.string()), ("_message", pa.string())])

T = TypeVar("T")


@dataclass(frozen=True)
class DeliveryRows:
    """The rows of one delivery, in bronze or on their way there."""

    delivery: DeliveryId
    day: date | None
    """Its business date."""
    read: Callable[[Sequence[str]], Generator[pa.Table, None, None]]
    """Yields these columns and `_source_line`, in order, piece by piece. There is at least one piece."""
    absent: Collection[str] = ()
    """The optional columns that its file did not have."""
    files: Sequence[FileRead] = ()
    """Of a new delivery, in order. Its lines are counted on through them."""
    tables: Mapping[str, "DeliveryRows"] = field(default_factory=dict)
    """Of a new delivery of several tables, those that have columns to be read."""
    was_encrypted: bool = False

    def file_of(self, line: int) -> FileRead:
        return self.files[bisect_left(self.files, line, key=attrgetter("lines_before")) - 1]

    def place(self, line: int) -> str:
        """Return where a row is, as messages say it."""
        if not self.files:
            return f"line {line}"
        file = self.file_of(line)
        return file.says(f"line {line - file.lines_before}")


class Bronze(Protocol):
    """The rows of one table that are in bronze already. No query opens all of its files."""

    manifest: Manifest
    parts: int
    """Every `part` of it is lower than this."""

    def part_of(self, delivery: DeliveryId) -> int | None: ...

    def delivery_of(self, part: int) -> DeliveryId: ...

    def has_no_keys(self, columns: Sequence[Column]) -> bool:
        """Return whether it is certain, without a query, that `copy_matches` would find nothing."""

    def search_nearby(
        self,
        database: Database,
        columns: Sequence[Column],
        matched: int,
        sought: Callable[[], Iterable[pa.Table]],
        search: Callable[[Iterable[pa.Table]], T],
    ) -> T:
        """Run a search over `k0`, `k1`… of all that `copy_matches` would find for the sought keys, and of some others.

        It is run again if the index changes meanwhile.
        """

    def copy_matches(
        self, database: Database, columns: Sequence[Column], matched: int, wanted: str, *, one_is_enough: bool = False
    ) -> None:
        """Make the table `matches`: the `keys` that agree with a row of `wanted` in their first `matched` columns."""

    def copy_runs(self, database: Database, columns: Sequence[Column]) -> None:
        """Make the table `matches`: the `runs` of these keys."""

    def snapshot(self, day: date | None) -> list[DeliveryRows]:
        """Return the deliveries of the latest business date that is not after this one, or else of the first.

        With no business dates, return the last delivery to come.
        """


class View(NamedTuple):
    """One new delivery's place among the parts."""

    number: int
    part: DeliveryRows
    visible: str
    """SQL that is true of the `part` of itself, and of what would be in bronze beside it."""
    earlier: str
    """The same, less what came after it. They differ for a delivery that is being read again."""


class Offence(NamedTuple):
    message: str
    rows: int
    blocks: bool | None = None
    """None leaves it to the fact's severity."""


Note = Callable[[pa.Table], None]
"""Takes offending rows, with `line` and `message`."""


class BatchContext:
    """One table of a batch of deliveries, and the bronze that it joins.

    Each check looks into bronze once for the whole batch. The deliveries are then judged one after another.
    """

    def __init__(
        self, manifest: Manifest, whole: Manifest, new: Sequence[DeliveryRows], bronze: Mapping[str, Bronze]
    ) -> None:
        """`bronze` has the table's own under its source's name, and others under what a column `references`."""
        self.manifest, self.whole, self.bronze = manifest, whole, bronze
        self.is_snapshot = manifest.kind == "snapshot"
        self.own_bronze = None if self.is_snapshot else bronze.get(manifest.source)
        self._first_new = self.own_bronze.parts if self.own_bronze else 0
        self.new = dict(enumerate(new, self._first_new))
        self._new_numbers = {rows.delivery: number for number, rows in self.new.items()}
        self._hidden = set(self.new)
        self._checks: dict[type[Check], Check] = {}

    @cached_property
    def database(self) -> Database:
        return Database(may_spill=not any(rows.was_encrypted for rows in self.new.values()))

    def check(self, kind: type["Check"]) -> "Check":
        if kind not in self._checks:
            self._checks[kind] = kind(self)
        return self._checks[kind]

    def rows_of(self, delivery: DeliveryId) -> DeliveryRows | None:
        return self.new[self._new_numbers[delivery]] if delivery in self._new_numbers else None

    def compare(
        self, delivery: DeliveryId, leaving: Iterable[DeliveryId], list_rows: Callable[[pa.Table], None]
    ) -> "Comparison":
        """Set a delivery beside the rest. `leaving` are those that it would replace; `list_rows` takes exceptions."""
        number, first_new = self._new_numbers[delivery], self._first_new
        hidden = (self._hidden | self._parts_in_bronze([delivery, *leaving])) - {number}
        visible = f"part = {number}" if self.is_snapshot else f"part not in ({', '.join(map(str, [-1, *hidden]))})"
        own = min(self._parts_in_bronze([delivery]), default=first_new)
        earlier = f"{visible} and part not between {own} and {first_new - 1}"
        return Comparison(self, View(number, self.new[number], visible, earlier), list_rows)

    def admit(self, delivery: DeliveryId, leaving: Iterable[DeliveryId]) -> None:
        """Note that a delivery was accepted, so that those after it are judged with it."""
        if delivery in self._new_numbers:
            self._hidden = (self._hidden | self._parts_in_bronze([delivery, *leaving])) - {self._new_numbers[delivery]}

    def _parts_in_bronze(self, deliveries: Iterable[DeliveryId]) -> set[int]:
        parts = map(self.own_bronze.part_of, deliveries) if self.own_bronze else ()
        return {part for part in parts if part is not None}

    def delivery_of(self, part: int) -> DeliveryId:
        return (
            self.own_bronze.delivery_of(part) if self.own_bronze and part not in self.new else self.new[part].delivery
        )

    def place_of(self, part: int, line: int) -> str:
        return f"{self.new[part].place(line) if part in self.new else f'line {line}'} of {self.delivery_of(part)}"

    @property
    def rows_read(self) -> int:
        return sum(file.findings.rows_read for rows in self.new.values() for file in rows.files)

    def new_keys(self, columns: Sequence[Column]) -> Iterator[pa.Table]:
        return keys(self.new.items(), columns)

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()


@dataclass
class Comparison:
    """One delivery within its batch, for the soft facts to judge."""

    batch: BatchContext
    view: View
    list_rows: Callable[[pa.Table], None]
    offenders: dict[str, int] = field(default_factory=dict)
    """How many rows break each fact that has been judged."""

    def judge(self, kind: type["Check"]) -> Fact:
        check, name = self.batch.check(kind), kind.name

        def note(rows: pa.Table) -> None:
            if len(rows):
                self.list_rows(pa.table([rows["line"], pa.repeat(name, len(rows)), rows["message"]], schema=EXCEPTIONS))

        found = [*check.offences(self.view, note)]
        self.offenders[name] = sum(each.rows for each in found)
        if not found:
            return Fact.passed(name, check.holds())
        blocks = any(self.batch.manifest.blocks(name) if each.blocks is None else each.blocks for each in found)
        return (Fact.held if blocks else Fact.warned)(name, lines([each.message for each in found]))


def keys(parts: Iterable[tuple[int, DeliveryRows]], columns: Sequence[Column]) -> Iterator[pa.Table]:
    """Yield the `key_table` of each piece of these parts."""
    names = [column.name for column in columns]
    return (key_table(piece, columns, number) for number, rows in parts for piece in rows.read(names))


def key_table(rows: pa.Table, columns: Sequence[Column], part: int) -> pa.Table:
    """Return `part`, `line`, and the columns as `k0`, `k1`…, of the rows in which none of them is missing."""
    table = pa.table(
        {"part": pa.repeat(pa.scalar(part, pa.int32()), len(rows)), "line": rows["_source_line"]}
        | {f"k{index}": for_sql(rows[column.name]) for index, column in enumerate(columns)}
    )
    whole = reduce(pc.and_, (present(rows[column.name], column) for column in columns))
    return table if pc.all(whole, min_count=0).as_py() else table.filter(whole)


def key_names(columns: Sequence[Column]) -> str:
    return ", ".join(f"k{index}" for index in range(len(columns)))


def show_key(columns: Sequence[Column], row: Mapping[str, object]) -> str:
    return " with ".join(column.show(str(row[f"k{index}"])) for index, column in enumerate(columns))


def first_row(table: pa.Table) -> dict[str, Any]:
    """Return the first row, with dates and times as text, since Python's own cannot hold them all."""
    cells = ((name, table[name][:1]) for name in table.column_names)
    return {
        name: (cell.cast(pa.string()) if pa.types.is_temporal(cell.type) else cell)[0].as_py() for name, cell in cells
    }


def offence(
    tables: Iterable[pa.Table], note: Note, say: Callable[[dict[str, Any]], str], blocks: bool | None = None
) -> Iterator[Offence]:
    """Note every row, and yield one offence that describes the first. Yield nothing if there are no rows."""
    message, rows = "", 0
    for table in filter(len, tables):
        note(table)
        message, rows = message or say(first_row(table)), rows + len(table)
    if rows:
        yield Offence(f"{message} ({count(rows, 'row')})", rows, blocks)


class Check(ABC):
    """One soft fact. Whatever has to look into bronze happens once, when the check is made."""

    name: ClassVar[str]

    def __init__(self, batch: BatchContext) -> None:
        self.batch, self.manifest = batch, batch.manifest

    @staticmethod
    @abstractmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        """Return the columns that it reads."""

    @abstractmethod
    def offences(self, view: View, note: Note) -> Iterator[Offence]: ...

    @abstractmethod
    def holds(self) -> str:
        """Return what the fact says when it passes. It speaks only of what was checked."""
