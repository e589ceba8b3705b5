"""A column's text as numpy sees it, and what a parser makes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

Mask = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Numbers = NDArray[Any]

SPACES = " \t"
ZERO = ord("0")


class Cells:
    """Views on the buffers of a string or binary array. Its nulls are not seen."""

    def __init__(self, array: pa.Array) -> None:
        _, offsets, data = array.buffers()
        edges = np.frombuffer(offsets, np.int32, len(array) + 1, 4 * array.offset)
        self.array = array
        self.data: Bytes = np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]
        self.edges: Numbers = edges - edges[0] if edges[0] else edges
        self.lengths: Numbers = edges[1:] - edges[:-1]

    def __len__(self) -> int:
        return len(self.lengths)

    def filter(self, chosen: Mask) -> "Cells":
        return Cells(self.array.filter(to_arrow(chosen, pa.bool_())))

    def first_bytes(self) -> Bytes:
        """No cell may be empty."""
        return self.data.take(self.edges[:-1])

    def last_bytes(self) -> Bytes:
        """No cell may be empty."""
        return self.data.take(self.edges[1:] - 1)

    def windows(self, width: int, ends: Numbers) -> Bytes:
        """The `width` bytes before each of `ends`, which in a short cell include its neighbour's.

        Each cell is a column, so that one operation on a row does the same place in all cells.
        """
        if len(self.data) == width * len(self) and (ends == self.edges[1:]).all() and (self.lengths == width).all():
            return self.data.reshape(-1, width).T.copy()
        padded = np.concatenate((np.zeros(width, np.uint8), self.data))
        overlapping = np.ndarray(len(self.data) + 1, f"V{width}", padded, strides=(1,))
        return overlapping[ends].view(np.uint8).reshape(-1, width).T.copy()


@dataclass
class Parsed:
    """One entry per cell. `values` and `keep` mean nothing where `ok` is false."""

    values: Numbers
    ok: Mask
    keep: Mask

    @classmethod
    def nothing(cls, count: int, dtype: DTypeLike) -> Self:
        return cls(np.zeros(count, dtype), np.zeros(count, bool), np.zeros(count, bool))

    def fill(self, chosen: Mask, cells: Cells, parse: Callable[[Cells], Self]) -> Self:
        """Replace the chosen entries with what `parse` makes of those cells alone."""
        if chosen.all():
            return parse(cells)
        if not chosen.any():
            return self
        rows, part = np.flatnonzero(chosen), parse(cells.filter(chosen))
        for name, entries in vars(self).items():
            entries[rows] = getattr(part, name)
        return self


def to_arrow(values: Numbers, of: pa.DataType, valid: Mask | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == bool else pa.py_buffer(values)
    return pa.Array.from_buffers(of, len(values), [None if valid is None or valid.all() else _bits(valid), data])


def to_numpy(array: pa.Array, dtype: DTypeLike) -> Numbers:
    """A view of fixed-width values, nulls and all."""
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def to_mask(array: pa.Array) -> Mask:
    bits = np.unpackbits(np.frombuffer(array.buffers()[1], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _bits(mask: Mask) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))
