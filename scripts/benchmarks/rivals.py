"""The other tools, each converting a folder of files to zstd Parquet with declared types.

Run as `python rivals.py TOOL INBOX OUT COLUMNS`, so that each pays for its own imports and no others.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

Columns = dict[str, str]
"""The type of each column, as a manifest spells it."""

_SQL_TYPES = {"string": "varchar", "int": "bigint", "timestamp": "timestamptz"}


def sql_types(columns: Columns) -> Columns:
    return {name: _SQL_TYPES.get(kind, kind) for name, kind in columns.items()}


def duckdb(inbox: Path, out: Path, columns: Columns) -> None:
    import duckdb

    source = "read_csv($1, columns = $2, header = true, auto_detect = false)"
    if any(inbox.glob("*.jsonl")):
        source = "read_json($1, columns = $2, format = 'newline_delimited')"
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    arguments = [f"{inbox}/*", sql_types(columns), f"{out}/all.parquet"]
    connection.execute(f"copy (from {source}) to $3 (compression zstd)", arguments)


def polars(inbox: Path, out: Path, columns: Columns) -> None:
    import polars as pl

    types = {"string": pl.String(), "int": pl.Int64(), "timestamp": pl.Datetime("us", "UTC"), "bool": pl.Boolean()}
    types |= {"date": pl.Date(), "decimal(12,2)": pl.Decimal(12, 2), "decimal(6,2)": pl.Decimal(6, 2)}
    schema = {name: types[kind] for name, kind in columns.items()}
    pl.scan_csv(f"{inbox}/*", schema=schema).sink_parquet(out / "all.parquet", compression="zstd")


def _dlt(inbox: Path, out: Path, columns: Columns, *, arrow: bool) -> None:
    os.environ |= {"RUNTIME__DLTHUB_TELEMETRY": "false", "DATA_WRITER__COMPRESSION": "zstd"}
    import dlt
    from dlt.sources.filesystem import filesystem, read_csv, read_csv_duckdb

    reader = read_csv_duckdb(use_pyarrow=True, chunk_size=100_000, dtype=sql_types(columns)) if arrow else read_csv()
    rows = (filesystem(str(inbox), file_glob="*") | reader).with_name("ops")
    if not arrow:
        kinds = {"string": "text", "int": "bigint", "decimal(12,2)": "decimal"}
        rows.apply_hints(columns={name: {"data_type": kinds.get(kind, kind)} for name, kind in columns.items()})
    destination = dlt.destinations.filesystem(str(out))
    pipeline = dlt.pipeline("benchmark", pipelines_dir=str(out.with_name("dlt-state")), destination=destination)
    pipeline.run(rows, loader_file_format="parquet")


TOOLS: dict[str, Callable[[Path, Path, Columns], object]] = {
    "DuckDB": duckdb,
    "Polars": polars,
    "dlt with Arrow": partial(_dlt, arrow=True),
    "dlt": partial(_dlt, arrow=False),
    "scandir": lambda inbox, out, columns: [entry.stat() for entry in os.scandir(inbox)],
}

if __name__ == "__main__":
    Path(sys.argv[3]).mkdir(parents=True, exist_ok=True)
    TOOLS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]), json.loads(sys.argv[4]))
