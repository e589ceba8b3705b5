"""What has been told already. It is noted after the telling, so a crash repeats a message and never drops one."""

from typing import TypeVar

import msgspec

from landing.storage import Missing, Store, read, replace

T = TypeVar("T")


def recall(store: Store, name: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(read(store, f"meta/sent/{name}.json"), type=kind)
    except (Missing, msgspec.DecodeError):
        return kind()


def remember(store: Store, name: str, value: object) -> None:
    replace(store, f"meta/sent/{name}.json", msgspec.json.encode(value))
