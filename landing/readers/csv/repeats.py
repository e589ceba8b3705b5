"""Finds repeats of the header among the rows, as in files that were joined."""

from collections.abc import Sequence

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
        words = [*header.cells, *self._names.spellings]
        self._words = self._plain(pa.array(words, pa.string()))
        # However a name is written, it has a byte as high as this, which is a letter if it has any.
        self._low_byte = min(min(max(word.encode().upper() + b"\0"), ord("A")) for word in self._words.to_pylist())
        self._figures = [
            header.match.columns[c.name]
            for c in manifest.file_columns
            if c.kind in _FIGURES and c.name in header.match.columns
        ]
        letters = "".join(words) + self._padding
        self._header_bytes = np.arange(256) > 127
        self._header_bytes[list({*(letters.lower() + letters.upper()).encode(), *header.dialect.delimiter})] = True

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
            known = pc.is_in(self._plain(columns[position].take(suspects)), self._words)
            suspects = suspects[known.to_numpy(zero_copy_only=False)]
        cells = zip(*(column.take(suspects).fill_null("").to_pylist() for column in columns), strict=True)
        return [row for row, names in zip(suspects.tolist(), cells, strict=True) if self._is_header(names)]

    def _plain(self, names: pa.Array) -> pa.Array:
        return pc.utf8_lower(pc.utf8_trim(names, self._padding))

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


def _highest_byte(cells: pa.Array) -> int:
    return int(np.frombuffer(cells.buffers()[2] or b"", np.uint8).max(initial=0))
