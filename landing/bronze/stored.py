"""Reading rows back from the lake."""

from collections.abc import Generator, Sequence
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq

from landing.bronze.layout import quarantine_key
from landing.bronze.rows import bronze_schema
from landing.errors import StorageError
from landing.ledger import DeliveryId
from landing.manifest import Manifest
from landing.storage import Missing, Store

_SHOWN_ROWS = 10
_PIECE_ROWS = 1 << 17


def read_rows(store: Store, key: str, manifest: Manifest, names: Sequence[str]) -> Generator[pa.Table, None, None]:
    """These columns and `_source_line`, in at least one piece. A column that is newer than the file is all null."""
    names = [*dict.fromkeys([*names, "_source_line"])]
    try:
        with store.open(key) as stream:
            file = pq.ParquetFile(stream)
            present = [name for name in names if name in file.schema_arrow.names]
            pieces = file.iter_batches(_PIECE_ROWS, columns=present, use_threads=False)
            for piece in pieces if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
                yield pa.table(
                    {
                        name: piece[name] if name in present else pa.nulls(len(piece), _type(manifest, name))
                        for name in names
                    }
                )
    except (Missing, pa.ArrowInvalid, OSError):
        raise StorageError(
            f"{key} is missing or damaged. `landing rebuild {manifest.source}` makes it again."
        ) from None


def _type(manifest: Manifest, name: str) -> pa.DataType:
    return bronze_schema(manifest).field(name).type


def first_bad_rows(store: Store, delivery: DeliveryId, manifest: Manifest) -> tuple[tuple[int, str], ...]:
    """The line and the exact text of each, from quarantine."""
    with closing(read_rows(store, quarantine_key(delivery), manifest, ["_text"])) as pieces:
        return tuple((row["_source_line"], row["_text"]) for row in next(pieces)[:_SHOWN_ROWS].to_pylist())
