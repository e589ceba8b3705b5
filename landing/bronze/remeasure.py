"""Taking the values of purged and erased records out of `meta/measures`."""

from landing import layout
from landing.bronze.stored import read_rows
from landing.errors import StorageError
from landing.facts.measures import ColumnMeasures, StatsCollector, table
from landing.ledger import Delivery, Ledger
from landing.storage import Unavailable, read, replace


def remeasure(ledger: Ledger, source: str, key: str) -> bool:
    """Bring one file of measures up to the ledger. Return False if it cannot be read, and so has to be deleted."""
    if (rows := table.decode_rows(read(ledger.store, key))) is None:
        return False
    index, has_changed = ledger.source(source), False
    for at, row in enumerate(rows):
        for delivery in index.versions(row["file"])[row["version"] - 1 : row["version"]]:
            erased_in = delivery.erased_in
            if row["columns"] and (delivery.status == "purged" or (row.get("erased_in") or 0) < (erased_in or 0)):
                is_in_bronze = delivery.status == "accepted" and delivery.loaded_at == row["loaded_at"]
                rows[at] = table.remeasured(row, _measure(ledger, delivery) if is_in_bronze else (), erased_in)
                has_changed = True
    if has_changed:
        replace(ledger.store, key, table.encode(rows))
    return True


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
