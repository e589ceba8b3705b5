"""What one writing command shares from start to end, and what it has to tell afterwards."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from landing.ledger import DeliveryId, Ledger
from landing.outcome import Outcome
from landing.pipeline.workers import Workers
from landing.progress import Progress

BATCH_FILES = 200
BATCH_BYTES = 256 << 20

T = TypeVar("T")


@dataclass
class Command:
    ledger: Ledger
    progress: Progress
    workers: Workers
    outcome: Outcome = field(default_factory=Outcome)
    handled: set[DeliveryId] = field(default_factory=set)
    """The deliveries that it has landed, judged or decided on."""
    just_sealed: set[str] = field(default_factory=set)
    """The large raw copies that it has written itself, from the very bytes that it digested."""
    deleted_for: set[str] = field(default_factory=set)
    """The sources whose deleting it has finished itself."""

    def batches(
        self, items: Iterable[T], size_bytes: Callable[[T], int], group: Callable[[T], object]
    ) -> Iterator[list[T]]:
        """Cut work into what one record covers: enough to spread its cost, and little enough to lose in a crash.

        No batch has two items of one group.
        """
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
