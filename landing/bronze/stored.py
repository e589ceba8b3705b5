"""Reading rows back from the lake."""

from collections.abc import Generator, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from landing import layout
from landing.bronze.rows import bronze_schema
from landing.errors import StorageError
from landing.facts.soft.batch import DeliveryRows
from landing.ledger import Delivery, Ledger
from landing.manifest import Manifest
from landing.readers.encoded import has_narrow_dictionary
from landing.storage import Missing, Store, Swept

_PIECE_ROWS = 1 << 17


def read_rows(
    store: Store, key: str, manifest: Manifest, names: Sequence[str], piece_rows: int = _PIECE_ROWS
) -> Generator[pa.Table, None, None]:
    """Yield these columns and `_source_line`, in at least one piece. A column that the file lacks is all null."""
    names = [*dict.fromkeys([*names, "_source_line"])]
    try:
        with store.open(key) as stream:
            file = pq.ParquetFile(stream)
            if file.num_row_groups > 1:  # Reading ahead would keep the columns of the whole file in memory.
                file = pq.ParquetFile(stream, metadata=file.metadata, pre_buffer=False)
            present = [name for name in names if name in file.schema_arrow.names]
            is_narrow = any(has_narrow_dictionary(field.type) for field in file.schema_arrow if field.name in present)
            spans: Sequence[list[int] | None] = [[at] for at in range(file.num_row_groups)] if is_narrow else [None]
            pieces = (rows for at in spans for rows in file.iter_batches(piece_rows, at, present, use_threads=False))
            for piece in pieces if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
                yield pa.table(
                    {
                        name: piece[name] if name in present else pa.nulls(len(piece), _type(manifest, name))
                        for name in names
                    }
                )
    except (Missing, pa.ArrowInvalid, OSError):
        if key.startswith(layout.STAGING):
            raise Swept(f"{key} was cleared away while it was in use. Run again.") from None
        raise StorageError(
            f"{key} is missing or damaged. `landing rebuild {manifest.source}` makes it again."
        ) from None


def _type(manifest: Manifest, name: str) -> pa.DataType:
    return bronze_schema(manifest).field(name).type


def bronze_rows(ledger: Ledger, delivery: Delivery, manifest: Manifest, table: str) -> DeliveryRows | None:
    """Return a delivery's rows in one table, if the folder of this manifest's major version has any."""
    key = delivery.key_in(layout.bronze_folder(manifest.source, manifest.major, table))
    if not key:
        return None
    if key in ledger.publisher.needs_rebuild:
        raise StorageError(f"{key} is still to be made again from raw, so nothing can be held against it.")
    read = partial(read_rows, ledger.store, key, manifest.tables[table])
    return DeliveryRows(delivery.id, delivery.business_date, read)
