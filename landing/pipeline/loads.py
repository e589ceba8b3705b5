"""`meta/loads`: the ledger as a table for SQL, with one row for each delivery. It is derived, and never read back."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.parquet as pq

from landing.ledger import Delivery, Ledger
from landing.storage import replace

LOADS = "meta/loads/loads.parquet"

_TIME = pa.timestamp("us", "UTC")
_NAMES = pa.list_(pa.string())
_COLUMNS: dict[str, tuple[pa.DataType, Callable[[Delivery], object]]] = {
    "source": (pa.string(), lambda d: d.id.source),
    "file": (pa.string(), lambda d: d.id.file),
    "version": (pa.int64(), lambda d: d.id.version),
    "status": (pa.string(), lambda d: d.status),
    "business_date": (pa.date32(), lambda d: d.business_date),
    "landed_at": (_TIME, lambda d: d.landed_at),
    "loaded_at": (_TIME, lambda d: d.loaded_at),
    "size_bytes": (pa.int64(), lambda d: d.raw.content.size_bytes),
    "checksum": (pa.string(), lambda d: d.raw.checksum),
    "sha256": (pa.string(), lambda d: d.raw.content.sha256),
    "raw_path": (pa.string(), lambda d: d.raw.path),
    "bronze_path": (pa.string(), lambda d: d.bronze_key),
    "schema_version": (pa.string(), lambda d: d.schema_version or None),
    "rows_read": (pa.int64(), lambda d: d.rows.read),
    "rows_in_bronze": (pa.int64(), lambda d: d.rows.bronze if d.status == "accepted" else 0),
    "rows_quarantined": (pa.int64(), lambda d: d.rows.quarantined),
    "failed_facts": (_NAMES, lambda d: d.failed),
    "warned_facts": (_NAMES, lambda d: d.warned),
    "ledger_record": (pa.int64(), lambda d: d.judged_in or d.landed_in),
}


def write_loads(ledger: Ledger) -> None:
    deliveries = [delivery for source in ledger.state.sources.values() for delivery in source.deliveries]
    table = pa.table({name: pa.array([*map(value, deliveries)], of) for name, (of, value) in _COLUMNS.items()})
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    replace(ledger.store, LOADS, sink.getvalue().to_pybytes())
