"""One command's work on a lake: what it shares from start to end, and what it has to tell afterwards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from landing.facts.outcome import Outcome
from landing.ledger import DeliveryId, Ledger
from landing.pipeline.workers import Workers

BATCH_FILES = 200
BATCH_BYTES = 256 << 20

T = TypeVar("T")


class Progress(Protocol):
    def begin(self, label: str, total_bytes: int) -> None: ...

    def advance(self, size_bytes: int) -> None: ...

    def end(self) -> None: ...


class NoProgress:
    def begin(self, label: str, total_bytes: int) -> None:
        pass

    def advance(self, size_bytes: int) -> None:
        pass

    def end(self) -> None:
        pass


@dataclass
class Run:
    ledger: Ledger
    progress: Progress
    workers: Workers
    outcome: Outcome = field(default_factory=Outcome)
    handled: set[DeliveryId] = field(default_factory=set)

    @staticmethod
    def tell(messages: list[str], message: str) -> None:
        """Once, though a lost race may bring the same thing up again."""
        if message not in messages:
            messages.append(message)

    def batches(
        self, items: Iterable[T], size_bytes: Callable[[T], int], group: Callable[[T], object]
    ) -> Iterator[list[T]]:
        """What one record covers: enough to spread its cost, little enough to lose in a crash, and no group twice."""
        batch: dict[object, T] = {}
        total_bytes = 0
        for item in items:
            if group(item) in batch or len(batch) >= BATCH_FILES or total_bytes >= BATCH_BYTES * self.workers.width:
                yield [*batch.values()]
                batch, total_bytes = {}, 0
            batch[group(item)] = item
            total_bytes += size_bytes(item)
        if batch:
            yield [*batch.values()]
