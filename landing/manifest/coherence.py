"""That a manifest's keys name its own columns, and columns that can do the job."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING

from landing.manifest.column import fold
from landing.manifest.globs import compile_glob
from landing.manifest.scalars import Mistake
from landing.manifest.types import COMPARABLE, ColumnType

if TYPE_CHECKING:
    from landing.manifest.source import Manifest

_FORMATS_OF_COLUMN_KEY = {"path": ("jsonl", "json", "parquet", "avro"), "width": ("fixed",)}
_DATED = ("date", "timestamp", "local_timestamp")

Place = tuple[str | int, ...]


def check_columns(manifest: "Manifest") -> None:
    format = manifest.format
    owners: dict[str, int] = {}
    captured = {
        "path": compile_glob(manifest.files).groupindex,
        "preamble": re.compile(format.preamble or "").groupindex,
    }
    for index, column in enumerate(manifest.columns):
        for name in (column.name, *column.aliases):
            if owners.setdefault(fold(name), index) != index:
                raise Mistake(f"two columns answer to {name!r} (letter case is ignored)", "columns", index)
        for key, types in _FORMATS_OF_COLUMN_KEY.items():
            if key in column.model_fields_set and format.type not in types:
                raise Mistake(f"this needs format.type {' or '.join(types)}", "columns", index, key)
        if column.kind == "native" and (format.type not in ("parquet", "avro") or column.origin):
            raise Mistake("native is for a column of a parquet or avro file", "columns", index, "type")
        if column.origin and column.name not in captured[column.origin]:
            where = (
                f"{{{column.name}}} in `files`"
                if column.origin == "path"
                else f"(?P<{column.name}>…) in format.preamble"
            )
            raise Mistake(f"this needs {where}", "columns", index, "from")
        if manifest.bronze == "delta" and not _fits_delta(column.parsed_type):
            said = f"a Delta table cannot hold {column.type}; choose another type, or `bronze: parquet`"
            raise Mistake(said, "columns", index, "type")
        if format.type == "fixed" and column.width is None and not column.origin:
            raise Mistake("each column of a fixed-width file needs a `width`", "columns", index)
    if not manifest.file_columns:
        raise Mistake("at least one column must come from the file's records", "columns")
    if len(manifest.columns) > manifest.limits.columns:
        raise Mistake(f"there are more than {manifest.limits.columns:,}; raise limits.columns", "columns")


def _fits_delta(of: ColumnType) -> bool:
    return of.kind not in ("time", "native") and of.precision <= (38 if of.kind == "decimal" else 6)


def check_mentions(manifest: "Manifest") -> None:
    kinds = {column.name: column.kind for column in manifest.columns}
    for at, names, fitting in _mentions(manifest):
        for name in names:
            if name not in kinds:
                near = "".join(f". Did you mean {each}?" for each in get_close_matches(name, kinds, n=1))
                raise Mistake(f"there is no column {name}{near}", *at)
            if kinds[name] not in fitting:
                raise Mistake(f"{name} is {kinds[name]}, and this needs {' or '.join(sorted(fitting))}", *at)
        if len(set(names)) < len(names):
            raise Mistake("a column is named twice", *at)
    for name in manifest.identity:
        if name not in compile_glob(manifest.files).groupindex:
            raise Mistake(f"this needs {{{name}}} in `files`", "identity")
    names = [rule.name for rule in manifest.rules]
    for index, name in enumerate(names):
        if name in names[:index]:
            raise Mistake(f"two rules are named {name}", "rules", index)


def _mentions(manifest: "Manifest") -> Iterator[tuple[Place, Collection[str], Collection[str]]]:
    """Each key that names columns, those names, and the kinds of column that will do."""
    yield ("key",), manifest.key, COMPARABLE
    yield ("format", "trailer"), manifest.trailer_totals, ("int", "decimal")
    if manifest.business_date:
        yield ("business_date",), [manifest.business_date], ("date",)
    if manifest.freshness and manifest.freshness.column:
        yield ("freshness", "column"), [manifest.freshness.column], _DATED
    if sequence := manifest.sequence:
        yield ("sequence", "column"), [sequence.column], ("int",)
        yield ("sequence", "per"), [*sequence.per, sequence.column], COMPARABLE
    if near := manifest.near_duplicates:
        yield ("near_duplicates", "similar"), near.similar, ("string",)
        yield ("near_duplicates", "same"), [*near.same, *near.similar], COMPARABLE
