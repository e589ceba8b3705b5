"""A delivery's opening: a short digest of its first two records, which suggests the deliveries to compare it with."""

from collections.abc import Sequence

import xxhash

from landing.readers import Block


def first_records(block: Block) -> tuple[int, ...]:
    """Return the digests of a block's first two rows."""
    texts = block.texts(range(min(len(block.lines), 2))) if len(block.lines) else ()
    return tuple(xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in texts)


def opening_of(digests: Sequence[int]) -> str:
    """Return what `Judged.opening` holds, or nothing for a delivery of fewer than two records."""
    return xxhash.xxh32_hexdigest(repr([*digests[:2]]).encode()) if len(digests) > 1 else ""
