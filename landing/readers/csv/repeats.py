"""Finds repeats of the header among the rows, as in files that were joined."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.manifest import Manifest
from landing.manifest.types import NUMBERS
from landing.readers.csv.header import Header
from landing.readers.csv.records import Records
from landing.readers.names import Names

_OPENING_BYTES = 4
_FIGURES = (*NUMBERS, "date")


class Repeats:
    """Finds the rows that repeat the header.

    Most blocks have a column of figures without one letter, and so have none. In the others, the rows are narrowed down
    by their first bytes and then column by column, so that Python sees only likely headers.
    """

    def __init__(self, header: Header, manifest: Manifest) -> None:
        self._header, self._names = header, Names(manifest)
        self._padding = " \t\r\n\xa0\ufeff" + (manifest.format.quote or "")
        self._words, self._header_bytes, self._low_byte = _traits(
            (*header.cells, *self._names.spellings), self._padding, header.dialect.delimiter
        )
        places = header.match.columns
        self._figures = [places[c.name] for c in manifest.file_columns if c.name in places and c.kind in _FIGURES]

    def find(self, records: Records, rows: NDArray[np.int64], columns: list[pa.Array]) -> list[int]:
        """Return the positions in `columns` that repeat the header. `rows` gives the record at each position."""
        if not self._header.span or any(_highest_byte(columns[at]) < self._low_byte for at in self._figures):
            return []
        codes = np.frombuffer(records.data, np.uint8)
        suspects, starts, lasts = np.arange(len(rows)), records.starts.take(rows), records.starts.take(rows + 1) - 1
        for offset in range(_OPENING_BYTES):
            if not (kept := self._header_bytes.take(codes.take(np.minimum(starts + offset, lasts)))).all():
                suspects, starts, lasts = suspects[kept], starts[kept], lasts[kept]
        for position in self._header.match.columns.values():
            if not len(suspects):
                return []
            known = pc.is_in(_plain(columns[position].take(suspects), self._padding), self._words)
            suspects = suspects[known.to_numpy(zero_copy_only=False)]
        cells = zip(*(column.take(suspects).fill_null("").to_pylist() for column in columns), strict=True)
        return [row for row, names in zip(suspects.tolist(), cells, strict=True) if self._is_header(names)]

    def _is_header(self, cells: Sequence[str]) -> bool:
        """Return whether the cells are the header's names, in any order or letter case.

        A single name could well be a value, so it counts only if it is spelled exactly as in the header.
        """
        first, *others = cells
        if first.startswith("\ufeff"):  # The BOM of a joined file hides the quote that opens its first name.
            first = first.strip(self._padding)
        names, known = [first, *others], len(self._header.match.columns)
        if known == 1:
            return [name.strip() for name in names] == [name.strip() for name in self._header.cells]
        match = self._names.match(names)
        return match.ok and len(match.columns) >= known


@lru_cache(maxsize=16)
def _traits(names: tuple[str, ...], padding: str, delimiter: bytes) -> tuple[pa.Array, NDArray[np.bool_], int]:
    """Return the names as they are compared, which bytes a header can have, and a byte that each name reaches."""
    words, letters = _plain(pa.array(names, pa.string()), padding), "".join(names) + padding
    header_bytes = np.arange(256) > 127
    header_bytes[list({*(letters.lower() + letters.upper()).encode(), *delimiter})] = True
    highest = (max(word.encode().upper(), default=0) for word in words.to_pylist())
    return words, header_bytes, min(ord("A"), *highest)


def _plain(names: pa.Array, padding: str) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim(names, padding))


def _highest_byte(cells: pa.Array) -> int:
    return int(np.frombuffer(cells.buffers()[2] or b"", np.uint8).max(initial=0))
