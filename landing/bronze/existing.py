"""What is in bronze already, as the soft facts ask for it. Keys are looked up in a `KeyIndex`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa

from landing.bronze.key_index import (
    IndexSpec,
    KeyIndex,
    Segment,
    SegmentLost,
    open_segment,
    read_bounds,
    read_groups,
)
from landing.bronze.stored import bronze_rows
from landing.facts.soft.batch import DeliveryRows, key_names
from landing.facts.soft.sql import Database
from landing.ledger import Delivery, DeliveryId, Ledger
from landing.manifest import Column, Manifest

_ATTEMPTS = 4
_SAMPLE_KEYS = 1 << 16
_ASCENDING = "'asc nulls last'"

T = TypeVar("T")


class ExistingBronze:
    """One table's accepted rows, as far as the ledger has recorded them. It implements `facts.soft.batch.Bronze`."""

    def __init__(
        self, ledger: Ledger, manifest: Manifest, table: str, counts: Callable[[Delivery], bool] | None = None
    ) -> None:
        """`counts` narrows the deliveries, to see bronze as it was at an earlier time."""
        self._ledger, self._source_manifest, self._table, self._counts = ledger, manifest, table, counts
        self._index = ledger.source(manifest.source)
        self.manifest, self.parts = manifest.tables[table], self._index.summary.deliveries

    def part_of(self, delivery: DeliveryId) -> int | None:
        found = self._index.delivery(delivery)
        return found.number if self._rows([found]) else None

    def delivery_of(self, part: int) -> DeliveryId:
        return self._index.numbered(part).id

    def snapshot(self, day: date | None) -> list[DeliveryRows]:
        days = sorted(self._index.summary.accepted_days.business_dates)
        by_nearness = [each for each in reversed(days) if each <= (day or date.max)] + days
        dated = ([d for d in self._index.accepted_on(each) if d.business_date] for each in by_nearness)
        undated = ([delivery] for delivery in self._index.deliveries(newest_first=True))
        return next(filter(None, map(self._rows, chain(dated, undated))), [])

    def _rows(self, deliveries: Iterable[Delivery]) -> list[DeliveryRows]:
        counted = (d for d in deliveries if d.status == "accepted" and (self._counts is None or self._counts(d)))
        return [*filter(None, (bronze_rows(self._ledger, d, self._source_manifest, self._table) for d in counted))]

    def has_no_keys(self, columns: Sequence[Column]) -> bool:
        return self._key_index(columns).is_empty

    def search_nearby(
        self,
        database: Database,
        columns: Sequence[Column],
        matched: int,
        sought: Callable[[], Iterable[pa.Table]],
        search: Callable[[Iterable[pa.Table]], T],
    ) -> T:
        names = key_names(columns[:matched])

        def search_in(segments: Sequence[Segment]) -> T:
            database.feed(f"create or replace table sought as select {names} from stream", sought())
            with self._groups(database, segments, matched, "sought", names.split(", ")) as pieces:
                database.run("drop table sought")
                return search(pieces or ())

        return self._look_up(database, self._key_index(columns), search_in)

    def copy_matches(
        self, database: Database, columns: Sequence[Column], matched: int, wanted: str, *, one_is_enough: bool = False
    ) -> None:
        index = self._key_index(columns)
        self._look_up(database, index, partial(self._match, database, index, columns[:matched], wanted, one_is_enough))

    def copy_runs(self, database: Database, columns: Sequence[Column]) -> None:
        index = self._key_index(columns, as_runs=True)

        def copy_all(segments: Sequence[Segment]) -> None:
            for segment in segments:
                with open_segment(self._ledger.store, segment.key) as file:
                    database.feed("insert into matches from stream", read_groups(file))
            self._drop_uncounted(database, index)

        self._look_up(database, index, copy_all)

    def _key_index(self, columns: Sequence[Column], *, as_runs: bool = False) -> KeyIndex:
        spec = IndexSpec(self._source_manifest.text, self._table, tuple(column.name for column in columns), as_runs)
        return KeyIndex(self._ledger, self._source_manifest, spec)

    def _look_up(self, database: Database, index: KeyIndex, fill: Callable[[Sequence[Segment]], T]) -> T:
        """Make the table `matches`. Should a segment be lost on the way, its rows are read from bronze again."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            database.feed("create or replace table matches as from stream", index.rows_of([]))
            try:
                found = fill(index.update(database))
                break
            except SegmentLost as lost:
                if not attempts_left:
                    raise
                if lost.damaged_key:
                    self._ledger.store.remove(lost.damaged_key)
        database.run("alter table matches drop column judged_in")
        return found

    def _match(
        self,
        database: Database,
        index: KeyIndex,
        columns: Sequence[Column],
        wanted: str,
        one_is_enough: bool,
        segments: Sequence[Segment],
    ) -> None:
        """With `one_is_enough`, go from the newest segment and stop looking for a key once it has been found."""
        names = key_names(columns)
        sought = f"(select {names} from {wanted}{f' anti join matches using ({names})' * one_is_enough})"
        for some in [[segment] for segment in reversed(segments)] if one_is_enough else filter(None, [segments]):
            with self._groups(database, some, len(columns), sought) as pieces:
                database.feed(f"insert into matches from stream semi join {sought} using ({names})", pieces or ())
            if pieces:
                self._drop_uncounted(database, index)

    @contextmanager
    def _groups(
        self, database: Database, segments: Sequence[Segment], matched: int, sought: str, names: list[str] | None = None
    ) -> Iterator[Iterator[pa.Table] | None]:
        """Open the segments, and give the row groups that may hold a key that is sought, or None if none may."""
        with ExitStack() as stack:
            files = [stack.enter_context(open_segment(self._ledger.store, segment.key)) for segment in segments]
            groups = _groups_to_read(database, map(read_bounds, files), matched, sought) if files else {}
            pieces = (rows for number, chosen in groups.items() for rows in read_groups(files[number], chosen, names))
            yield pieces if groups else None

    def _drop_uncounted(self, database: Database, index: KeyIndex) -> None:
        index.drop_departed(database, "matches")
        # One that a new major version has rejected keeps its file in the old folder, but is not in bronze.
        left_out = [
            delivery.number for delivery in self._index.open_deliveries() if delivery.key_in(index.bronze_folder)
        ]
        if self._counts:
            parts = (part for (part,) in database.run("select distinct part from matches"))
            left_out += (part for part in parts if not self._rows([self._index.numbered(part)]))
        if left_out:
            database.run("delete from matches where part in (select unnest(?))", left_out)


def _groups_to_read(
    database: Database, bounds: Iterable[pa.Table], columns: int, sought: str
) -> Mapping[int, list[int]]:
    """Return, by the segment's place in `bounds`, the row groups that may hold one of the keys that are sought."""

    def numbered() -> Iterator[pa.Table]:
        for segment, table in enumerate(bounds):
            table = table.append_column("segment", pa.repeat(segment, len(table)))
            yield table.append_column("row_group", pa.array(np.arange(len(table)) // 2))

    key = f"create_sort_key({', '.join(f'k{at}, {_ASCENDING}' for at in range(columns))})"
    sql = f"select segment, row_group, min({key}) as low, max({key}) as high from stream group by all"
    database.feed(f"create or replace table bounds as {sql}", numbered())
    listed = "select segment, list(row_group order by row_group) from bounds"

    def groups_of(keys: str) -> dict[int, list[int]]:
        sql = f"""{listed} asof join (
                select {key} as key from {keys}
                where key between (select min(low) from bounds) and (select max(high) from bounds)
            ) on low <= key where key <= high group by segment"""
        return dict(database.run(sql))

    [(keys, groups)] = database.run(f"select count(*), (select count(*) from bounds) from {sought}")
    # If a few of the keys need most of the groups, reading the rest costs less than placing every key.
    if keys > _SAMPLE_KEYS and 2 * sum(map(len, groups_of(f"(from {sought} limit {_SAMPLE_KEYS})").values())) > groups:
        return dict(database.run(f"{listed} group by segment"))
    return groups_of(sought)
