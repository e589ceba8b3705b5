"""`lake.json`, which says that a place is a lake and in which storage format."""

from contextlib import suppress

import msgspec

from landing.errors import StorageError
from landing.ledger.chain import Damaged, record_key
from landing.storage import KeyTaken, Missing, Store, create, read

MARKER = "lake.json"
FORMAT = 1


class _Marker(msgspec.Struct):
    format: int


def is_lake(store: Store) -> bool:
    """False where nothing has been written yet. Raises for a lake that this release must not touch."""
    try:
        found = msgspec.json.decode(read(store, MARKER), type=_Marker)
    except Missing:
        # The marker is written first, but another run may have written both since it was looked for.
        if store.stat(record_key(1)) and not store.stat(MARKER):
            raise Damaged(MARKER, "is missing") from None
        return False
    except msgspec.DecodeError:
        raise Damaged(MARKER, "does not give a storage format") from None
    if found.format > FORMAT:
        raise StorageError(
            f"The lake at {store.location} is in storage format {found.format}, which is newer than this release "
            f"reads ({FORMAT}). Upgrade landing."
        )
    if found.format < 1:
        raise Damaged(MARKER, "does not give a storage format")
    return True


def mark_as_lake(store: Store) -> None:
    store.prove_create_only()
    with suppress(KeyTaken):
        create(store, MARKER, msgspec.json.encode(_Marker(FORMAT)) + b"\n")
