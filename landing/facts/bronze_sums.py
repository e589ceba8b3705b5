"""The exact sums of a bronze file's columns."""

from collections.abc import Sequence
from fractions import Fraction

import pyarrow as pa
import pyarrow.parquet as pq

from landing import layout
from landing.errors import StorageError
from landing.facts.observe import exact_total
from landing.ledger import Published
from landing.storage import Missing, Store, digest


def bronze_sums(store: Store, key: str, published: Published, columns: Sequence[str]) -> list[Fraction]:
    """Return each column's sum. The answer is remembered, so the file must be the very one that the ledger lists."""
    sums = dict.fromkeys(columns, Fraction())
    try:
        with store.open(key) as stream:
            if digest(stream) == published.content:
                file = pq.ParquetFile(stream, pre_buffer=False)
                present = [name for name in sums if name in file.schema_arrow.names]
                for piece in file.iter_batches(columns=present):
                    sums |= {name: sums[name] + exact_total(piece[name]) for name in present}
                return [sums[name] for name in columns]
    except (Missing, pa.ArrowInvalid):
        pass
    remedy = f"Run `landing run`, and if this stays, `landing rebuild {layout.source_of(key)}`."
    raise StorageError(f"{key} is not the file that the ledger lists. {remedy}")
