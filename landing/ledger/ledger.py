"""Reading the ledger, and the three-step commit.

1. Prepare: the caller parks its files, which no reader sees.
2. Record: `commit` finishes the last record's publishes, then creates the next record. That is the decision, and only
   one process can make it. The others get `Overtaken`, and decide again on the ledger as it now stands.
3. Publish: each ticket works once, so a process that wakes late cannot bring back an old file.

So only the last record can have publishes that are cut short, and whoever comes next finishes them.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import takewhile

from landing.errors import StorageError
from landing.ledger import chain
from landing.ledger.chain import Damaged
from landing.ledger.checkpoint import CHECKPOINT, read_checkpoint, write_checkpoint
from landing.ledger.marker import is_lake, mark_as_lake
from landing.ledger.records import AnyEvent, DeliveryId, Judged, Output, Parked, Record
from landing.ledger.state import Delivery, State
from landing.manifest import Manifest, parse_manifest
from landing.storage import Changed, Content, KeyTaken, Missing, Store, create, digest, read, sha256
from landing.version import VERSION


class Overtaken(Exception):
    """Another process wrote the next record first. Nothing was recorded, and `state` now includes the other's work."""


class Ledger:
    def __init__(self, store: Store, clock: Callable[[], datetime]) -> None:
        self.store, self._clock = store, clock
        self.batch_id = str(uuid.uuid4())
        self.exists = is_lake(store)
        self._manifests: dict[str, Manifest] = {}
        self._recorded: set[Parked] = set()
        self._judgements = lru_cache(maxsize=64)(self._read_judgements)
        self._load()

    def clock(self) -> datetime:
        return self._clock().astimezone(UTC)

    # Reading

    def _load(self) -> None:
        self.state = read_checkpoint(self.store) or State()
        self._checkpointed = self.state.number
        self._unfinished: tuple[Output, ...] = ()
        self._owed = set(self.state.owed)
        self._events: list[AnyEvent] = []
        self._outputs: list[Output] = []
        if self._checkpointed:
            self._match_checkpoint()
        last_listed = max(chain.record_numbers(self.store), default=0) if self.exists and not self._checkpointed else 0
        self.catch_up()
        if self.state.number < last_listed:
            raise Damaged(chain.record_key(self.state.number + 1), "is missing")

    def _match_checkpoint(self) -> None:
        with suppress(Missing):
            if chain.read_record(self.store, self.state.number)[1] == self.state.head:
                return
        raise Damaged(
            chain.record_key(self.state.number),
            f"is missing, or is not the record that {CHECKPOINT} saw (delete that if you meant to roll the lake back)",
        )

    def catch_up(self) -> bool:
        """Apply the records that others have written since. Returns whether there were any."""
        before = self.state.number
        while True:
            try:
                record, seal = chain.read_record(self.store, self.state.number + 1)
            except Missing:
                return self.state.number > before
            if record.previous != self.state.head:
                raise Damaged(chain.record_key(record.number), "does not follow from the record before it")
            self.state.apply(record, seal)
            self._unfinished, self._owed = record.outputs, set(record.owed)

    def records(self) -> Iterator[Record]:
        return map(self.record, range(1, self.state.number + 1))

    def record(self, number: int) -> Record:
        try:
            return chain.read_record(self.store, number)[0]
        except Missing:
            raise Damaged(chain.record_key(number), "is missing") from None

    def judgement(self, delivery: DeliveryId, judged_in: int) -> Judged:
        return self._judgements(judged_in)[delivery]

    def acceptance(self, delivery: Delivery) -> Judged | None:
        """The judgement that put its rows in bronze. One that a new major version has since rejected still has one."""
        held = [self.state.published[key].judged_in for key in delivery.keys if key.startswith("bronze/")]
        return self.judgement(delivery.id, max(held)) if held and delivery.status in ("accepted", "rejected") else None

    def state_while(self, is_included: Callable[[Record], bool]) -> State:
        """The state as it was before the first record that is not included."""
        state = State()
        for record in takewhile(is_included, self.records()):
            state.apply(record, "")
        return state

    def _read_judgements(self, number: int) -> dict[DeliveryId, Judged]:
        return {event.delivery: event for event in self.record(number).events if isinstance(event, Judged)}

    def manifest(self, source: str, seal: str) -> Manifest:
        """A manifest as it was used."""
        if seal not in self._manifests:
            key = chain.manifest_key(source, seal)
            try:
                data = read(self.store, key)
            except Missing:
                raise Damaged(key, "is missing") from None
            if sha256(data) != seal:
                raise Damaged(key, "has been changed")
            self._manifests[seal] = parse_manifest(data.decode(), key)
        return self._manifests[seal]

    # Writing

    def create_lake(self) -> None:
        if not self.exists:
            mark_as_lake(self.store)
            self.exists = True

    def keep_manifest(self, manifest: Manifest) -> None:
        """Store the manifest, before any record names it."""
        if manifest.digest not in self._manifests:
            with suppress(KeyTaken):
                create(self.store, chain.manifest_key(manifest.source, manifest.digest), manifest.text.encode())
            self._manifests[manifest.digest] = manifest

    def draft(self, item: AnyEvent | Output) -> None:
        """Add to the next record. `state` shows it at once, so that the rest of a batch is judged with it."""
        if isinstance(item, Output):
            self._outputs.append(item)
            self.state.place(item)
        else:
            self._events.append(item)
            self.state.note(item)

    @property
    def next_number(self) -> int:
        return self.state.number + 1

    def is_overtaken(self) -> bool:
        return self.store.stat(chain.record_key(self.next_number)) is not None

    def commit(self) -> None:
        """Record the draft, then publish its files. After any exception but Overtaken, open the ledger anew."""
        if not self._events and not self._outputs:
            return
        owed = self.finish() - {output.file.key for output in self._outputs}
        record = Record(
            number=self.next_number,
            previous=self.state.head,
            at=self.clock(),
            batch_id=self.batch_id,
            code=f"landing {VERSION}",
            events=tuple(self._events),
            outputs=tuple(self._outputs),
            owed=tuple(sorted(owed)),
        )
        data, seal = chain.seal(record)
        self._record(record, data)
        self.state.number, self.state.head, self.state.owed = record.number, seal, record.owed
        self._events, self._outputs = [], []
        self._unfinished, self._owed = record.outputs, owed
        self.finish()

    def _record(self, record: Record, data: bytes) -> None:
        key = chain.record_key(record.number)
        self._recorded = {output.file for output in record.outputs}  # Until it is known that the write failed.
        try:
            create(self.store, key, data)
        except KeyTaken:
            # When a reply is lost and the request is sent again, the record in the way is this very one.
            if read(self.store, key) != data:
                self._recorded = set()
                self._load()
                raise Overtaken from None
        except BaseException:
            with suppress(StorageError):
                if self.store.stat(key) is None:
                    self._recorded = set()
            raise

    def discard(self, files: Iterable[Parked]) -> None:
        """Throw away those of these files that the last commit did not record."""
        with suppress(StorageError):  # What stays behind is swept later, and must not hide the error that led here.
            for file in set(files) - self._recorded:
                self.store.discard(file.key, file.ticket)

    def finish(self) -> set[str]:
        """Finish the last record's publishes. Returns the keys that cannot be, and must be made again from raw."""
        for output in self._unfinished:
            if not self.store.publish(output.file.key, output.file.ticket) and not self.holds(
                output.file.key, output.file.content
            ):
                self._owed.add(output.file.key)
        self._unfinished = ()
        return set(self._owed)

    def holds(self, key: str, content: Content, version_id: str | None = None) -> bool:
        with suppress(Missing, Changed), self.store.open(key, version_id=version_id) as stream:
            return digest(stream) == content
        return False

    @contextmanager
    def reading_bronze(self) -> Iterator[None]:
        """A file that another process replaces while it is being read means a lost race, not a failure."""
        try:
            yield
        except Changed:
            self._load()
            raise Overtaken from None

    @property
    def checkpoint_is_behind(self) -> bool:
        return self._checkpointed < self.state.number

    def write_checkpoint(self) -> None:
        if self.finish() == set(self.state.owed):
            write_checkpoint(self.store, self.state)
            self._checkpointed = self.state.number
