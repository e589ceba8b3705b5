"""Loading: every delivery of a source that is new, or has a reason to be judged again."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from landing.ledger import Delivery, Ledger
from landing.manifest import Manifest
from landing.pipeline.contract import require_version
from landing.pipeline.controls import controls_of
from landing.pipeline.run import Run
from landing.pipeline.work import work_through

if TYPE_CHECKING:
    from landing.pipeline.workbench import Workbench


def load(run: Run, source: str, manifests: Mapping[str, Manifest]) -> None:
    for parent in manifests[source].parents:  # A new major version's folder must be filled before it is looked into.
        accepted = (d for d in run.ledger.state.of(parent).deliveries if d.status == "accepted")
        if parent != source and not all(manifests[parent].has_major_of(d.schema_version) for d in accepted):
            _load(run, parent, manifests)
    _load(run, source, manifests)


def _load(run: Run, source: str, manifests: Mapping[str, Manifest]) -> None:
    ledger, manifest = run.ledger, manifests[source]

    def drafter(workbench: "Workbench") -> Callable[[list[Delivery]], None]:
        from landing.pipeline.judge import Judge

        judge = Judge(ledger, source, manifests, workbench)

        def draft(batch: list[Delivery]) -> None:
            # A later version may have closed one since the plan was made.
            for judgement in judge.judge([delivery for delivery in batch if delivery.status != "replaced"]):
                judge.draft(judgement)

        return draft

    def plan() -> list[list[Delivery]]:
        require_version(ledger, manifest)
        return in_batches(run, f"Loading {source}", due(ledger, manifest), manifest)

    work_through(run, plan, drafter, lambda batch: run.handled.update(delivery.id for delivery in batch))


def in_batches(run: Run, label: str, deliveries: Sequence[Delivery], manifest: Manifest) -> list[list[Delivery]]:
    if deliveries:
        run.progress.begin(label, sum(delivery.raw.content.size_bytes for delivery in deliveries))
    return [*run.batches(deliveries, lambda d: d.raw.content.size_bytes, lambda d: manifest.identity_of(d.id.file))]


def due(ledger: Ledger, manifest: Manifest, *, rehash: bool = True) -> list[Delivery]:
    """First what a new major version has to read again, then the open deliveries in name order.

    Of one identity, new versions come first, then retries from the newest, which if it passes closes the older.
    Each waits for the next round of names, since a batch can hold only one of them.
    """
    deliveries = ledger.state.of(manifest.source).deliveries
    stale = {
        version for version in {d.schema_version for d in deliveries} if version and not manifest.has_major_of(version)
    }
    refill = [d for d in deliveries if d.status == "accepted" and d.schema_version in stale] if stale else []
    found = [
        d for d in deliveries if d.is_open and (_is_due(ledger, d, manifest) or (rehash and _is_restored(ledger, d)))
    ]
    rounds: Counter[str] = Counter()
    places = {}
    for delivery in [d for d in found if not d.judged_in] + [d for d in reversed(found) if d.judged_in]:
        identity = manifest.identity_of(delivery.id.file)
        places[delivery.id] = rounds[identity], delivery.id.file
        rounds[identity] += 1
    return refill + sorted(found, key=lambda delivery: places[delivery.id])


def _is_due(ledger: Ledger, delivery: Delivery, manifest: Manifest) -> bool:
    return (
        delivery.manifest != manifest.digest
        or delivery.controls_seen != len(controls_of(delivery, ledger.state.of(manifest.source), manifest))
        or (delivery.status == "waiting" and ledger.clock() >= delivery.landed_at + manifest.wait)
    )


def _is_restored(ledger: Ledger, delivery: Delivery) -> bool:
    raw = delivery.raw
    return delivery.raw_damaged and ledger.holds(raw.path, raw.content, raw.version_id)
