"""Splits a JSON object into cells. Python's json module finds where each value ends, and the value stays text."""

import json
import re
from collections.abc import Container, Iterator
from typing import NoReturn

from landing.audit.plain.connect import Described, event_schemas
from landing.audit.plain.record import BuiltIn, Record
from landing.manifest import Column, Manifest, fold
from landing.manifest.types import NUMBERS

SPACES = " \t\r\n"

Route = tuple[str, ...]
Cells = dict[str, str | None]

_GAP = re.compile("[ \t\r\n]*[{:,]?[ \t\r\n]*")
_ESCAPE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|\\(?P<half>ud[89a-f])|\\.", re.IGNORECASE)


def _refuse(constant: str) -> NoReturn:
    raise ValueError("NaN and Infinity are not JSON")


# Numbers are not converted: only their digits matter, and Python refuses very long ones.
decode_at = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_refuse).raw_decode


class Objects:
    """Makes the records of one file."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._columns: dict[Route, list[Column]] = {}
        self._parents: dict[Route, str] = {}
        spellings = [
            (fold(name), column.name) for column in manifest.columns for name in (column.name, *column.aliases)
        ]
        owners = dict(spellings)
        self._exact = {folded for folded, owner in spellings if owners[folded] != owner}
        for column in manifest.file_columns:
            *parents, last = column.path.split(".") if column.path else [column.name]
            route: Route = ()
            for parent in parents:
                route += (fold(parent),)
                self._parents.setdefault(route, parent)
            for key in {*map(self._compared, (last, *column.aliases))}:
                self._columns.setdefault((*route, key), []).append(column)

    def record(self, line: int, text: str) -> Record:
        """Return the record for a line or an element. A column whose key it lacks gets no cell."""
        value = text.strip(SPACES)
        cells: Cells = {}
        extras: Cells = {}
        try:
            if decode_at(value)[1] < len(value):
                raise ValueError("more than one value")
            if "\\" in value and any(escape["half"] for escape in _ESCAPE.finditer(value)):
                raise ValueError("half a surrogate pair")
            if not (self._manifest.format.tombstones == "keep" and _is_tombstone(value)):
                self._enter(value, (), cells, extras)
        except ValueError:
            return Record(line, text, None)
        record = Record(line, text, cells, [(name, cell) for name, cell in extras.items() if cell is not None])
        if cells and ("payload",) in self._parents and (schema := members_of(value).get("schema")):
            return Described(self._manifest, event_schemas(decode_at(schema)[0], self._manifest)).as_meant(record)
        return record

    def route_into(self, at: Route, key: str) -> Route | None:
        """Return the route into a key's object, if a column's `path` leads there."""
        return route if (route := (*at, fold(key))) in self._parents else None

    def may_describe_itself(self, keys: Container[str]) -> bool:
        """Return whether an object with these keys may have a schema that changes what its values mean."""
        return ("payload",) in self._parents and "schema" in keys

    def _compared(self, key: str) -> str:
        """Return a key in the form in which it is compared. Letter case counts only where it tells columns apart."""
        return key if fold(key) in self._exact else fold(key)

    def _enter(self, text: str, at: Route, cells: Cells, extras: Cells | None) -> None:
        """Add an object's values to `cells`, and those that no column reads to `extras`, unless that is None."""
        entered = set()
        for key, value in members_of(text).items():
            route = (*at, fold(key))
            columns = self._columns.get((*at, self._compared(key)), ())
            for column in columns:
                if column.name in cells:
                    raise ValueError("two keys for one column")
                cells[column.name] = cell_of(value, column.kind)
            if route in self._parents:
                if route in entered:
                    raise ValueError("two keys for one parent")
                entered.add(route)
                if value != "null":
                    keeps = self._manifest.extra_columns == "keep" and not columns
                    self._enter(value, route, cells, extras if keeps else None)
            elif not columns and extras is not None:
                name = ".".join([*(self._parents[at[: n + 1]] for n in range(len(at))), key])
                if name in extras:
                    raise ValueError("two keys for one name in `_original`")
                extras[name] = cell_of(value, "string")


def members_of(text: str) -> dict[str, str]:
    """Return each key of a valid JSON object with its value as it was written."""
    if not text.startswith("{"):
        raise ValueError("not an object")
    pieces = [*_pieces(text)]
    members = {key: written for (key, _), (_, written) in zip(pieces[::2], pieces[1::2], strict=True)}
    if 2 * len(members) < len(pieces):
        raise ValueError("a repeated key")
    return members


def _pieces(text: str) -> Iterator[tuple[str, str]]:
    """Yield keys and values in turn, each decoded and as written."""
    end = 0
    while (gap := _GAP.match(text, end)) and text[gap.end()] != "}":
        decoded, end = decode_at(text, gap.end())
        yield decoded, text[gap.end() : end]


def _is_tombstone(value: str) -> bool:
    return value == "null" or members_of(value) == {"schema": "null", "payload": "null"}


def cell_of(value: str, kind: str) -> str | None:
    """Return the cell that a value, as it was written, gives to a column of this kind."""
    if value == "null":
        return None
    if kind == "json":
        return BuiltIn(value)
    if value.startswith('"'):
        return str(decode_at(value)[0])
    return BuiltIn(value) if kind in NUMBERS or (kind == "bool" and value in ("true", "false")) else value
