"""Freshness by a column. It reads bronze, because the ledger may hold no cell."""

from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from landing import layout
from landing.errors import StorageError
from landing.facts.inputs import SourceInput
from landing.facts.source import AHEAD
from landing.storage import Missing


def has_value_between(source: SourceInput, column: str, start: datetime, end: datetime) -> bool:
    """Return whether bronze has such a value. Dates and wall-clock times are taken to be in the zone of `start`.

    Only deliveries that landed since then are opened, and the newest nearly always settles it.
    """
    tables = [name for name, table in source.manifest.tables.items() if any(c.name == column for c in table.columns)]
    for delivery in takewhile(lambda d: d.landed_at + AHEAD >= start, source.index.deliveries(newest_first=True)):
        folders = (layout.bronze_folder(delivery.id.source, delivery.major, table) for table in tables)
        for key in filter(None, map(delivery.key_in, folders)) if delivery.status == "accepted" else ():
            try:
                with suppress(Missing), source.ledger.store.open(key) as stream:  # It may not be published yet.
                    if _has_value(stream, column, start, end):
                        return True
            except (pa.ArrowInvalid, OSError):
                raise StorageError(f"{key} is damaged. `landing rebuild` makes it again.") from None
    return False


def _has_value(stream: BinaryIO, column: str, start: datetime, end: datetime) -> bool:
    file = pq.ParquetFile(stream, pre_buffer=False)
    if column not in file.schema_arrow.names or not pa.types.is_temporal(of := file.schema_arrow.field(column).type):
        return False
    low, high = (
        pa.scalar(moment.date() if pa.types.is_date(of) else moment if of.tz else moment.replace(tzinfo=None), of)
        for moment in (start, end)
    )
    return any(
        pc.and_(pc.greater_equal(piece[column], low), pc.less_equal(piece[column], high)).true_count
        for piece in file.iter_batches(columns=[column])
    )
