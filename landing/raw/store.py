"""The only way to open a raw copy. It reads the version that the ledger recorded, and says how a copy is damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from landing.errors import StorageError
from landing.ledger import Damaged, RawCopy
from landing.storage import DigestingReader, Missing, Store, holds


class RawDamaged(Damaged):
    """A raw copy is missing, or does not have the bytes that were landed."""


def open_raw(lake: Store, raw: RawCopy) -> BinaryIO:
    """Open a raw copy without checking its bytes."""
    try:
        return lake.open(raw.path, version_id=raw.version_id)
    except Missing:
        raise RawDamaged(raw.path, "is missing") from None


@contextmanager
def verified_raw(lake: Store, raw: RawCopy, *, is_just_sealed: bool = False) -> Iterator[BinaryIO]:
    """Open a raw copy, and on leaving raise RawDamaged unless all of it has the recorded digests.

    That also takes the place of any error that reading the wrong bytes has caused. A copy that this command has just
    sealed, by writing the bytes whose SHA-256 it took, is held against its size and its checksum alone.
    """
    with open_raw(lake, raw) as stream:
        reader = DigestingReader(stream, raw.content.sha256 if is_just_sealed else "")
        try:
            yield cast(BinaryIO, reader)
        except Exception as error:
            if isinstance(error, StorageError) or reader.content() == raw.content:
                raise
        if reader.content() != raw.content:
            raise RawDamaged(raw.path, "has been changed")


def is_intact(lake: Store, raw: RawCopy) -> bool:
    return holds(lake, raw.path, raw.content, raw.version_id)
