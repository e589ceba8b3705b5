"""How many rows a new reading of a delivery changes, found by walking its old bronze file beside the new rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


class Difference:
    def __init__(self, old: Iterator[pa.Table]) -> None:
        self._old, self._held = old, next(old)
        self._rows = 0

    def add(self, new: pa.Table) -> None:
        """Takes the new rows in line order."""
        if not len(new):
            return
        old = self._through(new["_source_line"][-1].as_py())
        was, now = (table["_source_line"].to_numpy() for table in (old, new))
        _, in_old, in_new = np.intersect1d(was, now, assume_unique=True, return_indices=True)
        same = np.ones(len(in_old), np.bool_)
        for name in old.column_names:
            same &= _equal(old[name].take(in_old), new[name].take(in_new))
        self._rows += len(old) + len(new) - len(in_old) - int(same.sum())

    def _through(self, line: int) -> pa.Table:
        while not len(self._held) or self._held["_source_line"][-1].as_py() < line:
            if (more := next(self._old, None)) is None:
                break
            self._held = pa.concat_tables([self._held, more])
        cut = int(np.searchsorted(self._held["_source_line"].to_numpy(), line, side="right"))
        taken, self._held = self._held[:cut], self._held[cut:]
        return taken

    def rows(self) -> int:
        """Those that got another value, came or went. Ask once, at the end."""
        return self._rows + len(self._held) + sum(map(len, self._old))


def _equal(old: pa.ChunkedArray, new: pa.ChunkedArray) -> NDArray[np.bool_]:
    try:
        same = pc.equal(old, new)
    except pa.ArrowNotImplementedError:  # Nested values.
        return np.array([repr(a) == repr(b) for a, b in zip(old.to_pylist(), new.to_pylist(), strict=True)], np.bool_)
    if pa.types.is_floating(old.type):
        same = pc.or_(same, pc.and_(pc.is_nan(old), pc.is_nan(new)))
    return np.asarray(pc.coalesce(same, pc.and_(old.is_null(), new.is_null())))
