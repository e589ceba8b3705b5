"""A sorted copy of some columns of bronze, so that a key can be looked up without opening every file.

An index is a few Parquet files under `meta/keys/`, called segments. Each covers the deliveries that a stretch of ledger
records accepted, and is named by the digests at both ends of that stretch. Before a lookup, what was accepted since
goes into a new segment, which absorbs the ones that are not much larger. So their number grows with the logarithm of
the rows. Rows of deliveries that have left bronze are passed over, and dropped when their segment is absorbed.

A segment's last row group holds the first and the last row of each of the others. Deleting an index loses nothing.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from landing import layout
from landing.bronze.rows import no_rows
from landing.bronze.stored import bronze_rows
from landing.bronze.writer import Sink
from landing.digests import CHUNK_BYTES
from landing.errors import StorageError
from landing.facts.soft.batch import key_names, key_table, keys
from landing.facts.soft.neighbours import runs
from landing.facts.soft.sql import Database
from landing.ledger import Delivery, Ledger
from landing.ledger.log import read_digest
from landing.manifest import Column, Manifest, parse_manifest
from landing.storage import Changed, Missing, Store

_GROWTH = 4
"""A segment is absorbed unless it has this many times the rows of all that came after it."""
_SMALL_ROWS = 1024
"""Any smaller segment counts as having so many rows."""
_LEAST_GROUP_ROWS = 256
_PIECE_ROWS = 1 << 17
_START = "0" * 16
_NAME = re.compile(r"([0-9a-f]{16})-([0-9]{12})-([0-9a-f]{16})\.parquet")
_SPEC = b"landing.index"


class IndexSpec(msgspec.Struct, frozen=True):
    """What an index holds. Each segment carries this, so that `verify` can work it out again."""

    manifest_text: str
    table: str
    columns: tuple[str, ...]
    as_runs: bool = False
    """Keep only each stretch of numbers that go up by one."""


class Segment(NamedTuple):
    key: str
    start: str
    """The `end` of the segment before."""
    last_record: int
    end: str
    """The start of that record's digest."""


class SegmentLost(StorageError):
    """A segment is damaged, or another run has absorbed it since it was listed."""

    def __init__(self, message: str, damaged_key: str = "") -> None:
        super().__init__(message)
        self.damaged_key = damaged_key


@contextmanager
def open_segment(store: Store, key: str) -> Iterator[pq.ParquetFile]:
    try:
        with store.open(key) as stream:
            yield pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
    except (Missing, Changed):
        raise SegmentLost(f"{key} keeps changing. Run again.") from None
    except (pa.ArrowInvalid, OSError, IndexError):
        raise SegmentLost(f"{key} is damaged. Delete it.", key) from None


def parse_segment(key: str) -> Segment | None:
    found = _NAME.fullmatch(key.rpartition("/")[2])
    return Segment(key, found[1], int(found[2]), found[3]) if found else None


