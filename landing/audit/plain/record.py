"""Defines the input and the output of each format's `records` function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

from landing.audit.plain.values import spelled
from landing.manifest import Manifest, fold


class Unreadable(Exception):
    """A raw copy cannot be read under its manifest. The message quotes nothing from the file."""


class BuiltIn(str):
    """A cell that was a value of its column's family, such as a JSON number. No supplier's notation applies to it."""


class Raw(NamedTuple):
    """A raw copy, and the manifest to read it under."""

    open: Callable[[], BinaryIO]
    file: str
    """The name as delivered, relative to the inbox."""
    manifest: Manifest
    is_from_format_1: bool = False
    """It was judged in storage format 1, which knew fewer spellings and fewer kinds of bad row."""
    erased_lines: tuple[int, ...] = ()
    """In order, where the records were that an erasure has removed."""
    whole: Manifest | None = None
    """The manifest of the whole source, where `manifest` is that of one of its tables."""
    member: str = ""
    """Under `format.members`, the file in the archive to read."""


class Record(NamedTuple):
    """One record of a raw copy. In a typed file, the whole and each cell are values as `values` describes them."""

    line: int
    whole: Any
    """Its text without the line end."""
    cells: dict[str, Any] | None
    """By the manifest's names, without the columns that the file lacks. None if the record does not split."""
    extras: Sequence[tuple[str, Any]] = ()
    """The cells that no column claims, by their names in the file."""
    parents: Sequence[tuple[str, Any]] = ()
    """The fields that a `path` leads into. `_original` may keep one whole, in place of the extra cells within it."""
    is_undecided: bool = False
    """Whether it may be taken for a bad row although it splits, as one that is nearly the header may."""
    parent_line: int | None = None
    """In a table that has a `parent`, the line of the record that it belongs to."""
    added: Mapping[str, Any] = {}
    """For a table's change, what bronze must hold in the columns that it adds."""


class Names:
    """Finds the column that a name in a file stands for."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._owners = {fold(name): c.name for c in manifest.file_columns for name in (c.name, *c.aliases)}
        self._on_one_line = {_on_one_line(name): owner for name, owner in self._owners.items()}

    def owner(self, name: str) -> str | None:
        """Return the column that has this name or alias, if there is one."""
        return self._owners.get(fold(name))

    def wrapped_owner(self, name: str) -> str | None:
        """Return the column that has this name, if need be with a space for each line break."""
        return self.owner(name) or self._on_one_line.get(_on_one_line(fold(name)))

    def owners(self, names: Sequence[str]) -> list[str | None]:
        """Return each name's column. Line breaks count as spaces only if the names are no header otherwise."""
        exact = [*map(self.owner, names)]
        has_breaks = bool({"\n", "\r"} & {*"".join(names)})
        return [*map(self.wrapped_owner, names)] if has_breaks and not self._count(names, exact) else exact

    def count_as_header(self, names: Sequence[str]) -> int:
        """Return how many columns these names find, or 0 if they cannot be the header."""
        return self._count(names, self.owners(names))

    def _count(self, names: Sequence[str], owners: Sequence[str | None]) -> int:
        found = [owner for owner in owners if owner]
        others = [name.strip() for name, owner in zip(names, owners, strict=True) if name.strip() and not owner]
        needed = {column.name for column in self._manifest.file_columns if not column.optional}
        each_once = len({*found}) == len(found) and len({*others}) == len(others)
        others_allowed = not others or self._manifest.extra_columns == "keep"
        return len(found) if needed <= {*found} and each_once and others_allowed else 0


def _on_one_line(name: str) -> str:
    return " ".join(line.strip() for line in name.splitlines() if line.strip())


class Header:
    """Gives each cell of a record to the name above it."""

    def __init__(self, names: Sequence[str], manifest: Manifest) -> None:
        self._names, self._is_in_the_file = Names(manifest), manifest.format.header
        owners = self._names.owners(names)
        self.width = len(names)
        self.columns = [(owner, at) for at, owner in enumerate(owners) if owner]
        self.named = [at for at, name in enumerate(names) if name.strip()]
        """The positions that have a name."""
        self.extras = [(name.strip(), at) for at, name in enumerate(names) if name.strip() and not owners[at]]
        self.nameless = [at for at, name in enumerate(names) if not name.strip()]

    def record(self, line: int, whole: Any, cells: Sequence[Any] | None) -> Record:
        """Return the record for these cells. It does not split if their number is wrong, or one has no name."""
        if cells is None or len(cells) != self.width:
            return Record(line, whole, None)
        if any(cells[at] is not None and str(cells[at]).strip(" ") for at in self.nameless):
            return Record(line, whole, None)
        extras = [(name, cells[at]) for name, at in self.extras if cells[at] is not None]
        return Record(line, whole, {name: cells[at] for name, at in self.columns}, extras)

    def is_repeated_in(self, cells: Mapping[int, Any], *, may_wrap: bool) -> bool:
        """Return whether a sheet's row, given as its filled cells by position, has each column's name under it."""
        if not self._is_in_the_file or len(cells) < len(self.named):
            return False
        owner = self._names.wrapped_owner if may_wrap else self._names.owner
        return all(at in cells and owner(spelled(cells[at])) == name for name, at in self.columns)
