"""Takes a text file's lines some thousands at a time, so that their cells can be checked a column at a time.

A block is only a quicker way to see that records are right. Whatever is unusual in it is read as a single record, and
so are a small file and the end of a large one.
"""

import codecs
import io
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from heapq import merge
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.audit.plain.fixed_frames import codec_of
from landing.audit.plain.packing import unpacked
from landing.audit.plain.record import Raw, Record, Unreadable
from landing.audit.plain.text import Line, lines, numbered, unmarked

Numbers = np.ndarray[Any, Any]
Mask = np.ndarray[Any, np.dtype[np.bool_]]

BLOCK_BYTES = 2 << 20
SMALLEST_BYTES = 8 << 10
"""Less is checked sooner a record at a time."""
MOST_LINES, MOST_CELLS = 1 << 16, 1 << 21
"""A short line may stand for many cells, since columns can be left out."""
_LF, _CR = b"\n\r"


class Block(NamedTuple):
    """The records of some lines. Most are plain: they split, and their cells are in the arrays."""

    lines: Numbers
    """Of the plain records, in order."""
    cells: Mapping[str, pa.Array]
    """As `Record.cells`, with NULL for a cell that a record lacks."""
    extras: Mapping[str, pa.Array]
    built_in: Mapping[str, Mask]
    """By column, which cells are `BuiltIn`, if any may be."""
    doubtful: Mask
    """The plain records that may be bad for another reason than a cell's value."""
    record: Callable[[int], Record]
    """Reads the plain record on a line in the usual way."""
    others: Sequence[Record]

    @property
    def all_lines(self) -> Numbers:
        return np.sort(np.append(self.lines, [each.line for each in self.others])) if self.others else self.lines

    @property
    def line(self) -> int:
        """The line of its first record."""
        return int(self.all_lines[0])

    def without(self, settled: Mask) -> Iterator[Record]:
        """Yield the records in order, but for these of the plain ones."""
        return merge(map(self.record, self.lines[~settled].tolist()), self.others, key=attrgetter("line"))


class PastTheWindow(Exception):
    """A record goes on in lines that are not at hand."""


class Window:
    """The whole lines at the start of some UTF-8. Raises UnicodeError if they do not decode."""

    def __init__(self, data: bytes, first_line: int, raw: Raw) -> None:
        self.first_line, self._raw = first_line, raw
        self.bounds = np.append(0, _line_ends(data)[: min(MOST_LINES, MOST_CELLS // len(raw.manifest.columns))])
        """Where each line starts, and where the last one's line end stops."""
        self.data = data[: self.bounds[-1]]
        self.data.decode()
        self.bytes = np.frombuffer(self.data, np.uint8)
        self.starts, last = self.bounds[:-1], self.bounds[1:] - 1
        self.ends = last - ((last > self.starts) & (self.bytes[last] == _LF) & (self.bytes[last - 1] == _CR))
        """Where each line's text stops."""
        self._buffer = pa.py_buffer(self.data)
        self.texts = self.cut(self.starts, self.ends)
        self.unmarked = ~(as_mask(pc.starts_with(self.texts, "\ufeff")) | as_mask(pc.starts_with(self.texts, "\x1a")))
        """The lines that start with neither a byte-order mark nor Ctrl-Z, and so are read as they stand."""

    def cut(self, starts: Numbers, ends: Numbers) -> pa.Array:
        """Return these stretches of the text, which must be in order."""
        offsets = np.zeros(2 * len(starts) + 1, np.int32)
        offsets[1::2], offsets[2::2] = starts, ends
        with_gaps = pa.Array.from_buffers(pa.string(), 2 * len(starts), [None, pa.py_buffer(offsets), self._buffer])
        return with_gaps.take(np.arange(1, 2 * len(starts), 2))

    def lines(self, start: int, stop: int) -> Iterator[Line]:
        """Yield the lines at these positions as `text.lines` does. Raise PastTheWindow if asked for more."""
        for at in range(start, stop):
            number = self.first_line + at
            yield number, unmarked(number, self.data[self.bounds[at] : self.bounds[at + 1]].decode(), self._raw)
        raise PastTheWindow


class Splitting(Protocol):
    """One reading of a file, in a format whose lines can be taken in blocks."""

    above: int
    """How many lines come before the records."""

    def block(self, window: Window, most_lines: int) -> tuple[Block | None, int]:
        """Split as many of the first lines as can be, whatever follows the window. Also return how many those are."""

    def records(self, after: int, read: Callable[[], Iterator[Line]]) -> Iterator[Record]:
        """Yield the records after this line. Each call of `read` gives all the lines after it."""


def in_blocks(raw: Raw, splitting: Splitting, start: int, stop: int | None) -> Iterator[Block | Record]:
    """Yield the file's records as if one began on the line `start`. No block has lines on both sides of `stop`."""
    after, held, passed = max(splitting.above, start - 1), b"", 0
    with closing(_as_utf8(raw)) as chunks:
        for chunk in chunks:
            if chunk is None or len(held) > 2 * BLOCK_BYTES + SMALLEST_BYTES:
                break  # Reading record by record copes with a very long one, and says what is wrong with a file.
            held += chunk
            if passed < after and len(ends := _line_ends(held)[: after - passed]):
                held, passed = held[ends[-1] :], passed + len(ends)
            while passed >= after and len(held) >= SMALLEST_BYTES:
                try:
                    window = Window(held, passed + 1, raw)
                except UnicodeError:
                    break
                most_lines = stop - window.first_line if stop and stop > window.first_line else MOST_LINES
                block, taken = splitting.block(window, most_lines) if len(window.starts) else (None, 0)
                if block and (len(block.lines) or block.others):
                    yield block
                if not taken:
                    break
                held, passed = held[window.bounds[taken] :], passed + taken
        else:
            if passed >= after:
                yield from splitting.records(passed, partial(_last_lines, held, raw, passed))
                return
    yield from splitting.records(max(passed, after), partial(lines, raw, max(passed, after)))


def as_mask(truths: pa.Array) -> Mask:
    """Return which of Arrow's booleans are true. NULL is not."""
    return np.asarray((truths.fill_null(False) if truths.null_count else truths).to_numpy(zero_copy_only=False))


def of_distinct(test: Callable[[Any], object], values: pa.Array) -> Mask:
    """Return which values pass a test, which is called once for each distinct one."""
    coded = values.dictionary_encode(null_encoding="encode")
    passed = np.array([bool(test(value)) for value in coded.dictionary.to_pylist()], bool)
    return np.asarray(passed[coded.indices.to_numpy()])


def _last_lines(data: bytes, raw: Raw, before: int) -> Iterator[Line]:
    return numbered(io.StringIO(data.decode(errors="surrogateescape"), newline=""), raw, before)


def _as_utf8(raw: Raw) -> Generator[bytes | None, None, None]:
    """Yield the content in chunks, and None where it cannot be unpacked or decoded."""
    decoder = codecs.getincrementaldecoder(codec := codec_of(raw.manifest.format))()
    try:
        with unpacked(raw) as stream:
            while chunk := stream.read(BLOCK_BYTES):
                yield chunk if codec == "utf-8" else decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()
    except (Unreadable, UnicodeError):
        yield None


def _line_ends(data: bytes) -> Numbers:
    """Return the position after each LF, CR or pair of them. A CR at the very end may be half of a pair."""
    codes = np.frombuffer(data, np.uint8)
    is_end = codes == _LF
    if b"\r" in data:
        is_end[:-1] |= (codes[:-1] == _CR) & ~is_end[1:]
    return np.flatnonzero(is_end) + 1
