"""What the ledger's records tell and its state does not keep: decisions, retries and changes of manifest."""

from collections import defaultdict
from collections.abc import Container
from datetime import datetime
from typing import Any

from landing.ledger import Decided, DeliveryId, Judged, Ledger, Replaced

Json = dict[str, Any]


def identify(delivery: DeliveryId) -> Json:
    return {"source": delivery.source, "file": delivery.file, "version": delivery.version}


class History:
    """Every list is oldest first."""

    def __init__(self, ledger: Ledger, sources: Container[str]) -> None:
        self.judgements: dict[DeliveryId, list[Json]] = defaultdict(list)
        self.decisions: dict[DeliveryId, list[Json]] = defaultdict(list)
        self.replaced_by: dict[DeliveryId, DeliveryId] = {}
        self.manifests: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
        """By source: when each run of judgements under one manifest began, and that manifest's digest."""
        for record in ledger.records():
            for event in record.events:
                match event:
                    case Judged() if event.delivery.source in sources:
                        self._note_judgement(event, record.at)
                    case Decided() if event.delivery.source in sources:
                        self._note_decision(event, record.at)
                    case Replaced():
                        self.replaced_by[event.delivery] = event.by

    def _note_judgement(self, event: Judged, at: datetime) -> None:
        self.judgements[event.delivery].append(
            {
                "at": at.isoformat(),
                "status": event.status,
                "schema_version": event.schema_version,
                "manifest_sha256": event.manifest,
                "failed": [fact.name for fact in event.facts if fact.status == "fail"],
            }
        )
        used = self.manifests[event.delivery.source]
        if not used or used[-1][1] != event.manifest:
            used.append((at, event.manifest))

    def _note_decision(self, event: Decided, at: datetime) -> None:
        said = {"action": event.action, "by": event.by, "reason": event.reason, "os_user": event.os_user}
        self.decisions[event.delivery].append(identify(event.delivery) | said | {"at": at.isoformat()})
