"""The deliveries before a new one, as `volume`, `drift` and `outliers` need them, and the keeping of its measures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import islice

from landing import layout
from landing.errors import StorageError
from landing.facts.findings import ReadResult
from landing.facts.history import drift as drifting
from landing.facts.history import outliers as outlying
from landing.facts.history import volume as volumes
from landing.facts.history.columns import Columns, Trail, trails
from landing.facts.history.robust import WINDOW
from landing.facts.history.volume import Size
from landing.facts.inputs import FactInput
from landing.facts.measures import ColumnMeasures, table
from landing.ledger import Delivery, DeliveryId, Fact, Judged, SourceIndex
from landing.manifest import Manifest
from landing.storage import Store, read, replace


class History:
    """The measures of one table of a source, for the judging of one batch."""

    def __init__(self, lake: Store, index: SourceIndex, manifest: Manifest, table_name: str) -> None:
        self._lake, self.index, self.manifest, self._table = lake, index, manifest, table_name
        self._measures: dict[DeliveryId, Columns] = {}
        self._new_rows: list[table.Row] = []

    def measures(self, deliveries: list[Delivery]) -> list[Columns]:
        """Return each delivery's measures. Those that cannot be read are empty, and so left out of the history."""
        wanted: dict[str, dict[table.Judgement, DeliveryId]] = defaultdict(dict)
        for d in deliveries:
            if d.id not in self._measures:
                wanted[self._key(d.judged_in, d.batch_id)][d.id.file, d.id.version, d.loaded_at] = d.id
                self._measures[d.id] = {}
        for key, ids in wanted.items():
            with suppress(StorageError):
                found = table.decode(read(self._lake, key), set(ids))
                self._measures |= {ids[judgement]: _by_name(columns) for judgement, columns in found.items()}
        return [self._measures[delivery.id] for delivery in deliveries]

    def note(self, judged: Judged, read: ReadResult, offenders: Mapping[str, int]) -> None:
        """Keep the measures of a judgement that the index shows. `offenders` counts the rows that break soft facts."""
        if read.was_opened and not (read.raw_fault or read.refusal or read.partial):
            delivery = self.index.delivery(judged.delivery)
            self._new_rows.append(table.as_row(self.manifest, delivery, judged, read.columns, offenders))
            self._measures[delivery.id] = _by_name(read.columns)

    def write(self, record: int, batch_id: str) -> None:
        """Write the new measures, before the commit. Under this run's own name, a race's loser overwrites nothing."""
        if self._new_rows:
            replace(self._lake, self._key(record, batch_id), table.encode(self._new_rows))

    def _key(self, record: int, batch_id: str) -> str:
        return layout.measures_key(self.index.source, self._table, record, batch_id)


@dataclass
class Past:
    """One delivery beside the accepted ones before it, by day and then by landing. Nothing is read until asked for."""

    history: History
    delivery: Delivery
    day: date
    read: ReadResult

    @cached_property
    def earlier(self) -> list[Delivery]:
        """Oldest first."""
        before = self.history.index.accepted_before(self.day, self.delivery.number)
        return [*islice((other for other in before if other.id != self.delivery.id), WINDOW)][::-1]

    @cached_property
    def trails(self) -> list[Trail]:
        return trails(self.history.manifest, _by_name(self.read.columns), self.history.measures(self.earlier))

    def size(self, delivery: Delivery, day: date, rows: int) -> Size:
        """The day is left out where several files landed on it, since those may be for any days."""
        landed_on = self.history.index.summary.landed_on
        is_dated = self.history.manifest.business_date or landed_on[delivery.landed_at.date()] == 1
        return Size(rows, day if is_dated else None)


def volume(delivery: FactInput) -> Fact:
    past = _past(delivery)
    now = past.size(past.delivery, past.day, delivery.records_sent)
    name = delivery.manifest.table
    return volumes.volume(now, [past.size(other, other.day, other.rows_of(name).read) for other in past.earlier])


def drift(delivery: FactInput) -> Fact:
    return drifting.drift(_past(delivery).trails)


def outliers(delivery: FactInput) -> Fact:
    return outlying.outliers(_past(delivery).trails)


def _past(delivery: FactInput) -> Past:
    assert delivery.lake
    return delivery.lake.past


def _by_name(columns: Iterable[ColumnMeasures]) -> Columns:
    return {column.name: column for column in columns}
