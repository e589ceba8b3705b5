"""The Delta log of a bronze folder, as a function of the ledger.

Log files are sealed and published like any other output, after the rows that they name. So the ledger's order is the
table's, a commit happens exactly once, and `verify` and `rebuild` cover the log too.
"""

import json
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from landing.bronze.rows import bronze_schema
from landing.ledger import Ledger, Tabled
from landing.ledger.state import Table
from landing.version import VERSION

LOG = "_delta_log/"
CHECKPOINT_EVERY = 100

Action = dict[str, Any]

_TEXTS = pa.map_(pa.string(), pa.string())
_FEATURES = pa.list_(pa.string())
_CHECKPOINT = pa.schema(
    {
        "protocol": pa.struct(
            {"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()}
            | {"readerFeatures": _FEATURES, "writerFeatures": _FEATURES}
        ),
        "metaData": pa.struct(
            {"id": pa.string(), "format": pa.struct({"provider": pa.string(), "options": _TEXTS})}
            | {"schemaString": pa.string(), "partitionColumns": pa.list_(pa.string()), "configuration": _TEXTS}
        ),
        "add": pa.struct(
            {"path": pa.string(), "partitionValues": _TEXTS, "size": pa.int64(), "modificationTime": pa.int64()}
            | {"dataChange": pa.bool_(), "stats": pa.string()}
        ),
    }
)


def log_keys(folder: str, version: int) -> list[str]:
    """The commit, and now and then a checkpoint that spares readers the commits before it."""
    stem = f"{folder}{LOG}{version:020}"
    return [f"{stem}.json", *[f"{stem}.checkpoint.parquet"] * (version > 0 and version % CHECKPOINT_EVERY == 0)]


def log_file(ledger: Ledger, event: Tabled, key: str) -> bytes:
    table = ledger.state.of(event.source).tables[event.folder]
    if key.endswith(".json"):
        return "".join(f"{json.dumps(action)}\n" for action in _commit(ledger, event, table)).encode()
    live = [_add(ledger, event, name) for name, span in table.files.items() if span.includes(event.version)]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist([*_definition(ledger, event, table), *live], _CHECKPOINT), sink)
    return bytes(sink.getvalue())


def _commit(ledger: Ledger, event: Tabled, table: Table) -> list[Action]:
    at = _millis(event.at)
    return [
        {"commitInfo": {"timestamp": at, "operation": "WRITE", "engineInfo": f"landing {VERSION}"}},
        *(_definition(ledger, event, table) if event.redefined else ()),
        *({"remove": {"path": name, "deletionTimestamp": at, "dataChange": True}} for name in event.removed),
        *(_add(ledger, event, name) for name in event.added),
    ]


def _add(ledger: Ledger, event: Tabled, name: str) -> Action:
    file = ledger.state.published[event.folder + name]
    size = {"size": file.content.size_bytes, "stats": json.dumps({"numRecords": file.rows})}
    return {
        "add": {"path": name, "partitionValues": {}, "modificationTime": _millis(event.at), "dataChange": True, **size}
    }


def _definition(ledger: Ledger, event: Tabled, table: Table) -> list[Action]:
    schema = bronze_schema(ledger.manifest(event.source, event.manifest))
    fields = [{"name": field.name, "type": _type(field.type), "nullable": True, "metadata": {}} for field in schema]
    protocol: Action = {"minReaderVersion": 1, "minWriterVersion": 2}
    if any(field["type"] == "timestamp_ntz" for field in fields):
        features = dict.fromkeys(("readerFeatures", "writerFeatures"), ("timestampNtz",))
        protocol = {"minReaderVersion": 3, "minWriterVersion": 7, **features}
    described = {
        "id": table.id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": [],
        "configuration": {"delta.enableExpiredLogCleanup": "false"},
    }
    return [{"protocol": protocol}, {"metaData": described}]


def _type(of: pa.DataType) -> object:
    if pa.types.is_decimal(of):
        return f"decimal({of.precision},{of.scale})"
    if pa.types.is_timestamp(of):
        return "timestamp" if of.tz else "timestamp_ntz"
    if pa.types.is_map(of):
        return {"type": "map", "keyType": "string", "valueType": "string", "valueContainsNull": True}
    return {
        pa.string(): "string",
        pa.int64(): "long",
        pa.float64(): "double",
        pa.bool_(): "boolean",
        pa.date32(): "date",
    }[of]


def _millis(at: datetime) -> int:
    return int(at.timestamp() * 1000)
