"""Whether two files have the same records in the same places."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import closing, suppress
from typing import Any, BinaryIO

import numpy as np
import xxhash

from landing.bronze.convert import open_blocks
from landing.bronze.threads import in_threads
from landing.facts.measures.hashing import offsets
from landing.ledger import Part
from landing.manifest import Manifest
from landing.privacy.records import Cells
from landing.readers import Unacceptable


def digest_records(
    stream: BinaryIO, part: Part, manifest: Manifest, but: Collection[int] = ()
) -> "RecordDigest | None":
    """Return the digest of a file's records without those on these lines, or None if it cannot be read."""
    stream.seek(0)
    digest, parses = RecordDigest(), open_blocks(stream, part, manifest)[1]
    with suppress(Unacceptable), closing(in_threads(lambda parse: Cells(parse(), manifest), parses)) as blocks:
        for cells in blocks:
            digest.add(cells, but)
        return digest
    return None


class RecordDigest:
    """A digest of records, with their places and their cells, that does not depend on how they are cut into blocks."""

    def __init__(self) -> None:
        self._streams: dict[object, Any] = defaultdict(xxhash.xxh3_128)
        self.left_out: set[int] = set()
        """The lines of the records that `add` was told to leave out."""

    def add(self, cells: Cells, but: Collection[int] = ()) -> None:
        """Take in a block, without the records on these lines."""
        block = cells.block
        is_kept = ~np.isin(block.lines, [*but])
        self.left_out.update(block.lines[~is_kept].tolist(), (row.line for row in block.broken if row.line in but))
        self._streams["rows"].update(block.lines[is_kept].astype(np.int64))
        for row in (row for row in block.broken if row.line not in but):
            self._streams["broken"].update(repr((row.line, row.text)).encode())
        for name, texts in cells.texts.items():
            wanted = is_kept & texts.is_valid().to_numpy(zero_copy_only=False) if texts.null_count else is_kept
            if len(kept := texts if wanted.all() else texts.filter(wanted)):
                edges = offsets(kept)
                self._streams[name, "lines"].update(block.lines[wanted].astype(np.int64))
                self._streams[name, "sizes"].update(np.diff(edges))
                self._streams[name, "text"].update(kept.buffers()[2][edges[0] : edges[-1]])

    def result(self) -> str:
        empty = xxhash.xxh3_128_hexdigest(b"")
        digests = sorted((repr(name), stream.hexdigest()) for name, stream in self._streams.items())
        return xxhash.xxh3_128_hexdigest(repr([each for each in digests if each[1] != empty]).encode())
