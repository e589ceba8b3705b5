"""One Parquet or Avro value as a record."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from landing.audit.plain.record import Record
from landing.manifest import Manifest, fold

_fold = lru_cache(maxsize=1 << 14)(fold)


class Fields:
    def __init__(self, manifest: Manifest) -> None:
        columns = manifest.file_columns
        self._owners = {fold(name): c.name for c in columns if not c.path for name in (c.name, *c.aliases)}
        self._paths = {column.name: column.path.split(".") for column in columns if column.path}
        self._keeps = manifest.extra_columns == "keep"

    def record(self, number: int, fields: Any) -> Record:
        if fields is None:
            return Record(number, "null", None)
        cells = {name: _follow(fields, keys) for name, keys in self._paths.items()}
        extras: list[tuple[str, Any]] = []
        parents = []
        for name, value in fields:
            if owner := self._owners.get(_fold(name)):
                cells[owner] = value
            elif not (paths := _onward(name, [*self._paths.values()])) or self._keeps:  # A path claims its first key.
                extras += _unread(name.strip(), value, paths)
                parents += [(name.strip(), value)] if paths else []
        return Record(number, fields, cells, extras, parents)


def _follow(value: Any, keys: list[str]) -> Any:
    """A field that is spelled like the key comes before one that differs in letter case or spaces."""
    for key in keys:
        fields = _fields(value)
        value = fields[key] if key in fields else next((fields[n] for n in fields if _fold(n) == _fold(key)), None)
    return value


def _unread(place: str, value: Any, paths: list[list[str]]) -> Iterator[tuple[str, Any]]:
    """What these paths leave out of the value, by dotted names."""
    if not paths and value is not None:
        yield place, value
    elif all(paths):
        for name, child in _fields(value).items():
            yield from _unread(f"{place}.{name}", child, _onward(name, paths))


def _onward(name: str, paths: list[list[str]]) -> list[list[str]]:
    return [keys[1:] for keys in paths if _fold(keys[0]) == _fold(name)]


def _fields(value: Any) -> dict[str, Any]:
    return dict(value) if type(value) is tuple else {}
