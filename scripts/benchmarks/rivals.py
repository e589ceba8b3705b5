"""The other tools, each converting a folder of files to zstd Parquet with declared types.

Run as `python rivals.py TOOL INBOX OUT`, so that each pays for its own imports and no others.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

TEXT = ("op_id", "card_id", "customer_id", "currency", "channel", "merchant")
ORDER = (
    "op_id",
    "card_id",
    "customer_id",
    "mcc",
    "amount",
    "currency",
    "txn_ts",
    "approved",
    "settled_on",
    "channel",
    "merchant",
)


def _types(text: Any, *others: Any) -> dict[str, Any]:
    typed = dict(zip((name for name in ORDER if name not in TEXT), others, strict=True))
    return {name: typed.get(name, text) for name in ORDER}


def duckdb(inbox: Path, out: Path) -> None:
    import duckdb

    columns = _types("varchar", "bigint", "decimal(12,2)", "timestamptz", "boolean", "date")
    source = "read_csv($1, columns = $2, header = true, auto_detect = false)"
    if any(inbox.glob("*.jsonl")):
        source = "read_json($1, columns = $2, format = 'newline_delimited')"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute(f"copy (from {source}) to $3 (compression zstd)", [f"{inbox}/*", columns, f"{out}/all.parquet"])


def polars(inbox: Path, out: Path) -> None:
    import polars as pl

    schema = _types(pl.String, pl.Int64, pl.Decimal(12, 2), pl.Datetime("us", "UTC"), pl.Boolean, pl.Date)
    pl.scan_csv(f"{inbox}/*", schema=schema).sink_parquet(out / "all.parquet", compression="zstd")


def _dlt(inbox: Path, out: Path, *, arrow: bool) -> None:
    os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DATA_WRITER__COMPRESSION": "zstd"}
    import dlt
    from dlt.sources.filesystem import filesystem, read_csv, read_csv_duckdb

    sql_types = _types("varchar", "bigint", "decimal(12,2)", "timestamptz", "boolean", "date")
    reader = read_csv_duckdb(use_pyarrow=True, chunk_size=100_000, dtype=sql_types) if arrow else read_csv()
    rows = (filesystem(str(inbox), file_glob="*") | reader).with_name("ops")
    if not arrow:
        kinds = _types("text", "bigint", "decimal", "timestamp", "bool", "date")
        rows.apply_hints(columns={name: {"data_type": kind} for name, kind in kinds.items()})
    destination = dlt.destinations.filesystem(str(out))
    pipeline = dlt.pipeline("benchmark", pipelines_dir=str(out.with_name("dlt-state")), destination=destination)
    pipeline.run(rows, loader_file_format="parquet")


TOOLS: dict[str, Callable[[Path, Path], object]] = {
    "DuckDB": duckdb,
    "Polars": polars,
    "dlt with Arrow": lambda inbox, out: _dlt(inbox, out, arrow=True),
    "dlt": lambda inbox, out: _dlt(inbox, out, arrow=False),
    "scandir": lambda inbox, out: [entry.stat() for entry in os.scandir(inbox)],
}

if __name__ == "__main__":
    Path(sys.argv[3]).mkdir(parents=True, exist_ok=True)
    TOOLS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
