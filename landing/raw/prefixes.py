"""Whether a file only grew: which earlier files it starts with, byte for byte."""

from collections.abc import Collection
from contextlib import suppress

from landing.ledger import RawCopy
from landing.storage import Content, Digester, Missing, Store
from landing.storage.digests import CHUNK_BYTES


def starts_with(lake: Store, raw: RawCopy, earlier: Collection[Content]) -> set[Content]:
    """One pass, as far as the longest of them. An empty file is the start of nothing."""
    starts = {raw.content}
    if sizes := sorted({content.size_bytes for content in earlier if 0 < content.size_bytes < raw.content.size_bytes}):
        digester = Digester()
        with suppress(Missing), lake.open(raw.path, version_id=raw.version_id) as stream:  # `checksum` says if it is.
            for size_bytes in sizes:
                while (left := size_bytes - digester.size_bytes) and (chunk := stream.read(min(left, CHUNK_BYTES))):
                    digester.update(chunk)
                starts.add(digester.content())
    return {content for content in earlier if content in starts and content.size_bytes}
