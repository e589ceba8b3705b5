"""Which deliveries a page has room for, and in what order. What needs action is the last to be left out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from landing.report.history import Json

_URGENCY = {"rejected": 0, "waiting": 1}
_SETTLED = len(_URGENCY)


@dataclass(frozen=True)
class Room:
    detailed: int = 300
    """Deliveries shown with their whole chain."""
    listed: int = 2_000
    """Deliveries shown at all."""
    entries: int = 200
    """Of any other list."""

    def halved(self) -> "Room":
        return Room(self.detailed // 2, self.listed // 2, max(self.entries // 2, 1))


class Selection:
    def __init__(self, deliveries: Sequence[Json], room: Room) -> None:
        kept = _by_claim_to_room(deliveries)[: room.listed]
        self.listed, self.detailed = len(kept), min(len(kept), room.detailed)
        self._anchors = {_key(d): f"delivery-{number}" for number, d in enumerate(kept[: room.detailed], 1)}
        self._by_source = _by_source(sorted(_newest_first(kept), key=_urgency))

    def of(self, source: str) -> list[Json]:
        """Those that need action, then the rest from the newest."""
        return self._by_source.get(source, [])

    def anchor(self, delivery: Json) -> str | None:
        """Where its chain is shown, if it is."""
        return self._anchors.get(_key(delivery))


def _by_claim_to_room(deliveries: Sequence[Json]) -> list[Json]:
    """Sources take turns, so that a busy one does not crowd out the others."""
    notable_first = sorted(_newest_first(deliveries), key=lambda d: (_urgency(d), not d["decisions"], not d["warned"]))
    turns = [(turn, d) for each in _by_source(notable_first).values() for turn, d in enumerate(each)]
    return [delivery for _, delivery in sorted(turns, key=lambda pair: (_urgency(pair[1]), pair[0]))]


def _newest_first(deliveries: Sequence[Json]) -> list[Json]:
    return sorted(deliveries, key=lambda d: (d["day"], d["file"], d["version"]), reverse=True)


def _by_source(deliveries: Sequence[Json]) -> dict[str, list[Json]]:
    found = defaultdict(list)
    for delivery in deliveries:
        found[delivery["source"]].append(delivery)
    return found


def _urgency(delivery: Json) -> int:
    return _URGENCY.get(delivery["status"], _SETTLED)


def _key(delivery: Json) -> tuple[str, str, int]:
    return delivery["source"], delivery["file"], delivery["version"]
