"""Holding each index of keys against the bronze that it was read from, since `unique` and `references` rely on it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from itertools import islice, takewhile

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from landing import layout
from landing.audit.chain import Problem
from landing.bronze.key_index import KeyIndex, Segment, SegmentLost, open_segment, parse_segment, read_bounds
from landing.errors import ManifestError, StorageError
from landing.facts.soft.batch import key_names
from landing.facts.soft.sql import Database, SqlFailed
from landing.ledger import Ledger
from landing.storage import Store


def key_index_problems(store: Store, digests: Sequence[str], source: str) -> list[Problem]:
    """`digests` are those of the records. A segment that a run would not use, or cannot read, misleads nobody."""
    numbers = {digest[:16]: number for number, digest in enumerate(digests, 1)}
    ledger, found = Ledger(store, datetime.now), []
    for entry in [*store.list(layout.key_indexes_folder(source))] if source in ledger.sources else ():
        if (segment := parse_segment(entry.key)) and segment.end in numbers:
            # A run at work may have replaced a bronze file that the segment is compared with.
            start = numbers.get(segment.start, 0)
            while not (is_true := _is_true(ledger, source, segment, start)) and ledger.catch_up():
                pass
            if not is_true:
                found.append(Problem(segment.key, "is not what bronze holds. Delete it"))
    return found


def _is_true(ledger: Ledger, source: str, segment: Segment, after_record: int) -> bool:
    if not segment.key.startswith(layout.key_indexes_since(source, ledger.source(source).summary.last_removal)):
        return True
    try:
        latest = islice(ledger.source(source).accepted_after(newest_first=True), 1)
        database = Database(may_spill=not any(ledger.judgement(d.id, d.judged_in).plaintext for d in latest))
        with closing(database), suppress(SegmentLost), open_segment(ledger.store, segment.key) as file:
            index = KeyIndex.of_segment(ledger, file)
            covered = [*takewhile(lambda each: each[1] <= segment.last_record, index.accepted_after(after_record))]
            database.feed("create table bronze as from stream", index.rows_of(covered))
            database.feed("create table stored as from stream", _numbered_groups(file))
            if index.folder != layout.folder_of(segment.key) or not _has_true_bounds(database, index, file):
                return False
            index.drop_departed(database, "stored")
            return _are_equal(database, "from bronze", "select * exclude (row_group) from stored")
    except (SqlFailed, ManifestError, StorageError, msgspec.DecodeError, LookupError, TypeError):
        return False
    return True


def _numbered_groups(file: pq.ParquetFile) -> Iterator[pa.Table]:
    yield file.schema_arrow.empty_table().append_column("row_group", pa.array([], pa.int64()))
    for number in range(file.num_row_groups - 1):
        group = file.read_row_group(number, use_threads=False)
        yield group.append_column("row_group", pa.repeat(number, len(group)))


def _has_true_bounds(database: Database, index: KeyIndex, file: pq.ParquetFile) -> bool:
    if index.spec.as_runs:  # All of those are read every time.
        return True
    bounds, key = read_bounds(file), f"row({key_names(index.columns)})"
    database.feed(
        "create table bounds as from stream", [bounds.append_column("row_group", pa.array(np.arange(len(bounds)) // 2))]
    )
    return _are_equal(
        database, *(f"select row_group, min({key}), max({key}) from {t} group by all" for t in ("stored", "bounds"))
    )


def _are_equal(database: Database, one: str, other: str) -> bool:
    differing = f"(({one}) except all ({other})) union all (({other}) except all ({one}))"
    return not database.run(f"select 1 from ({differing}) limit 1")
