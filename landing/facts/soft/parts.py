"""The rows that a soft check looks at, and the shape of such a check."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, reduce
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from landing.facts.observe import present
from landing.facts.soft.sql import Database, for_sql
from landing.facts.wording import count
from landing.ledger import DeliveryId
from landing.manifest import Column, Manifest


@dataclass(frozen=True)
class Part:
    """The rows of one delivery, in bronze or on their way there."""

    delivery: DeliveryId
    day: date | None
    """Its business date."""
    read: Callable[[Sequence[str]], Iterator[pa.Table]]
    """These columns and `_source_line`, in order, piece by piece. There is at least one piece."""
    absent: Collection[str] = ()
    """The optional columns that its file did not have."""


class View(NamedTuple):
    """One new delivery's place among the parts."""

    number: int
    part: Part
    visible: str
    """SQL that is true of the `part` of itself, and of what would be in bronze beside it."""
    earlier: str
    """The same, less what came after it. They differ for a delivery that is being read again."""


class Offence(NamedTuple):
    said: str
    rows: int
    blocks: bool | None = None
    """None leaves it to the fact's severity."""


Note = Callable[[pa.Table], None]
"""Takes offending rows, with `line` and `message`."""


class Scene:
    """A batch and the bronze that it joins. Parts are numbered in order: bronze first, then the batch."""

    def __init__(
        self,
        manifest: Manifest,
        new: Sequence[Part],
        manifests: Mapping[str, Manifest],
        in_bronze: Callable[[str], Sequence[Part]],
    ) -> None:
        self.manifest, self.manifests, self.in_bronze = manifest, manifests, in_bronze
        self.is_snapshot = manifest.kind == "snapshot"
        old = [] if self.is_snapshot or not new else in_bronze(manifest.source)
        self.parts = [*old, *new]
        self.old, self.new = range(len(old)), range(len(old), len(self.parts))
        self._old_numbers, self._new_numbers = ({self.parts[n].delivery: n for n in r} for r in (self.old, self.new))
        self._hidden = set(self.new)

    @cached_property
    def database(self) -> Database:
        return Database()

    def view(self, delivery: DeliveryId, leaving: set[DeliveryId]) -> View:
        number = self._new_numbers[delivery]
        hidden = (self._hidden | self._numbers({delivery, *leaving})) - {number}
        visible = f"part = {number}" if self.is_snapshot else f"part not in ({', '.join(map(str, [-1, *hidden]))})"
        own = self._old_numbers.get(delivery, self.new.start)
        return View(
            number, self.parts[number], visible, f"{visible} and part not between {own} and {self.new.start - 1}"
        )

    def admit(self, delivery: DeliveryId, leaving: set[DeliveryId]) -> None:
        self._hidden = (self._hidden | self._numbers({delivery, *leaving})) - {self._new_numbers.get(delivery)}

    def _numbers(self, deliveries: set[DeliveryId]) -> set[int]:
        return {self._old_numbers[delivery] for delivery in deliveries if delivery in self._old_numbers}

    def keys(self, numbers: range, columns: Sequence[Column]) -> Iterator[pa.Table]:
        return keys(((number, self.parts[number]) for number in numbers), columns)

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()


def keys(parts: Iterable[tuple[int, Part]], columns: Sequence[Column]) -> Iterator[pa.Table]:
    """`part`, `line`, and the columns as `k0`, `k1`…, of the rows in which none of them is missing."""
    for number, part in parts:
        for rows in part.read([column.name for column in columns]):
            table = pa.table(
                {"part": pa.repeat(pa.scalar(number, pa.int32()), len(rows)), "line": rows["_source_line"]}
                | {f"k{index}": for_sql(rows[column.name]) for index, column in enumerate(columns)}
            )
            whole = reduce(pc.and_, (present(rows[column.name], column) for column in columns))
            yield table if pc.all(whole, min_count=0).as_py() else table.filter(whole)


def key_names(columns: Sequence[Column]) -> str:
    return ", ".join(f"k{index}" for index in range(len(columns)))


def show_key(columns: Sequence[Column], row: Mapping[str, object]) -> str:
    return " with ".join(column.show(str(row[f"k{index}"])) for index, column in enumerate(columns))


def first_row(table: pa.Table) -> dict[str, Any]:
    """With dates and times as text, since Python's own cannot hold them all."""
    cells = ((name, table[name][:1]) for name in table.column_names)
    return {
        name: (cell.cast(pa.string()) if pa.types.is_temporal(cell.type) else cell)[0].as_py() for name, cell in cells
    }


def offence(
    tables: Iterable[pa.Table], note: Note, say: Callable[[dict[str, Any]], str], blocks: bool | None = None
) -> Iterator[Offence]:
    """Notes every row, and describes the first. Gives nothing if there are none."""
    said, rows = "", 0
    for table in filter(len, tables):
        note(table)
        said, rows = said or say(first_row(table)), rows + len(table)
    if rows:
        yield Offence(f"{said} ({count(rows, 'row')})", rows, blocks)


class Check(ABC):
    """One soft fact. Whatever has to read bronze happens once, when the check is made."""

    name: ClassVar[str]

    def __init__(self, scene: Scene) -> None:
        self.scene, self.manifest = scene, scene.manifest

    @staticmethod
    @abstractmethod
    def columns(manifest: Manifest) -> Iterable[str]:
        """Those that it reads."""

    @classmethod
    def is_declared(cls, manifest: Manifest) -> bool:
        return any(cls.columns(manifest))

    @abstractmethod
    def offences(self, view: View, note: Note) -> Iterator[Offence]: ...

    @abstractmethod
    def holds(self) -> str:
        """What the fact says when it passes."""
