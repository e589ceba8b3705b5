"""`meta/measures`: one row for each judgement of a delivery, with its columns' measures nested in it."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from landing.facts.measures.column import STEPS, ColumnMeasures
from landing.ledger import Delivery, Judged
from landing.manifest import Manifest

Row = dict[str, Any]
Judgement = tuple[str, int, datetime | None]
"""File, version and `loaded_at`, which tells a recorded judgement from one that lost its race."""

_TIME = pa.timestamp("us", "UTC")
_COLUMN = pa.struct(
    {
        "name": pa.string(),
        "type": pa.string(),
        "present": pa.int64(),
        "missing": pa.int64(),
        "missing_share": pa.float64(),
        "min": pa.string(),
        "max": pa.string(),
        "distinct_count": pa.int64(),
        "common": pa.map_(pa.string(), pa.int64()),
        "counts_estimated": pa.bool_(),
        "quantiles": pa.list_(pa.float64()),
        "quantiles_estimated": pa.bool_(),
    }
)
SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "file": pa.string(),
        "version": pa.int64(),
        "ledger_record": pa.int64(),
        "loaded_at": _TIME,
        "erased_in": pa.int64(),
        "day": pa.date32(),
        "rows_read": pa.int64(),
        "rows_good": pa.int64(),
        "rows_breaking_unique": pa.int64(),
        "rows_breaking_references": pa.int64(),
        "rows_breaking_rules": pa.int64(),
        "completeness": pa.float64(),
        "validity": pa.float64(),
        "uniqueness": pa.float64(),
        "consistency": pa.float64(),
        "delay_seconds": pa.float64(),
        "on_time": pa.bool_(),
        "columns": pa.list_(_COLUMN),
    }
)


def as_row(
    manifest: Manifest,
    delivery: Delivery,
    judged: Judged,
    columns: Sequence[ColumnMeasures],
    offenders: Mapping[str, int],
) -> Row:
    good = columns[0].rows if columns else 0
    delay = _delay_seconds(manifest, delivery)
    return {
        "source": delivery.id.source,
        "file": delivery.id.file,
        "version": delivery.id.version,
        "ledger_record": delivery.judged_in,
        "loaded_at": judged.loaded_at,
        "erased_in": delivery.erased_in,
        "day": delivery.day,
        "rows_read": judged.rows.read,
        "rows_good": good,
        **{f"rows_breaking_{fact}": offenders.get(fact) for fact in ("unique", "references", "rules")},
        "completeness": _share(sum(column.present for column in columns), good * len(columns)),
        "validity": _share(good, judged.rows.read),
        "uniqueness": _unbroken(good, offenders, "unique"),
        "consistency": _unbroken(good, offenders, "references", "rules"),
        "delay_seconds": delay,
        "on_time": delay <= 0 if manifest.expect and delay is not None else None,
        "columns": [*map(_nested, columns)],
    }


def remeasured(row: Row, columns: Sequence[ColumnMeasures], erased_in: int | None) -> Row:
    """Return the row with other measures of its columns. Its counts and shares stay as they were judged."""
    return row | {"erased_in": erased_in, "columns": [*map(_nested, columns)]}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _unbroken(rows: int, offenders: Mapping[str, int], *facts: str) -> float | None:
    counts = [offenders[fact] for fact in facts if fact in offenders]
    return _share(max(rows - sum(counts), 0), rows) if counts else None


def _delay_seconds(manifest: Manifest, delivery: Delivery) -> float | None:
    """From the deadline, or else from the end of the business date, to the landing."""
    expect, landed_at = manifest.expect, delivery.landed_at
    try:
        if expect:
            due = expect.deadline(delivery.day if manifest.business_date else expect.day_of(landed_at))
        elif manifest.business_date:
            due = datetime.combine(delivery.day + timedelta(days=1), time.min, UTC)
        else:
            return None
    except OverflowError:  # A business date of 9999-12-31 has no day after it.
        return None
    return (landed_at - due).total_seconds()


def _nested(column: ColumnMeasures) -> Row:
    own = {"missing_share": _share(column.missing, column.rows), "distinct_count": column.distinct}
    return msgspec.structs.asdict(column) | own


def encode(rows: Sequence[Row]) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), sink, compression="zstd", write_page_checksum=True)
    return bytes(sink.getvalue())


def decode(data: bytes, wanted: set[Judgement]) -> dict[Judgement, list[ColumnMeasures]]:
    """Nothing, if the bytes are not such a table."""
    try:
        table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read(use_threads=False)
        keys = zip(*(table[name].to_pylist() for name in ("file", "version", "loaded_at")), strict=True)
        nested = table["columns"]
        return {key: [*map(_measures, nested[at].as_py())] for at, key in enumerate(keys) if key in wanted}
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, OverflowError):
        return {}


def decode_rows(data: bytes) -> list[Row] | None:
    """Return the rows as `encode` takes them, or None if the bytes are not such a table."""
    try:
        table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read(use_threads=False)
        rows: list[Row] = table.to_pylist()
    except (pa.ArrowException, OSError, ValueError, OverflowError):
        return None
    return rows if {"file", "version", "loaded_at", "columns"} <= set(table.column_names) else None


def _measures(nested: Row) -> ColumnMeasures:
    own = {"distinct": nested["distinct_count"], "common": dict(nested["common"])}
    found = msgspec.convert(nested | own, ColumnMeasures)
    counts_fit = found.missing >= 0 and found.present >= 0 and all(n > 0 for n in found.common.values())
    if not counts_fit or len(found.quantiles) not in (0, STEPS + 1):
        raise ValueError("These are not a column's measures.")
    return found
