"""Pieces of a text, held as offsets so that their bytes are copied only once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.readers.lines import Offsets

SPACES = " \t\r\n"
MAX_TEXT_BYTES = 2**31 - 1
# Up to this many spaces, as after a colon or in CRLF, are stepped over. That is cheaper than having Arrow trim a copy.
_USUAL_SPACES = 2

Codes = NDArray[np.uint8]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class ByteRanges:
    """Ranges of one text, in ascending order and not overlapping."""

    data: bytes
    starts: Offsets
    ends: Offsets

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Mask | Offsets) -> "ByteRanges":
        return ByteRanges(self.data, self.starts[which], self.ends[which])

    def firsts(self) -> Codes:
        """Return the first byte of each range, which tells what kind of JSON value it is."""
        return self._codes(self.starts)

    def trimmed(self) -> "ByteRanges":
        """Return the ranges without the white space at their ends."""
        starts, ends = self.starts, self.ends
        for _ in range(_USUAL_SPACES + 1):
            firsts, lasts = self._codes(starts), self._codes(ends - 1)
            if np.minimum(firsts, lasts).min(initial=255) > ord(" "):
                return ByteRanges(self.data, starts, ends)
            leading, trailing = _is_space(firsts), _is_space(lasts)
            if not ((leading | trailing) & (starts < ends)).any():
                return ByteRanges(self.data, starts, ends)
            starts = np.minimum(starts + leading, ends)
            ends = np.maximum(ends - trailing, starts)
        texts = self.texts()
        starts = self.ends - _lengths(pc.ascii_ltrim(texts, SPACES))
        return ByteRanges(self.data, starts, np.maximum(self.starts + _lengths(pc.ascii_rtrim(texts, SPACES)), starts))

    def texts(self, absent: Mask | None = None) -> pa.Array:
        """Return the ranges as Arrow strings, with nulls where `absent` is set."""
        # Every other value of this array is wanted; the rest is what lies between them.
        offsets = np.zeros(2 * len(self) + 1, np.int32)
        offsets[1::2], offsets[2::2] = self.starts, self.ends
        pieces = pa.StringArray.from_buffers(2 * len(self), pa.py_buffer(offsets), pa.py_buffer(self.data))
        wanted = pa.array(np.arange(1, len(offsets), 2, dtype=np.int32), mask=absent)
        return pc.take(pieces, wanted, boundscheck=False)

    def packed(self) -> "ByteRanges":
        """Return the same ranges in a new text that holds nothing else."""
        lengths = self.ends - self.starts
        ends = np.cumsum(lengths)
        data = self.texts().buffers()[2][: ends[-1]].to_pybytes() if len(self) else b""
        return ByteRanges(data, ends - lengths, ends)

    def _codes(self, at: Offsets) -> Codes:
        return np.frombuffer(self.data or b" ", np.uint8).take(at, mode="clip")


def _is_space(codes: Codes) -> Mask:
    return np.asarray((codes == ord(" ")) | (codes == ord("\n")) | (codes == ord("\r")) | (codes == ord("\t")))


def _lengths(texts: pa.Array) -> Offsets:
    return np.asarray(pc.binary_length(texts), np.int64)
