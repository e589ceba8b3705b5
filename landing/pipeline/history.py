"""A source's earlier deliveries as the history warnings need them, and the keeping of each new one's measures."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import islice

from landing.errors import StorageError
from landing.facts.findings import Reading
from landing.facts.history import WINDOW, Columns, Size, column_facts, volume
from landing.facts.measures import ColumnMeasures, table
from landing.ledger import Delivery, DeliveryId, Fact, Judged, Ledger
from landing.manifest import Manifest
from landing.storage import read, replace

_Place = tuple[date, int, DeliveryId]
"""Deliveries are in the order of their days, then of their landing, then of their names."""


class History:
    """For one source and the ledger as it stands. After a lost race, make a new one."""

    def __init__(self, ledger: Ledger, manifest: Manifest) -> None:
        self._ledger, self._manifest = ledger, manifest
        self._folder = f"meta/measures/{manifest.source}/"
        deliveries = ledger.state.of(manifest.source).deliveries
        self._accepted = {d.id: (_place(d, d.day), d) for d in deliveries if d.status == "accepted"}
        self._order = sorted(place for place, _ in self._accepted.values())
        self._landings = Counter(d.landed_at.date() for d in deliveries)
        self._measures: dict[DeliveryId, Columns] = {}
        self._unwritten: dict[DeliveryId, table.Row] = {}
        self._keys_written: dict[int, list[str]] = {}

    def facts(self, delivery: Delivery, day: date, reading: Reading) -> list[Fact]:
        past = self._before(delivery, day)
        self._recall([d for d in past if d.id not in self._measures])
        size = self._size(delivery, day, reading.findings.rows_read)
        return [
            volume(size, [self._size(d, d.day, d.rows.read) for d in past]),
            *column_facts(self._manifest, _by_name(reading.columns), [self._measures[d.id] for d in past]),
        ]

    def note(self, delivery: Delivery, judged: Judged, reading: Reading, offenders: Mapping[str, int]) -> None:
        """After the verdict is drafted. `offenders` counts the rows that break `unique`, `references` and `rules`."""
        self._unwritten[delivery.id] = table.as_row(self._manifest, delivery, judged, reading.columns, offenders)
        if earlier := self._accepted.pop(delivery.id, None):
            self._order.remove(earlier[0])
        if delivery.status == "accepted":
            self._accepted[delivery.id] = _place(delivery, delivery.day), delivery
            insort(self._order, _place(delivery, delivery.day))
            self._measures[delivery.id] = _by_name(reading.columns)

    def write(self) -> None:
        """Before the commit. The name is this run's own, so the loser of a race cannot overwrite the winner's file."""
        if not self._unwritten:
            return
        number = self._ledger.next_number
        key = f"{self._folder}{number:012}-{self._ledger.batch_id}.parquet"
        replace(self._ledger.store, key, table.encode([*self._unwritten.values()]))
        self._keys_written[number], self._unwritten = [key], {}
        self._measures = dict([*self._measures.items()][-2 * WINDOW :])  # The others can now be read back.

    def _before(self, delivery: Delivery, day: date) -> list[Delivery]:
        """Oldest first."""
        end = bisect_left(self._order, _place(delivery, day))
        earlier = (self._accepted[self._order[at][2]][1] for at in reversed(range(end)))
        return [*islice((d for d in earlier if d.status == "accepted" and d.id != delivery.id), WINDOW)][::-1]

    def _size(self, delivery: Delivery, day: date, rows: int) -> Size:
        """Files that land together may be of any days."""
        is_dated = self._manifest.business_date or self._landings[delivery.landed_at.date()] == 1
        return Size(rows, day if is_dated else None)

    def _recall(self, deliveries: list[Delivery]) -> None:
        """Measures that cannot be read are left out of the history."""
        wanted: dict[int, dict[table.Judgement, DeliveryId]] = defaultdict(dict)
        for d in deliveries:
            wanted[d.judged_in][d.id.file, d.id.version, d.loaded_at] = d.id
            self._measures[d.id] = {}
        for number, ids in wanted.items():
            for key in self._keys_written.get(number) or self._keys_listed.get(f"{number:012}", []):
                with suppress(StorageError):
                    found = table.decode(read(self._ledger.store, key), set(ids))
                    self._measures |= {ids[judgement]: _by_name(columns) for judgement, columns in found.items()}

    @cached_property
    def _keys_listed(self) -> dict[str, list[str]]:
        """By the record's number, as the name spells it."""
        keys = defaultdict(list)
        with suppress(StorageError):
            for key in sorted(entry.key for entry in self._ledger.store.list(self._folder)):
                keys[key.removeprefix(self._folder).partition("-")[0]].append(key)
        return keys


def _place(delivery: Delivery, day: date) -> _Place:
    return day, delivery.landed_in, delivery.id


def _by_name(columns: Iterable[ColumnMeasures]) -> Columns:
    return {column.name: column for column in columns}
