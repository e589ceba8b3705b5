"""A Delta table as its readers see it: from the bytes of its log, held against the ledger's events."""

import io
import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Any

import pyarrow.parquet as pq

from landing import layout
from landing.audit.chain import Problem
from landing.audit.past import Past
from landing.ledger import Ledger, TableCommitted
from landing.manifest import LOAD_COLUMNS, Manifest

_FIELDS = {
    "commitInfo": {"timestamp", "operation", "engineInfo"},
    "protocol": {"minReaderVersion", "minWriterVersion", "readerFeatures", "writerFeatures"},
    "metaData": {"id", "format", "schemaString", "partitionColumns", "configuration"},
    "add": {"path", "partitionValues", "size", "modificationTime", "dataChange", "stats"},
    "remove": {"path", "deletionTimestamp", "dataChange"},
}
"""All that landing writes. Anything more, such as a deletion vector, would change what readers see."""
_NOT_THE_COMMIT = "is not the commit that the ledger's event describes"
_NOT_THE_SUM = "is not what the commits before it add up to"
_NOT_THE_COLUMNS = "has a log whose columns are not the manifest's"
_NO_PART = "is no part of the log that the events describe"

_Columns = list[tuple[str, Any]]
_Summary = tuple[list[str], list[str], _Columns | None]


def live_files(commits: Sequence[TableCommitted]) -> set[str]:
    """Return the names of the files that a table has after these commits."""
    live: set[str] = set()
    for commit in commits:
        live = (live - set(commit.removed)) | set(commit.added)
    return live


def log_problems(
    folder: str,
    keys: Collection[str],
    commits: Sequence[TableCommitted],
    manifest: Manifest,
    read: Callable[[str], bytes],
) -> Iterator[Problem]:
    """Yield each log file that tells readers something other than the events do. `keys` are all files of the log."""
    known, columns = {layout.delta_last_checkpoint_key(folder)}, None
    for version, commit in enumerate(commits):
        key, checkpoint = layout.delta_commit_key(folder, version), layout.delta_checkpoint_key(folder, version)
        known |= {key, checkpoint}
        logged = _summary(_json_actions, read(key)) if key in keys else None
        if not _says(logged, commit) or commit.version != version:
            yield Problem(key, _NOT_THE_COMMIT)
        columns = (logged and logged[2]) or columns
        if checkpoint in keys:
            logged = _summary(_parquet_actions, read(checkpoint))
            if not logged or (logged[0], logged[2]) != (sorted(live_files(commits[: version + 1])), columns):
                yield Problem(checkpoint, _NOT_THE_SUM)
    if commits and _names(columns) != _wanted(manifest):
        yield Problem(folder, _NOT_THE_COLUMNS)
    yield from (Problem(key, _NO_PART) for key in set(keys) - known)


def later_log_problems(
    folder: str, keys: Collection[str], ledger: Ledger, past: Past, read: Callable[[str], bytes]
) -> Iterator[Problem]:
    """Do the same for the commits after a head, and for `keys`, which are the log files that were published since."""
    index = ledger.source(source := layout.source_of(folder))

    @cache
    def commit_at(version: int) -> TableCommitted | None:
        number = index.record_of_version(folder, version)
        events = past.record(number).events if 0 < number <= past.last else ()
        return next(
            (e for e in events if isinstance(e, TableCommitted) and (e.folder, e.version) == (folder, version)), None
        )

    def wanted(commit: TableCommitted) -> list[str]:
        return _wanted(ledger.manifests.get(source, commit.manifest).tables[layout.table_of_folder(folder)])

    later = [commit for commit in past.commits if commit.folder == folder]
    named = {int(found[0]) for key in keys if (found := re.match("[0-9]{20}", key.rpartition("/")[2]))}
    known = {layout.delta_last_checkpoint_key(folder)}
    for commit in [*later, *filter(None, map(commit_at, sorted(named - {commit.version for commit in later})))]:
        version, before = commit.version, commit_at(commit.version - 1)
        key, checkpoint = layout.delta_commit_key(folder, version), layout.delta_checkpoint_key(folder, version)
        known |= {key, checkpoint}
        if key in keys or commit in later:
            logged = _summary(_json_actions, read(key)) if key in keys else None
            if not _says(logged, commit) or commit != commit_at(version) or (version and not before):
                yield Problem(key, _NOT_THE_COMMIT)
            elif (_names(logged and logged[2]) or (before and wanted(before))) != wanted(commit):
                yield Problem(folder, _NOT_THE_COLUMNS)
        if checkpoint in keys:
            logged = _summary(_parquet_actions, read(checkpoint))
            live = sorted(name.removeprefix(folder) for name, file in index.table_files(folder) if file.is_in(version))
            if not logged or (logged[0], _names(logged[2])) != (live, wanted(commit)):
                yield Problem(checkpoint, _NOT_THE_SUM)
    yield from (Problem(key, _NO_PART) for key in set(keys) - known)


def _says(logged: _Summary | None, commit: TableCommitted) -> bool:
    return logged is not None and logged[:2] == (sorted(commit.added), sorted(commit.removed))


def _names(columns: _Columns | None) -> list[str]:
    return [name for name, _ in columns or ()]


def _wanted(manifest: Manifest) -> list[str]:
    return [*(column.name for column in manifest.columns), *manifest.added_columns, *LOAD_COLUMNS]


def _json_actions(data: bytes) -> list[dict[str, Any]]:
    return [*map(json.loads, data.splitlines())]


def _parquet_actions(data: bytes) -> list[dict[str, Any]]:
    rows = pq.read_table(io.BytesIO(data)).to_pylist()
    return [{kind: action for kind, action in row.items() if action is not None} for row in rows]


def _summary(parse: Callable[[bytes], list[dict[str, Any]]], data: bytes) -> _Summary | None:
    """Return the files added, the files removed, and any new columns. Return None unless landing writes such a log."""
    found: dict[str, list[Any]] = {kind: [] for kind in _FIELDS}
    try:
        for kind, action in (item for row in parse(data) for item in row.items()):
            if not action.keys() <= _FIELDS[kind]:
                return None
            found[kind].append(action)
        columns = None
        for definition in found["metaData"]:
            fields = json.loads(definition["schemaString"])["fields"]
            settings = {*dict(definition["configuration"])} - {"delta.enableExpiredLogCleanup"}
            if settings or definition["partitionColumns"] or any(field["metadata"] for field in fields):
                return None
            columns = [(field["name"], field["type"]) for field in fields]
        return sorted(a["path"] for a in found["add"]), sorted(a["path"] for a in found["remove"]), columns
    except (ValueError, LookupError, TypeError, AttributeError, OSError):
        return None
