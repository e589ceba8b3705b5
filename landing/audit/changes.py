"""Which deliveries the records after a noted head have changed. A valid chain says nothing of what was appended."""

from collections import defaultdict
from dataclasses import dataclass

from landing.facts.wording import count
from landing.ledger import Decided, DeliveryId, Judged, Landed, Replaced, log
from landing.ledger.records import Disputed, Erased, Purged, Removal
from landing.storage import Store

_DECISIONS = {"accept": "overruled", "withdraw": "withdrawn", "reload": "reloaded"}


@dataclass(frozen=True)
class Change:
    source: str
    file: str
    version: int
    is_new: bool
    """It landed after the head."""
    what: list[str]


def changes_since(store: Store, head: int, last: int) -> list[Change]:
    """Return what the records after number `head` did to each delivery, with the older deliveries first."""
    found: dict[DeliveryId, list[str]] = defaultdict(list)
    for number in range(head + 1, last + 1):
        record = log.read_record(store, number)[0]
        for event in record.events:
            match event:
                case Landed():
                    found[event.delivery].append("landed")
                case Judged():
                    found[event.delivery].append(event.status)
                case Replaced():
                    found[event.delivery].append("replaced")
                case Disputed() if event.cause:
                    found[event.delivery].append("contradicted by its control file")
                case Purged():
                    found[event.delivery].append(f"purged by {event.by}")
                case Erased():
                    records = count(event.records, "record")
                    found[event.delivery].append(f"rewritten without {records} that {event.by} had erased")
                case Decided():
                    found[event.delivery].append(f"{_DECISIONS[event.action]} by {event.by}")
        explained = {
            event.delivery for event in record.events if isinstance(event, Judged | Replaced | Decided | Removal)
        }
        for delivery in {output.delivery for output in record.outputs} - explained:
            found[delivery].append("written again")
    changes = (Change(id.source, id.file, id.version, what[0] == "landed", what) for id, what in sorted(found.items()))
    return sorted(changes, key=lambda change: change.is_new)
