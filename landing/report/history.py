"""What the ledger's records tell and its state does not keep: decisions, retries and changes of manifest."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from landing.ledger import Decided, DeliveryId, Judged, Ledger, Record, Replaced, Waived
from landing.ledger.records import Erased, Held, Purged, Removal

Json = dict[str, Any]


def identify(delivery: DeliveryId) -> Json:
    return {"source": delivery.source, "file": delivery.file, "version": delivery.version}


@dataclass
class Decision:
    """All that one command decided, however many deliveries and records it took."""

    source: str
    action: str
    by: str
    reason: str
    os_user: str
    at: datetime
    day: date | None = None
    """The one that was waived."""
    deliveries: list[DeliveryId] = field(default_factory=list)
    overridden: set[str] = field(default_factory=set)
    case: str = ""
    """Of a legal hold or its release."""
    files: str = ""
    """What that hold covers. Empty for the whole source."""
    records: int = 0
    """How many were erased."""

    def signature(self) -> Json:
        message = {"action": self.action, "by": self.by, "reason": self.reason, "os_user": self.os_user}
        return message | {"at": self.at.isoformat()}

    def to_json(self) -> Json:
        return self.signature() | {
            "source": self.source,
            "day": self.day and self.day.isoformat(),
            "deliveries": [*map(identify, self.deliveries)],
            "overridden": sorted(self.overridden),
            **({"case": self.case, "files": self.files} if self.case else {}),
            **({"records": self.records} if self.action == "erase" else {}),
        }


class History:
    """Every list is oldest first."""

    def __init__(self, ledger: Ledger, sources: Container[str]) -> None:
        self.judgements: dict[DeliveryId, list[Json]] = defaultdict(list)
        self.decisions: list[Decision] = []
        self.decisions_on: dict[DeliveryId, list[Decision]] = defaultdict(list)
        self.overridden: dict[DeliveryId, list[str]] = defaultdict(list)
        """The facts that failed in a delivery's last judgement, and that a decision set aside."""
        self.replaced_by: dict[DeliveryId, DeliveryId] = {}
        self.manifests: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
        """By source: when each run of judgements under one manifest began, and that manifest's digest."""
        self._by_command: dict[tuple[str, ...], Decision] = {}
        for record in ledger.records():
            for event in record.events:
                match event:
                    case Judged() if event.delivery.source in sources:
                        self._note_judgement(event, record)
                    case Decided() if event.delivery.source in sources:
                        self._note_decision(event, event.action, record)
                    case Purged() if event.source in sources:
                        self._note_decision(event, "expire" if event.expired else "purge", record)
                    case Erased() if event.source in sources:
                        self._note_decision(event, "erase", record).records += event.records
                    case Held() if event.source in sources:
                        signed = ("release" if event.released else "hold", event.by, event.reason, event.os_user)
                        self.decisions.append(
                            Decision(event.source, *signed, record.at, case=event.case, files=event.files)
                        )
                    case Waived() if event.source in sources:
                        message = (event.by, event.reason, event.os_user)
                        self.decisions.append(Decision(event.source, "waive", *message, record.at, event.day))
                    case Replaced():
                        self.replaced_by[event.delivery] = event.by

    def _note_judgement(self, event: Judged, record: Record) -> None:
        self.judgements[event.delivery].append(
            {
                "at": record.at.isoformat(),
                "status": event.status,
                "schema_version": event.schema_version,
                "manifest_sha256": event.manifest,
                "failed": [fact.name for fact in event.facts if fact.status == "fail"],
            }
        )
        overridden = [fact.name for fact in event.facts if fact.policy and fact.status == "warn"]
        self.overridden[event.delivery] = overridden
        if overridden and (decisions := self.decisions_on[event.delivery]) and decisions[-1].action == "accept":
            decisions[-1].overridden.update(overridden)
        used = self.manifests[event.delivery.source]
        if not used or used[-1][1] != event.manifest:
            used.append((record.at, event.manifest))

    def _note_decision(self, event: Decided | Removal, action: str, record: Record) -> Decision:
        message = (event.delivery.source, action, event.by, event.reason, event.os_user)
        if (command := (record.batch_id, *message)) not in self._by_command:
            self._by_command[command] = Decision(*message, record.at)
            self.decisions.append(self._by_command[command])
        self._by_command[command].deliveries.append(event.delivery)
        self.decisions_on[event.delivery].append(self._by_command[command])
        return self._by_command[command]
