"""One inbox file into raw: read once to learn what it is, and again to copy it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

import xxhash

from landing.errors import StorageError
from landing.ledger import Delivery, RawCopy
from landing.storage import Changed, Content, Digester, Entry, KeyTaken, Missing, Store, Unavailable
from landing.storage.digests import CHUNK_BYTES

_LONGEST_NAME_BYTES = 255


class Unreadable(StorageError):
    """One inbox file cannot be read. The others still can."""


class Surveyed(NamedTuple):
    content: Content
    extends: tuple[int, ...]


def survey(inbox: Store, entry: Entry, earlier: Sequence[Delivery], advance: Callable[[int], None]) -> Surveyed:
    """The file's digests, and which of these earlier versions it starts with."""
    sizes = sorted({delivery.raw.content.size_bytes for delivery in earlier} - {0}, reverse=True)
    digester, starts = Digester(), set()
    for chunk in _chunks(inbox, entry):
        advance(len(chunk))
        while sizes and (cut := sizes[-1] - digester.size_bytes) <= len(chunk):
            digester.update(chunk[:cut])
            starts.add(digester.content())
            chunk = chunk[cut:]
            sizes.pop()
        digester.update(chunk)
    return Surveyed(digester.content(), tuple(d.id.version for d in earlier if d.raw.content in starts))


def raw_path(source: str, file: str, content: Content, at: datetime) -> str:
    return f"raw/{source}/{at:%Y/%m/%d}/{content.sha256[:32]}/{_storable(PurePosixPath(file).name)}"


def _storable(name: str) -> str:
    """A key in a bucket can be what no file's name can, and a lake must stay fit to copy to a disk."""
    data = name.replace("\0", "_").encode()
    return data[-_LONGEST_NAME_BYTES:].decode(errors="ignore")  # The ending tells the format.


def copy(
    inbox: Store, entry: Entry, content: Content, lake: Store, path: str, advance: Callable[[int], None]
) -> RawCopy:
    """Raises Changed, and leaves nothing in raw, unless the bytes are the surveyed ones."""
    with closing(lake.begin(path)) as upload:
        checksum = xxhash.xxh3_128()
        for chunk in _chunks(inbox, entry):
            advance(len(chunk))
            checksum.update(chunk)
            upload.write(chunk)
        if checksum.hexdigest() != content.xxh128:
            raise Changed(f"{entry.key} changed while it was being copied.")
        try:
            return RawCopy(path, content, upload.create())
        except KeyTaken:  # The path holds the digest, so these are the same bytes. Loading checks that.
            return RawCopy(path, content, lake.version_id(path))


def _chunks(inbox: Store, entry: Entry) -> Iterator[bytes]:
    """The listed file's bytes. Raises Missing or Changed unless it is the same from before to after."""
    try:
        with inbox.open(entry.key, fingerprint=entry.fingerprint) as stream:
            left = entry.size_bytes
            while left and (chunk := stream.read(min(CHUNK_BYTES, left))):
                left -= len(chunk)
                yield chunk
        if entry.written_at is not None:
            inbox.open(entry.key, fingerprint=entry.fingerprint).close()
    except (Missing, Changed, Unavailable):
        raise
    except StorageError as error:
        raise Unreadable(str(error)) from None
    if left:
        raise Changed(f"{entry.key} is shorter than when it was listed.")
