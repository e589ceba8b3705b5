"""Finds the outermost brackets, commas and colons of JSON text with numpy, so that Python never loops over bytes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landing.readers.json.byte_ranges import Codes, Mask
from landing.readers.lines import Offsets

WINDOW_BYTES = 1 << 19


class StructuralIndex(NamedTuple):
    """The brackets of the outermost values, and the commas and colons directly within them."""

    offsets: Offsets
    codes: Codes
    too_deep: int | None
    """The offset of the first bracket past the nesting limit."""


class Scanner:
    """Builds the structural index of one text, which it takes in pieces that may end anywhere."""

    def __init__(self, nesting: int) -> None:
        self._nesting = nesting
        self._depth, self._in_string, self._in_escape = 0, False, False

    def scan(self, data: bytes) -> Iterator[StructuralIndex]:
        """Yield the index of the next piece a window at a time, so that a huge nested value takes little memory."""
        for start in range(0, len(data), WINDOW_BYTES):
            offsets, codes = self.marks(data[start : start + WINDOW_BYTES])
            yield self._outermost(offsets + start, codes)

    def marks(self, window: bytes) -> tuple[Offsets, Codes]:
        """Return the offsets and the codes of the next window's brackets, commas and colons, at every depth."""
        codes = np.frombuffer(window, np.uint8)
        quotes = codes == ord('"')
        if self._in_escape or b"\\" in window:
            self._clear_escaped(quotes, codes == ord("\\"))
        offsets = np.flatnonzero(self._outside_strings(quotes, _is_structural(codes)))
        return offsets, codes.take(offsets, mode="clip")

    def _clear_escaped(self, quotes: Mask, backslashes: Mask) -> None:
        """Clear the escaped characters from both masks, so that every quote that is left opens or closes a string."""
        if self._in_escape:
            quotes[0] = backslashes[0] = False
        at = np.flatnonzero(backslashes[:-1] & (quotes | backslashes)[1:])
        # In a run of backslashes, the first escapes the second, the third the fourth, and so on.
        run_starts = np.maximum.accumulate(np.where(np.diff(at, prepend=-1) > 1, at, 0))
        escaped = at[(at - run_starts) & 1 == 0] + 1
        quotes[escaped] = backslashes[escaped] = False
        self._in_escape = bool(backslashes[-1])

    def _outside_strings(self, quotes: Mask, structural: Mask) -> Mask:
        """Clear the mask inside strings.

        A byte is in a string if an odd number of quotes come before it, which is worked out for 64 bytes at a time.
        """
        inside = _bits(quotes)
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        odd = inside >> 63
        odd_after = np.bitwise_xor.accumulate(odd) ^ np.uint64(self._in_string)
        inside ^= -(odd_after ^ odd)
        self._in_string = bool(odd_after[-1])
        return np.unpackbits((_bits(structural) & ~inside).view(np.uint8), bitorder="little").view(np.bool_)

    def _outermost(self, offsets: Offsets, codes: Codes) -> StructuralIndex:
        brackets = np.flatnonzero(codes > ord(":"))
        closes = (codes[brackets] | 32) == ord("}")
        depths = np.cumsum(np.append(self._depth, 1 - 2 * closes))  # Before the first bracket, then after each.
        self._depth = int(depths[-1])
        if depths.max() <= 1:
            return StructuralIndex(offsets, codes, None)
        too_deep = brackets[depths[1:] > self._nesting]
        wanted = np.repeat(depths <= 1, np.diff(brackets, prepend=0, append=len(codes)))
        wanted[brackets[closes]] = depths[:-1][closes] <= 1
        return StructuralIndex(offsets[wanted], codes[wanted], int(offsets[too_deep[0]]) if len(too_deep) else None)


def _is_structural(codes: Codes) -> Mask:
    braces = codes | 32  # This turns square brackets into curly ones.
    structural: Mask = (codes == ord(",")) | (codes == ord(":")) | (braces == ord("{")) | (braces == ord("}"))
    return structural


def _bits(mask: Mask) -> NDArray[np.uint64]:
    packed = np.packbits(mask, bitorder="little")
    return np.concatenate((packed, np.zeros(-len(packed) % 8, np.uint8))).view("<u8")
