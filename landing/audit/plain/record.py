"""What each format's module takes and gives."""

from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, NamedTuple

from landing.manifest import Manifest, fold


class Unreadable(Exception):
    """There is no exact reading. The message quotes nothing from the file."""


class BuiltIn(str):
    """A cell that was a value of its column's family, such as a JSON number. No supplier's notation applies to it."""


class Raw(NamedTuple):
    open: Callable[[], BinaryIO]
    file: str
    """The name as delivered, relative to the inbox."""
    manifest: Manifest


class Record(NamedTuple):
    """In a typed file, each cell is one of the values that `values` describes, and so is the whole."""

    line: int
    whole: Any
    """Its text without the line end."""
    cells: dict[str, Any] | None
    """By the manifest's names; a cell that is absent is None or left out. None if the record does not split."""
    extras: Sequence[tuple[str, Any]] = ()
    """The cells that no column claims, by their names in the file."""
    parents: Sequence[tuple[str, Any]] = ()
    """The fields that a `path` leads into. `_original` may keep one whole, in place of the extra cells within it."""


class Names:
    """Which column a name in a file stands for."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._owners = {fold(name): c.name for c in manifest.file_columns for name in (c.name, *c.aliases)}

    def owner(self, name: str) -> str | None:
        return self._owners.get(fold(name))

    def count_as_header(self, names: Sequence[str]) -> int:
        """How many columns these names find, or 0 if they cannot be the header."""
        found = [owner for name in names if (owner := self.owner(name))]
        others = [name.strip() for name in names if name.strip() and not self.owner(name)]
        needed = {column.name for column in self._manifest.file_columns if not column.optional}
        each_once = len({*found}) == len(found) and len({*others}) == len(others)
        others_allowed = not others or self._manifest.extra_columns == "keep"
        return len(found) if needed <= {*found} and each_once and others_allowed else 0


class Header:
    """Gives each cell of a record to the name above it."""

    def __init__(self, names: Sequence[str], manifest: Manifest) -> None:
        owners = [*map(Names(manifest).owner, names)]
        self.width = len(names)
        self._columns = [(owner, at) for at, owner in enumerate(owners) if owner]
        self._extras = [(name.strip(), at) for at, name in enumerate(names) if name.strip() and not owners[at]]
        self._nameless = [at for at, name in enumerate(names) if not name.strip()]

    def record(self, line: int, whole: Any, cells: Sequence[Any] | None) -> Record:
        if cells is None or len(cells) != self.width:
            return Record(line, whole, None)
        if any(cells[at] is not None and str(cells[at]).strip() for at in self._nameless):
            return Record(line, whole, None)
        extras = [(name, cells[at]) for name, at in self._extras if cells[at] is not None]
        return Record(line, whole, {name: cells[at] for name, at in self._columns}, extras)
