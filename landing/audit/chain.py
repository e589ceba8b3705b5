"""The whole chain of records, read with no trust: damage is noted and reading goes on.

The checkpoint and each source's index are held against what the records add up to.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from landing import layout
from landing.ledger import ControlLanded, Damaged, DeliveryId, Judged, Landed, Output, RawCopy, Record, SourceIndex, log
from landing.ledger.checkpoint import Checkpoint, read_checkpoint
from landing.ledger.index_files import Root, read_page, read_root
from landing.ledger.pages import END
from landing.ledger.records import Erased, Purged, Removal
from landing.storage import Missing, Store

_LONGEST_HOLE = 100_000


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    message: str


class Chain:
    def __init__(self, store: Store) -> None:
        self._store, self._adds_up = store, True
        self.problems: list[Problem] = []
        self.digests: list[str] = []
        """Of each record in turn; empty for a damaged one."""
        self._copies: dict[DeliveryId | RawCopy, set[RawCopy]] = defaultdict(set)
        """The raw copies that each delivery needs. A control file stands for itself."""
        self.deleted: dict[str, int] = {}
        """Each key that a purge or an erasure has deleted, with the number of its record."""
        self.manifests: set[str] = set()
        self.outputs: dict[str, list[Output]] = defaultdict(list)
        """All that has been published at each key, oldest first."""
        self.is_whole = True
        """False once a record is damaged, since what follows cannot be added up."""
        self._state, self._saved = Checkpoint(), read_checkpoint(store)  # Read first, so that it cannot be ahead.
        self._indexes: dict[str, tuple[SourceIndex, Root | None]] = {}

    @property
    def raw(self) -> set[RawCopy]:
        """The raw copies that must be there. What a record deletes has no say in that."""
        return {copy for copies in self._copies.values() for copy in copies}

    def start_after(self, number: int, earlier: Iterable[Record]) -> None:
        """Take the records up to this one as they are. The files that `earlier` names have to be there too."""
        record, digest = log.read_record(self._store, number)
        self.digests, self._adds_up = [*[""] * (number - 1), digest], False
        self._state.apply(record, digest)
        for each in earlier:
            self._note_files(each)

    def read(self) -> None:
        self.catch_up()
        if self._saved and self._saved.number > len(self.digests):
            message = f"is missing, though {layout.CHECKPOINT} has seen {self._saved.number} records"
            self.problems.append(
                Problem(layout.record_key(len(self.digests) + 1), f"{message}: the ledger was cut back")
            )

    def catch_up(self) -> bool:
        """Read the records that have not been read yet. Return whether there were any."""
        before = len(self.digests)
        for number in log.record_numbers(self._store):
            if number > len(self.digests) + _LONGEST_HOLE:
                self.problems.append(Problem(layout.record_key(number), "is far past the end of the ledger"))
                continue
            while len(self.digests) < number:
                self._read_next()
        return len(self.digests) > before

    def _read_next(self) -> None:
        number = len(self.digests) + 1
        key, previous = layout.record_key(number), self.digests[-1] if self.digests else ""
        try:
            record, digest = log.read_record(self._store, number)
        except (Damaged, Missing) as error:
            self.digests.append("")
            self._break(key, error.cause if isinstance(error, Damaged) else "is missing")
            return
        self.digests.append(digest)
        if record.previous != previous and (previous or number == 1):
            self._break(layout.record_key(max(number - 1, 1)), f"is not the record that {key} was written after")
        if record.format < self._state.format:
            self._break(key, "is in an older storage format than the record before it")
        self._note_files(record)
        try:
            if self.is_whole:
                self._add_up(record, digest)
        except Damaged as error:
            self._break(error.key, error.cause)

    def _break(self, key: str, cause: str) -> None:
        self.problems.append(Problem(key, cause))
        self.is_whole = False
        self.outputs.clear()  # The damaged record may have published over any of them.

    def _note_files(self, record: Record) -> None:
        for event in record.events:
            match event:
                case ControlLanded():
                    self._copies[event.raw] = {event.raw}
                case Landed():
                    self._copies[event.delivery] = {event.raw, *(part.raw for part in event.parts)}
                case Judged():
                    self.manifests.add(layout.manifest_key(event.source, event.manifest))
                case Purged():
                    self._copies.pop(event.delivery, None)
                case Erased():
                    self._copies[event.delivery] -= {copy.old for copy in event.copies}
                    self._copies[event.delivery] |= {copy.new for copy in event.copies}
            for key in event.deleted if isinstance(event, Removal) else ():
                self.deleted[key] = record.number
                self.outputs.pop(key, None)
        for output in record.outputs:
            self.outputs[output.file.key].append(output)

    def _add_up(self, record: Record, digest: str) -> None:
        self._state.apply(record, digest)
        if not self._adds_up:
            return
        if (saved := self._saved) and saved.number == record.number:
            is_true = saved == self._state if isinstance(saved, Checkpoint) else saved.head == digest
            if not is_true:
                self.problems.append(Problem(layout.CHECKPOINT, "is not what the records add up to. Delete it"))
        for source in record.sources:
            if source not in self._indexes:
                self._indexes[source] = SourceIndex(source), read_root(self._store, source)
            index, root = self._indexes[source]
            index.apply_record(record)
            if root and root.digest == digest and not self._agrees(root, index, record.number):
                self.problems.append(
                    Problem(layout.index_folder(source), "is not what the records add up to. Delete it")
                )

    def _agrees(self, root: Root, index: SourceIndex, number: int) -> bool:
        """A page that is absent or fails its digest misleads nobody, since a run works it out again."""
        bounds = [*(page.first_key for page in root.pages), END]
        if (root.number, root.summary, bounds[0], bounds) != (number, index.summary, "", sorted(set(bounds))):
            return False
        pages = (
            (read_page(self._store, index.source, ref), ref, end)
            for ref, end in zip(root.pages, bounds[1:], strict=True)
        )
        return all(
            page is None or [*page.items()] == [*index.entries.scan(ref.first_key, end)] for page, ref, end in pages
        )
