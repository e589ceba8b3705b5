"""Telling other systems. A failure here never fails a load: it is a notice, and the next run tries again."""

import os
from collections.abc import Iterator

from landing.errors import StorageError
from landing.ledger import Ledger
from landing.manifest import Manifests
from landing.outcome import Outcome

WEBHOOK = "LANDING_ALERT_WEBHOOK"


def notify(ledger: Ledger, known: Manifests, outcome: Outcome) -> Iterator[str]:
    """Send alerts and lineage events. Yield a notice for each thing that could not be told."""
    try:
        if url := os.environ.get(WEBHOOK, "").strip():
            from landing.notify.alerts import send_alerts

            yield from send_alerts(ledger, known, outcome, url)
        if ledger.number and _wants_lineage():
            from landing.notify.lineage import send_lineage

            yield from send_lineage(ledger)
    except StorageError as error:
        yield f"Alerts and lineage are left for the next run. {error}"


def _wants_lineage() -> bool:
    """Go by OpenLineage's own settings. With none of them, its client would print every event."""
    if os.environ.get("OPENLINEAGE_DISABLED", "").lower() == "true":  # Its client would drop them, as if sent.
        return False
    named = any(
        name in ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG") or name.startswith("OPENLINEAGE__") for name in os.environ
    )
    return named or any(map(os.path.exists, ("openlineage.yml", os.path.expanduser("~/.openlineage/openlineage.yml"))))
