"""A plain folder of Parquet files. It has no log, so each change is the atomic replacement of one file."""

from landing import layout
from landing.bronze.convert import write_empty
from landing.bronze.job import Job
from landing.ledger import DeliveryId, Output, StagedFile, Transaction
from landing.manifest import Manifest


class FolderTable:
    def __init__(self, transaction: Transaction, folder: str) -> None:
        self._transaction, self._folder = transaction, folder
        self._index = transaction.source(layout.source_of(folder))

    def key_for(self, delivery: DeliveryId, earlier_key: str | None) -> str:
        """A replacement takes its predecessor's key, so that readers see one or the other and never both."""
        key = earlier_key or layout.rows_key(self._folder, delivery.file, delivery.version)
        if earlier_key or not self._index.is_published(key) or self._index.published(key).vacant:
            return key
        return layout.rows_key(self._folder, delivery.file, delivery.version, self._transaction.ledger.batch_id)

    def add(self, file: StagedFile, delivery: DeliveryId, manifest: Manifest, table: str) -> None:
        self._transaction.add(Output(file, delivery, self._transaction.number, table=table))

    def rewrite(self, key: str, file: StagedFile) -> None:
        held, is_vacant = self._index.published(key), not file.rows and not key.startswith(layout.BRONZE)
        self._transaction.add(Output(file, held.delivery, held.judged_in, is_vacant, held.table))

    def remove(self, key: str) -> None:
        """Put a file of no rows in its place, since nothing that readers see is ever deleted."""
        ledger, held = self._transaction.ledger, self._index.published(key)
        job = Job.as_judged(ledger, self._index.delivery(held.delivery), held.judged_in, key)
        file = write_empty(job, held.table, key, ledger.store)
        self._transaction.add(Output(file, held.delivery, held.judged_in, vacant=True, table=held.table))

    def finish(self) -> None:
        pass
