"""Keeps a uniform sample of a column's values, which is thinned as the file goes on so that it stays small."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

MOST = 4096
LONGEST_BYTES = 200


class Sample:
    """Holds one random value from each run of `stride` values. A fixed step would be biased by rows that cycle."""

    def __init__(self) -> None:
        self.stride = 1
        self._parts: list[pa.Array] = []
        self._size = 0

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @property
    def values(self) -> pa.Array:
        return self._parts[0] if len(self._parts) == 1 else pa.concat_arrays(self._parts)

    def add(self, values: pa.Array, count: int, indices: NDArray[np.intp] | None = None) -> None:
        """Take in `count` values. With `indices`, they are those at these places that are not NULL."""
        while self._size + count // self.stride > MOST:
            self.stride *= 2
            self._parts = [self.values.take(self._chosen(self._size, 2))] if self._parts else []
            self._size = sum(map(len, self._parts))
        if indices is not None:
            part = values.take(indices[self._chosen(len(indices), self.stride)]).drop_null()
        else:
            part = values.take(self._chosen(count, self.stride)) if self.stride > 1 else values
        if pa.types.is_string(part.type) and part.get_total_buffer_size() > LONGEST_BYTES * max(len(part), 64):
            part = part.filter(pc.less_equal(pc.binary_length(part), LONGEST_BYTES))
        if len(part) or not self._parts:
            self._parts.append(part)
            self._size += len(part)

    def _chosen(self, count: int, stride: int) -> NDArray[np.intp]:
        at = np.arange(0, count, stride)
        at += (self._random.random(len(at)) * stride).astype(np.intp)
        return at[at < count]
