"""Narrows a search for equal keys down to the rows whose hashes repeat, which as a rule are none.

Equal keys have equal hashes, so no repeat is missed. Whether two such rows do have the same key is left to the caller.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.facts.measures.hashing import Hashes, hashes
from landing.spill import append, spill

SORTED_AT_ONCE = 1 << 23
"""More hashes than this are sorted in several runs, which wait in a temporary file."""
MOST_REPEATS = 1 << 20
_ODD = np.uint64(0x9E3779B97F4A7C15)
_RANGE_STARTS = np.arange(1 << 10, dtype=np.uint64) << np.uint64(54)


class TooManyRepeats(Exception):
    """So many hashes repeat that they would not narrow the search, and might not fit in memory."""


def row_hashes(rows: pa.Table, names: Sequence[str]) -> Hashes:
    """Hash each row's values in these columns, of which none may be NULL."""
    found = np.zeros(len(rows), np.uint64)
    for name in names if len(rows) else ():
        found *= _ODD
        found += np.concatenate([hashes(_one_spelling(chunk)) for chunk in rows[name].chunks if len(chunk)])
    return found


def _one_spelling(values: pa.Array) -> pa.Array:
    """Return the values so that equal ones have the same bytes. In SQL, -0 equals 0 and every NaN equals the others."""
    if pa.types.is_floating(values.type):
        return pc.if_else(pc.is_nan(values), np.nan, pc.add(values, 0.0))
    return values.cast(pa.uint8()) if pa.types.is_boolean(values.type) else values


def are_among(found: Hashes, ascending: Hashes) -> pa.Array:
    """Return which hashes are among the others, of which there must be some."""
    return pa.array(ascending.take(np.searchsorted(ascending, found), mode="clip") == found)


def repeated_hashes(pieces: Iterator[pa.Table], names: Sequence[str]) -> Hashes:
    """Return, in ascending order, each of the `row_hashes` that an earlier one equals, or raise `TooManyRepeats`."""

    def hashed() -> Iterator[Hashes]:
        coming = reader.submit(next, pieces, None)
        while (rows := coming.result()) is not None:
            coming = reader.submit(next, pieces, None)
            yield row_hashes(rows, names)

    found = np.empty(0, np.uint64)
    with ThreadPoolExecutor(1) as reader:
        for ascending in _sorted_ranges(hashed()):
            found = np.concatenate([found, _repeats(ascending, MOST_REPEATS - len(found))])
    return found


def _repeats(ascending: Hashes, most: int) -> Hashes:
    is_repeat = ascending[1:] == ascending[:-1]
    if np.count_nonzero(is_repeat) > most:
        raise TooManyRepeats
    return ascending[1:][is_repeat]  # type: ignore[no-any-return]


def _sorted_ranges(pieces: Iterable[Hashes]) -> Iterator[Hashes]:
    """Yield all the hashes in ascending order, a range of values at a time."""
    with spill() as spilled:
        offsets: list[list[int]] = []
        """For each run, where each range starts in the file, and where the last ends."""
        repeats = 0
        for run in _sorted_runs(pieces):
            if len(run) < SORTED_AT_ONCE and not offsets:
                yield run
                return
            repeats += len(_repeats(run, MOST_REPEATS - repeats))  # Else one popular key could make a range huge.
            offsets.append([spilled.tell()])
            for part in np.split(run, np.searchsorted(run, _RANGE_STARTS[1:])):
                append(spilled, part.tobytes())
                offsets[-1].append(spilled.tell())
        for spans in zip(*map(pairwise, offsets), strict=True):
            parts = []
            for start, end in spans:
                spilled.seek(start)
                parts.append(spilled.read(end - start))
            yield np.sort(np.frombuffer(b"".join(parts), np.uint64))


def _sorted_runs(pieces: Iterable[Hashes]) -> Iterator[Hashes]:
    """Yield full runs and then one that is not. Each takes the memory of the one before."""
    run, filled = np.empty(SORTED_AT_ONCE, np.uint64), 0
    for piece in pieces:
        while len(piece) >= (room := len(run) - filled):
            run[filled:], piece, filled = piece[:room], piece[room:], 0
            run.sort()
            yield run
        run[filled : filled + len(piece)] = piece
        filled += len(piece)
    run[:filled].sort()
    yield run[:filled]
