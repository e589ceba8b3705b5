"""The whole chain, read with no trust: damage is noted and reading goes on."""

from collections import defaultdict
from dataclasses import dataclass, field

from landing.ledger import ControlLanded, Damaged, Judged, Landed, Output, RawCopy, Record, State, chain
from landing.ledger.checkpoint import CHECKPOINT, read_checkpoint
from landing.storage import Missing, Store

_LONGEST_HOLE = 100_000


@dataclass(frozen=True, order=True)
class Problem:
    path: str
    message: str


@dataclass
class History:
    store: Store
    problems: list[Problem] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    """Of each record in turn; empty for a damaged one."""
    raw: set[RawCopy] = field(default_factory=set)
    manifests: set[str] = field(default_factory=set)
    outputs: defaultdict[str, list[Output]] = field(default_factory=lambda: defaultdict(list))
    """All that has been published at each key, oldest first."""
    state: State | None = field(default_factory=State)
    """None once a record is damaged, since what follows cannot be added up."""

    def read(self) -> None:
        checkpoint = read_checkpoint(self.store)  # First, so that a run at work cannot put it ahead of the listing.
        self.catch_up(checkpoint)
        if checkpoint and checkpoint.number > len(self.digests):
            said = f"is missing, though {CHECKPOINT} has seen {checkpoint.number} records: the ledger was cut back"
            self.problems.append(Problem(chain.record_key(len(self.digests) + 1), said))

    def catch_up(self, checkpoint: State | None = None) -> bool:
        """Returns whether there were more records."""
        before = len(self.digests)
        for number in chain.record_numbers(self.store):
            if number > len(self.digests) + _LONGEST_HOLE:
                self.problems.append(Problem(chain.record_key(number), "is far past the end of the ledger"))
                continue
            while len(self.digests) < number:
                self._read_next()
                if checkpoint and self.state and self.state.number == checkpoint.number and self.state != checkpoint:
                    self.problems.append(Problem(CHECKPOINT, "is not what the records add up to. Delete it"))
        return len(self.digests) > before

    def _read_next(self) -> None:
        number = len(self.digests) + 1
        key, previous = chain.record_key(number), self.digests[-1] if self.digests else ""
        try:
            record, digest = chain.read_record(self.store, number)
        except (Damaged, Missing) as error:
            self.digests.append("")
            return self._break(key, error.cause if isinstance(error, Damaged) else "is missing")
        self.digests.append(digest)
        if record.previous != previous and (previous or number == 1):
            self._break(chain.record_key(max(number - 1, 1)), f"is not the record that {key} was written after")
        self._note(record)
        try:
            if self.state:
                self.state.apply(record, digest)
        except LookupError:
            self._break(key, "speaks of a delivery that never landed")
        return None

    def _break(self, key: str, cause: str) -> None:
        self.problems.append(Problem(key, cause))
        self.state = None
        self.outputs.clear()  # The damaged record may have published over any of them.

    def _note(self, record: Record) -> None:
        for event in record.events:
            if isinstance(event, Landed | ControlLanded):
                self.raw.add(event.raw)
            elif isinstance(event, Judged):
                self.manifests.add(chain.manifest_key(event.delivery.source, event.manifest))
        for output in record.outputs:
            self.outputs[output.file.key].append(output)
