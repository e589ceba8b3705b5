"""Freshness by a column. It reads bronze, because the ledger may hold no cell."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from landing.errors import StorageError
from landing.ledger import Delivery, Ledger
from landing.storage import Missing

_AHEAD = timedelta(days=1)
"""A value further in the future than this is a plan or a placeholder, and proves nothing."""


def has_value_since(ledger: Ledger, deliveries: Sequence[Delivery], column: str, start: datetime, zone: tzinfo) -> bool:
    """The newest delivery nearly always settles it. Dates and wall-clock times are taken to be in `zone`."""
    period = (start.astimezone(zone), (ledger.clock() + _AHEAD).astimezone(zone))
    for delivery in reversed(deliveries):
        if delivery.landed_at + _AHEAD >= start and (key := delivery.bronze_key):
            try:
                if _has_value(ledger, key, column, period):
                    return True
            except Missing:
                continue  # Recorded a moment ago, and not yet published.
            except (pa.ArrowInvalid, OSError):
                raise StorageError(f"{key} is damaged. `landing rebuild` makes it again.") from None
    return False


def _has_value(ledger: Ledger, key: str, column: str, period: tuple[datetime, datetime]) -> bool:
    with ledger.store.open(key) as stream:
        file = pq.ParquetFile(stream)
        if column not in file.schema_arrow.names or not pa.types.is_temporal(
            of := file.schema_arrow.field(column).type
        ):
            return False
        start, end = (
            pa.scalar(moment.date() if pa.types.is_date(of) else moment if of.tz else moment.replace(tzinfo=None), of)
            for moment in period
        )
        return any(
            pc.and_(pc.greater_equal(piece[column], start), pc.less_equal(piece[column], end)).true_count
            for piece in file.iter_batches(columns=[column])
        )
