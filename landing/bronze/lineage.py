"""The load columns, which lead from each row back to its line in raw."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa

from landing.ledger import Part
from landing.raw.discover import as_text
from landing.readers.postgres.tables import CHANGE

ORIGINAL = pa.map_(pa.string(), pa.string())
LINEAGE = pa.schema(
    [
        ("_source", pa.string()),
        ("_source_file", pa.string()),
        ("_source_line", pa.int64()),
        ("_raw_path", pa.string()),
        ("_raw_checksum", pa.string()),
        ("_batch_id", pa.string()),
        ("_loaded_at", pa.timestamp("us", "UTC")),
        ("_schema_version", pa.string()),
    ]
)
LINEAGE_TYPES = {field.name: field.type for field in LINEAGE}
ADDED_TYPES = {"_parent_line": pa.int64(), "_source_member": pa.string()} | {f.name: f.type for f in CHANGE}


def with_member(rows: pa.Table, member: str) -> pa.Table:
    """Add `_source_member` to rows of quarantine or of exceptions."""
    return rows.add_column(0, "_source_member", pa.repeat(member, len(rows)))


@dataclass(frozen=True)
class Lineage:
    source: str
    part: Part
    """The file that rows come from, until their writer is told of another."""
    batch_id: str
    loaded_at: datetime
    schema_version: str

    def columns(self, lines: pa.ChunkedArray, runs: Sequence[tuple[Part, int]]) -> dict[str, pa.Array]:
        """Return the load columns, given how many rows in turn come from which part.

        They are dictionary arrays, which cost next to nothing to write.
        """
        zeros, numbers = pa.array(np.zeros(len(lines), np.int32)), dict[Part, int]()
        of_runs = np.array([numbers.setdefault(part, len(numbers)) for part, _ in runs], np.int32)
        of_rows = pa.array(np.repeat(of_runs, [count for _, count in runs])) if len(numbers) > 1 else zeros
        values: dict[str, tuple[pa.Array, Sequence[object]]] = {
            "_source": (zeros, [self.source]),
            "_source_file": (of_rows, [part.file for part in numbers]),
            "_raw_path": (of_rows, [as_text(part.raw.path) for part in numbers]),  # `check` reads under any name.
            "_raw_checksum": (of_rows, [part.raw.checksum for part in numbers]),
            "_batch_id": (zeros, [self.batch_id]),
            "_loaded_at": (zeros, [self.loaded_at]),
            "_schema_version": (zeros, [self.schema_version]),
        }
        return {name: _encoded(*values[name], of) if name in values else lines for name, of in LINEAGE_TYPES.items()}


def _encoded(indices: pa.Array, values: Sequence[object], of: pa.DataType) -> pa.Array:
    """Parquet needs a dictionary without repeats, and two parts can have the same bytes."""
    dictionary = pa.array(values, of)
    if len(set(values)) < len(values):
        distinct = dictionary.dictionary_encode()
        indices, dictionary = distinct.indices.take(indices), distinct.dictionary
    return pa.DictionaryArray.from_arrays(indices, dictionary, safe=False)
