"""Pieces of a text, known by their offsets, so that they are copied only once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.readers.lines import Offsets

SPACES = " \t\r\n"
MAX_TEXT_BYTES = 2**31 - 1

Codes = NDArray[np.uint8]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Spans:
    """In ascending order, and not overlapping."""

    data: bytes
    starts: Offsets
    ends: Offsets

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, which: Mask | Offsets | slice) -> "Spans":
        return Spans(self.data, np.ascontiguousarray(self.starts[which]), np.ascontiguousarray(self.ends[which]))

    def firsts(self) -> Codes:
        """The first byte of each, which tells what kind of value it is."""
        return self._codes(self.starts)

    def trimmed(self) -> "Spans":
        """Without the white space at their ends."""
        starts, ends = self.starts, self.ends
        firsts = self.firsts()
        if (firsts <= ord(" ")).any():
            starts = np.minimum(starts + (firsts == ord(" ")), ends)  # The usual one space after a colon.
            if (self._codes(starts) <= ord(" ")).any():
                starts = ends - self._lengths_after(pc.ascii_ltrim)
        if (self._codes(ends - 1) <= ord(" ")).any():
            ends = np.maximum(self.starts + self._lengths_after(pc.ascii_rtrim), starts)
        return Spans(self.data, starts, ends)

    def texts(self, absent: Mask | None = None) -> pa.Array:
        """As strings, with nulls in place of the absent ones."""
        # Every other value of this array is wanted; the rest is what lies between them.
        offsets = np.zeros(2 * len(self) + 1, np.int32)
        offsets[1::2], offsets[2::2] = self.starts, self.ends
        pieces = pa.StringArray.from_buffers(2 * len(self), pa.py_buffer(offsets), pa.py_buffer(self.data))
        wanted = pa.array(np.arange(1, len(offsets), 2, dtype=np.int32), mask=absent)
        return pc.take(pieces, wanted, boundscheck=False)

    def packed(self) -> "Spans":
        """In a text that holds nothing else."""
        lengths = self.ends - self.starts
        ends = np.cumsum(lengths)
        data = self.texts().buffers()[2][: ends[-1]].to_pybytes() if len(self) else b""
        return Spans(data, ends - lengths, ends)

    def _codes(self, at: Offsets) -> Codes:
        return np.frombuffer(self.data or b" ", np.uint8).take(at, mode="clip")

    def _lengths_after(self, trim: Callable[[pa.Array, str], pa.Array]) -> Offsets:
        return np.asarray(pc.binary_length(trim(self.texts(), SPACES)), np.int64)
