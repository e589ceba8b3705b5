"""Loading: every delivery of a source that is new, or has a reason to be judged again."""

from contextlib import closing, suppress

from landing.ledger import Delivery, Ledger, Overtaken
from landing.manifest import Manifest
from landing.pipeline.controls import controls_of
from landing.pipeline.judge import Judge
from landing.pipeline.run import Run, batches
from landing.pipeline.workbench import Workbench
from landing.storage import Missing, digest, sha256


def load(run: Run, manifest: Manifest) -> None:
    with closing(Workbench(run)) as workbench:
        while True:
            with suppress(Overtaken):
                return _load_due(run, manifest, workbench)


def _load_due(run: Run, manifest: Manifest, workbench: Workbench) -> None:
    queue = due(run.ledger, manifest)
    if not queue:
        return
    judge = Judge(run.ledger, manifest, workbench)
    run.progress.begin(f"Loading {manifest.source}", sum(d.raw.content.size_bytes for d in queue))
    for batch in batches(queue, lambda d: d.raw.content.size_bytes, lambda d: d.id.file):
        for delivery in batch:
            if delivery.is_open:  # A later version may have closed it since the queue was made.
                judge.draft(judge.judge(delivery))
        workbench.commit()
        run.handled.update(delivery.id for delivery in batch)


def due(ledger: Ledger, manifest: Manifest) -> list[Delivery]:
    """In name order. Of one name, new versions come first, then retries from the newest, which closes the older."""
    seal = sha256(manifest.text.encode())
    found = [d for d in ledger.state.of(manifest.source).deliveries if d.is_open and _is_due(ledger, d, manifest, seal)]
    return sorted(found, key=lambda d: (d.id.file, d.judged_in > 0, -d.id.version if d.judged_in else d.id.version))


def _is_due(ledger: Ledger, delivery: Delivery, manifest: Manifest, seal: str) -> bool:
    return (
        delivery.manifest != seal
        or delivery.controls_seen != len(controls_of(delivery, ledger.state.of(manifest.source), manifest))
        or (delivery.status == "waiting" and ledger.clock() >= delivery.landed_at + manifest.wait)
        or (delivery.raw_damaged and _is_restored(ledger, delivery))
    )


def _is_restored(ledger: Ledger, delivery: Delivery) -> bool:
    with suppress(Missing), ledger.store.open(delivery.raw.path, version_id=delivery.raw.version_id) as stream:
        return digest(stream) == delivery.raw.content
    return False