def read_groups(
    file: pq.ParquetFile, groups: Iterable[int] | None = None, names: list[str] | None = None
) -> Iterator[pa.Table]:
    """Yield the rows of these row groups, or of all that hold keys, several at a time. `names` picks columns."""
    numbers = [*(range(file.num_row_groups - 1) if groups is None else groups)]
    step = max(_PIECE_ROWS // file.metadata.row_group(0).num_rows, 1) if numbers else 1
    for start in range(0, len(numbers), step):
        yield file.read_row_groups(numbers[start : start + step], names, use_threads=False)


def read_bounds(file: pq.ParquetFile) -> pa.Table:
    """Return the first and the last row of each row group that holds keys."""
    return file.read_row_group(file.num_row_groups - 1, use_threads=False)


def remove_key_indexes(store: Store, source: str) -> None:
    for entry in [*store.list(layout.key_indexes_folder(source))]:
        store.remove(entry.key)


@dataclass
class KeyIndex:
    """Its rows are those of `facts.soft.batch.keys`, or their `runs`, and the record that judged them."""

    ledger: Ledger
    manifest: Manifest
    spec: IndexSpec

    @classmethod
    def of_segment(cls, ledger: Ledger, file: pq.ParquetFile) -> "KeyIndex":
        spec = msgspec.json.decode(file.metadata.metadata[_SPEC], type=IndexSpec)
        return cls(ledger, parse_manifest(spec.manifest_text), spec)

    @property
    def columns(self) -> list[Column]:
        return [*map(self.manifest.tables[self.spec.table].column, self.spec.columns)]

    @property
    def folder(self) -> str:
        """It is named by all that decides which rows the index has."""
        columns = [(column.name, column.type, sorted(column.null_markers)) for column in self.columns]
        name = xxhash.xxh3_64_hexdigest(msgspec.json.encode([self.spec.table, columns, self.spec.as_runs]))
        last_removal = self.ledger.source(self.manifest.source).summary.last_removal
        return layout.key_index_folder(self.manifest.source, last_removal, self.manifest.major, name)

    @property
    def bronze_folder(self) -> str:
        return layout.bronze_folder(self.manifest.source, self.manifest.major, self.spec.table)

    def accepted_after(self, record: int) -> Iterator[tuple[Delivery, int]]:
        return self.ledger.source(self.manifest.source).rows_after(self.bronze_folder, record)

    @property
    def is_empty(self) -> bool:
        """Whether bronze has no rows for it, and no segment is left that `update` would have to look at."""
        return not any(self.accepted_after(0)) and not any(self.ledger.store.names(self.folder))

    def rows_of(self, deliveries: Iterable[tuple[Delivery, int]]) -> Iterator[pa.Table]:
        """Read the index's rows for these deliveries from bronze. The first table has none, and gives the schema."""
        empty = no_rows(self.manifest.tables[self.spec.table])
        yield self._project(key_table(empty, self.columns, 0), 0)
        for delivery, judged_in in deliveries:
            if rows := bronze_rows(self.ledger, delivery, self.manifest, self.spec.table):
                tables = keys([(delivery.number, rows)], self.columns)
                yield from (self._project(table, judged_in) for table in tables)

    def _project(self, table: pa.Table, judged_in: int) -> pa.Table:
        table = runs(table) if self.spec.as_runs else table
        return table.append_column("judged_in", pa.repeat(pa.scalar(judged_in, pa.int64()), len(table)))

    def update(self, database: Database) -> list[Segment]:
        """Bring the index up to the ledger, and return its segments, oldest first."""
        store, source = self.ledger.store, self.manifest.source
        listed = [*filter(None, (parse_segment(self.folder + name) for name in store.names(self.folder)))]
        last_record, digest = self.ledger.last_record_of(source)
        if any(segment.last_record > last_record for segment in listed) and self.ledger.catch_up():
            raise Changed(f"Another run has loaded {source} meanwhile. Run again.")
        segments = self.valid_chain(listed)
        new = [*self.accepted_after(segments[-1].last_record if segments else 0)]
        if new:
            database.feed("create or replace table segment as from stream", self.rows_of(new))
            while segments and self._absorb(database, segments[-1]):
                segments.pop()
            start = segments[-1].end if segments else _START
            key = f"{self.folder}{start}-{last_record:012}-{digest[:16]}.parquet"
            self._write(database, key)
            segments.append(Segment(key, start, last_record, digest[:16]))
        with suppress(StorageError):  # What stays behind only takes up room.
            for segment in set(listed) - set(segments):
                store.remove(segment.key)
        return segments

    def valid_chain(self, listed: Sequence[Segment]) -> list[Segment]:
        """Return the fewest segments that cover this ledger from its start, as far as any do."""
        segments: list[Segment] = []
        end, last_record = _START, 0
        while following := [s for s in listed if s.start == end and last_record < s.last_record <= self.ledger.number]:
            segments.append(max(following, key=lambda segment: segment.last_record))
            end, last_record = segments[-1].end, segments[-1].last_record
        is_of_this_ledger = segments and (read_digest(self.ledger.store, last_record) or "").startswith(end)
        return segments if is_of_this_ledger else []

    def _absorb(self, database: Database, segment: Segment) -> bool:
        """Add a segment's rows to the new one, unless it is much larger. Return whether they were added."""
        with open_segment(self.ledger.store, segment.key) as file:
            if file.metadata.num_rows > _GROWTH * max(_count(database), _SMALL_ROWS):
                return False
            database.feed("insert into segment from stream", read_groups(file))
        return True

    def drop_departed(self, database: Database, table: str) -> None:
        """Delete from a table of the index's rows those whose judgement no longer stands."""
        index, folder = self.ledger.source(self.manifest.source), self.bronze_folder
        found = database.run(f"select distinct part, judged_in from {table}")
        if gone := [(part, judged_in) for part, judged_in in found if not index.has_rows(folder, part, judged_in)]:
            sql = f"delete from {table} using stream s where {table}.part = s.part and {table}.judged_in = s.judged_in"
            database.feed(sql, [pa.table([*zip(*gone, strict=True)], ["part", "judged_in"])])

    def _write(self, database: Database, key: str) -> None:
        self.drop_departed(database, "segment")
        # A lookup reads the list of all groups, and one group for each key.
        group_rows = max(isqrt(_count(database)) // 2, _LEAST_GROUP_ROWS)
        order = "part" if self.spec.as_runs else key_names(self.columns)
        with closing(self.ledger.store.begin(key)) as upload:
            sink, schema = (
                pa.BufferedOutputStream(pa.PythonFile(Sink(upload), "w"), CHUNK_BYTES),
                database.schema("segment"),
            )
            options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False}
            with pq.ParquetWriter(sink, schema, write_page_checksum=True, **options) as writer:
                bounds = [schema.empty_table()]
                for piece in database.read(f"from segment order by {order}"):
                    writer.write_table(piece, group_rows)
                    starts = np.arange(0, len(piece), group_rows)
                    ends = np.minimum(starts + group_rows, len(piece)) - 1
                    bounds.append(piece.take(np.column_stack([starts, ends]).ravel()))
                writer.write_table(pa.concat_tables(bounds), sum(map(len, bounds)) or 1)
                writer.add_key_value_metadata({_SPEC: msgspec.json.encode(self.spec)})
            sink.flush()
            upload.replace()
        database.run("drop table segment")


def _count(database: Database) -> int:
    return int(database.run("select count(*) from segment")[0][0])
