"""Taking the values of purged and erased records out of `meta/measures`."""

from contextlib import suppress

from landing import layout
from landing.bronze.stored import read_rows
from landing.errors import StorageError
from landing.facts.measures import ColumnMeasures, StatsCollector, table
from landing.ledger import Delivery, Ledger
from landing.storage import Missing, Unavailable, read, replace


def remeasure(ledger: Ledger, source: str) -> None:
    """Bring all of a source's measures up to the ledger, also those of runs that died or lost a race."""
    for key in ledger.store.sizes(layout.measures_folder(source)):
        with suppress(Missing):
            if (rows := table.decode_rows(read(ledger.store, key))) is None:  # Nobody can tell what it holds.
                replace(ledger.store, key, table.encode([]))
            elif _update(ledger, source, rows):
                replace(ledger.store, key, table.encode(rows))


def _update(ledger: Ledger, source: str, rows: list[table.Row]) -> bool:
    """Change the rows that have removed values, and return whether there were any."""
    index, has_changed = ledger.source(source), False
    for at, row in enumerate(rows):
        for delivery in index.versions(row["file"])[row["version"] - 1 : row["version"]]:
            erased_in = delivery.erased_in
            if row["columns"] and (delivery.status == "purged" or (row.get("erased_in") or 0) < (erased_in or 0)):
                is_in_bronze = delivery.status == "accepted" and delivery.loaded_at == row["loaded_at"]
                rows[at] = table.remeasured(row, _measure(ledger, delivery) if is_in_bronze else (), erased_in)
                has_changed = True
    return has_changed


def _measure(ledger: Ledger, delivery: Delivery) -> tuple[ColumnMeasures, ...]:
    """Measure its rows in bronze, so that `drift` and `outliers` keep their history."""
    manifest = ledger.manifests.get(delivery.id.source, delivery.manifest)
    stats, key = StatsCollector(manifest), delivery.key_in(layout.bronze_folder(manifest.source, manifest.major))
    try:
        for rows in read_rows(ledger.store, key, manifest, [column.name for column in manifest.columns]) if key else ():
            stats.add(stats.measure(rows))
    except Unavailable:
        raise
    except StorageError:  # Damaged bronze must not keep the old values here.
        return ()
    return stats.columns()
