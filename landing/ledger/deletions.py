"""How far the deleting that a source's purges and erasures order has got. Losing this only has it done again."""

import msgspec

from landing import layout
from landing.storage import Store, read_json, replace


class Deletions(msgspec.Struct):
    record: int = 0
    """Everything that the records up to this one order has been deleted, but for `locked`."""
    locked: dict[str, list[str]] = {}
    """By key, why copies of it cannot be deleted yet."""

    @property
    def remains(self) -> list[str]:
        return [sentence for sentences in self.locked.values() for sentence in sentences]


def read_deletions(lake: Store, source: str) -> Deletions:
    return read_json(lake, layout.deletions_key(source), Deletions)


def write_deletions(lake: Store, source: str, deletions: Deletions) -> None:
    replace(lake, layout.deletions_key(source), msgspec.json.encode(deletions))
