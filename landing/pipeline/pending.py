"""What a scheduler asks before it starts a run: is there work, and has the source changed since it last looked?

The answers come from one listing and the ledger's state. No delivery is opened, nothing is written, and nothing here
decides what a run then loads.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import xxhash

from landing.facts.outcome import DeliveryOutcome, SourceOutcome, describe_deliveries, describe_source
from landing.facts.source import missing_days
from landing.ledger import Ledger
from landing.manifest import Manifest
from landing.pipeline.load import due
from landing.raw.discover import Claim, as_text
from landing.raw.seen import Seen
from landing.storage import Entry


def digest_of(parts: Iterable[object]) -> str:
    return xxhash.xxh3_128_hexdigest("\n".join(map(str, parts)).encode())


class Standing:
    """A source as the ledger has it now. Unlike `status`, it reads no record of the source's history."""

    def __init__(self, ledger: Ledger, manifest: Manifest) -> None:
        self._ledger, self.manifest, self.head = ledger, manifest, ledger.state.head
        self._state = ledger.state.of(manifest.source)
        self.deliveries = self._state.deliveries
        self._damaged = [d.raw.path for d in self.deliveries if d.is_open and d.raw_damaged]

    @cached_property
    def source(self) -> SourceOutcome:
        return describe_source(self._ledger, self.manifest)

    @cached_property
    def current(self) -> list[DeliveryOutcome]:
        """The open deliveries and the last accepted one, with their facts."""
        accepted = sorted((d for d in self.deliveries if d.status == "accepted"), key=lambda d: d.judged_in)
        return describe_deliveries(self._ledger, [*(d for d in self.deliveries if d.is_open), *accepted[-1:]])

    @cached_property
    def digest(self) -> str:
        """Changes with the manifest, a delivery, a decision, or a damaged raw copy that is put back."""
        copies = (entry and entry.fingerprint for entry in map(self._ledger.store.stat, self._damaged))
        deliveries = ((d.landed_in, d.judged_in, d.status) for d in self.deliveries)
        return digest_of([self.manifest.digest, *deliveries, *self._state.waived, *copies])

    @cached_property
    def lateness(self) -> str:
        """Changes when time alone changes a verdict. Freshness by a column reads bronze, so ask this less often."""
        waited_from = self._ledger.clock() - self.manifest.wait
        overdue = (d.id for d in self.deliveries if d.status == "waiting" and d.landed_at <= waited_from)
        verdicts = (fact.status for fact in self.source.facts)
        return digest_of([*verdicts, *missing_days(self._ledger, self.manifest), *overdue])


@dataclass(frozen=True)
class Pending:
    standing: Standing
    work: dict[str, str]
    """Each file that a run would land or judge, with a text that changes when the reason does."""


def pending(ledger: Ledger, manifest: Manifest, claim: Claim) -> Pending:
    # The standing's digest watches damaged raw copies, so they need not be hashed here.
    to_judge = {str(delivery.id): "due" for delivery in due(ledger, manifest, rehash=False)}
    unreadable = {as_text(e.key): e.obstacle for e in claim.obstacles if e.obstacle.startswith("cannot")}
    to_land = {}
    if claim.files or claim.controls:
        unknown = Seen(ledger.store, manifest.source).unknown(claim, ledger.state.of(manifest.source))
        to_land = {file: entry.fingerprint for file, entry, _ in unknown if not _is_settling(entry, manifest)}
    return Pending(Standing(ledger, manifest), to_judge | unreadable | to_land)


def _is_settling(entry: Entry, manifest: Manifest) -> bool:
    """Also while it is too young for the change cache, or it would cost a second run.

    A time ahead of ours is a file server's fast clock, and the run then waits out `settle` itself.
    """
    if entry.written_at is None or (age_seconds := time.time() - entry.written_at) < 0:
        return False
    return age_seconds < manifest.settle.total_seconds() or not Seen.is_reliable(entry)
