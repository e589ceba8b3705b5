"""Facts about a source as a whole. They are judged when asked for, and never recorded."""

from landing.facts.wording import count
from landing.ledger import Fact, Ledger
from landing.manifest import Manifest


def source_facts(ledger: Ledger, manifest: Manifest) -> tuple[Fact, ...]:
    return (arrived(ledger, manifest),)


def arrived(ledger: Ledger, manifest: Manifest) -> Fact:
    if deliveries := ledger.state.of(manifest.source).deliveries:
        last = f"{deliveries[-1].landed_at:%Y-%m-%d %H:%M} UTC"
        return Fact.passed("arrived", f"{count(len(deliveries), 'delivery', 'deliveries')}, the last on {last}.")
    return Fact.warned("arrived", f"Nothing that matches {manifest.files} has come. Check `files` and the inbox.")
