"""The only way to add to the ledger, and the only place that tries again after a lost race.

    for transaction in Transaction(ledger):
        with transaction:
            ...  # Look at `transaction.source(name)`, stage files, and `add` events and outputs.

A commit has three steps, and takes no lock:

1. Prepare: the caller stages its files, which no reader sees.
2. Record: the next record is created. That is the decision, and only one process can make it. For any other the loop
   runs again, on the ledger as it now stands, and can use the files that it has staged.
3. Publish: the staged files are moved into place.
"""

from collections.abc import Iterator
from contextlib import suppress
from types import TracebackType
from typing import Self

from msgspec.structs import replace

from landing import layout
from landing.errors import StorageError
from landing.ledger import log
from landing.ledger.index import SourceIndex
from landing.ledger.ledger import Ledger
from landing.ledger.marker import write_format
from landing.ledger.records import FORMAT, AnyEvent, Formatted, Output, Record, StagedFile
from landing.storage import KeyTaken, Swept, Unavailable, create, read
from landing.storage.base import SWEPT_ATTEMPTS
from landing.version import VERSION


class CommitConflict(Exception):
    """Another process wrote the next record first. Nothing was recorded."""


class Transaction:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.number = 0
        """The number of the record that this attempt will write."""
        self.was_swept = False
        """The attempt before lost files that it had prepared, so none of those can be used again."""
        self._sweeps = 0
        self._is_over = False
        self._staged: set[StagedFile] = set()
        self._scratch_keys: set[str] = set()
        self._indexes: dict[str, SourceIndex] = {}
        self._events: list[AnyEvent] = []
        self._outputs: list[Output] = []

    def __iter__(self) -> Iterator[Self]:
        while not self._is_over:
            yield self

    def __enter__(self) -> Self:
        self.number, self._indexes, self._events, self._outputs = self.ledger.number + 1, {}, [], []
        ledger = self.ledger
        self._record = Record(self.number, ledger.head, ledger.now(), ledger.batch_id, f"landing {VERSION}", FORMAT)
        ledger.publisher.finish()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        self._is_over, self.was_swept = True, isinstance(error, Swept)
        self._sweeps += self.was_swept
        try:
            if error is None:
                self._commit()
            elif self._is_lost_race(error) or (self.was_swept and self._sweeps < SWEPT_ATTEMPTS):
                self._is_over = False
        except CommitConflict:
            self._is_over = False
        finally:
            if self._is_over:
                self._discard()
        return not self._is_over

    def source(self, source: str) -> SourceIndex:
        """Return a source's state with all that has been added here, which the ledger itself does not show yet."""
        if source not in self._indexes:
            self._indexes[source] = self.ledger.source(source).fork()
            if self.ledger.number >= self.number:
                raise CommitConflict
        return self._indexes[source]

    def add(self, item: AnyEvent | Output) -> None:
        if isinstance(item, Output):
            self.keep(item.file)
            self._outputs.append(item)
        else:
            self._events.append(item)
        if not isinstance(item, Formatted):
            self.source(item.source).apply(item, self._record)

    def keep(self, *files: StagedFile | None, scratch_key: str | None = None) -> None:
        """Keep staged files through lost races. In the end, those that no output names are thrown away."""
        self._staged.update(filter(None, files))
        if scratch_key:
            self._scratch_keys.add(scratch_key)

    def _is_lost_race(self, error: BaseException) -> bool:
        """A file that is not as expected is no failure if a record that this attempt had not seen has changed it."""
        if isinstance(error, StorageError) and not isinstance(error, Unavailable):
            with suppress(StorageError):
                self.ledger.catch_up()
                return self.ledger.number >= self.number
        return isinstance(error, CommitConflict)

    def _commit(self) -> None:
        ledger = self.ledger
        if not self._events and not self._outputs:
            return
        if ledger.number >= self.number:
            raise CommitConflict
        is_formatting = self._events == [Formatted()]
        if ledger.format < FORMAT and not is_formatting:
            prepare_lake(ledger)
            raise CommitConflict  # The upgrade has taken this record's number.
        owed = ledger.publisher.needs_rebuild - {output.file.key for output in self._outputs}
        record = replace(
            self._record,
            at=ledger.now(),
            events=tuple(self._events),
            outputs=tuple(self._outputs),
            owed=tuple(sorted(owed)),
        )
        data, digest = log.seal(record)
        self._create(record, data)
        ledger.follow(record, digest)
        ledger.publisher.publish()

    def _create(self, record: Record, data: bytes) -> None:
        store, key = self.ledger.store, layout.record_key(record.number)
        files = {output.file for output in record.outputs}
        self._staged -= files  # They must stay unless it is known that the write failed.
        try:
            create(store, key, data)
        except KeyTaken:
            # When a reply is lost and the request is sent again, the record in the way is this very one.
            if read(store, key) != data:
                self._staged |= files
                self.ledger.catch_up()
                raise CommitConflict from None
        except BaseException:
            with suppress(StorageError):
                if store.stat(key) is None:
                    self._staged |= files
            raise

    def _discard(self) -> None:
        with suppress(StorageError):  # What stays behind is swept later, and must not hide the error that led here.
            for file in self._staged:
                self.ledger.store.discard(file.key, file.ticket)
            for key in self._scratch_keys:
                self.ledger.store.remove(key)


def prepare_lake(ledger: Ledger) -> None:
    """Create the lake, or upgrade it to this release's format. Call it before anything is copied to raw.

    A record then precedes all raw, so raw without a ledger is always damage. The upgrade appends to the same chain.
    """
    if ledger.format == ledger.marked_format == FORMAT:
        return
    # Format 1 may have raw and no record, which under the new marker would look like a lost ledger.
    if ledger.number or ledger.marked_format != 1:
        write_format(ledger.store)
    for transaction in Transaction(ledger):
        with transaction:
            if ledger.format < FORMAT:
                transaction.add(Formatted())
    write_format(ledger.store)
    ledger.marked_format = FORMAT
