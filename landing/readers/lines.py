"""Cuts a text file into chunks of whole lines. LF, CRLF and CR each end a line, also mixed in one file."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from landing.readers.base import OpenFile, Unacceptable
from landing.readers.containers import is_packed
from landing.readers.decode import decoded

Offsets = NDArray[np.int64]

_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)?")


class Lines:
    """Gives a file's lines as UTF-8, with their ends: the first few one by one, and then the rest in chunks."""

    def __init__(self, file: OpenFile, texts: Iterator[bytes] | None = None) -> None:
        self.number = 1
        """The number of the first line that has not been dropped."""
        self._chunks = line_chunks(file, texts)
        self._peeked: list[bytes] = []
        self._chunk, self._position = b"", 0

    def peek(self, index: int = 0) -> bytes:
        """Return line `number + index` without dropping it, or empty bytes past the end of the file."""
        while index >= len(self._peeked):
            if self._position == len(self._chunk):
                self._chunk, self._position = next(self._chunks, b""), 0
            if not self._chunk:
                return b""
            start, self._position = self._position, next_line(self._chunk, self._position)
            self._peeked.append(self._chunk[start : self._position])
        return self._peeked[index]

    def drop(self, count: int) -> None:
        """Pass over lines that have been peeked at."""
        del self._peeked[:count]
        self.number += count

    def rest(self) -> Iterator[bytes]:
        """Yield all the lines that have not been dropped, in chunks."""
        if first := b"".join([*self._peeked, self._chunk[self._position :]]):
            self._peeked, self._chunk = [], b""
            yield first
        yield from self._chunks


def line_chunks(file: OpenFile, texts: Iterator[bytes] | None = None) -> Iterator[bytes]:
    """Yield non-empty chunks of whole lines, from `texts` if the caller has decoded the file itself.

    A line past `limits.record_size` is refused, and a last line with no line end adds a warning to the layout.
    """
    limit = file.manifest.limits.record_size
    unended: list[bytes] = []
    size_bytes = 0
    for text in texts or decoded(file):
        # A CR at the very end waits, since an LF may follow.
        cut = last_line_end(text, len(text) - text.endswith(b"\r"))
        if cut or (unended and unended[-1].endswith(b"\r")):
            whole, unended, size_bytes = b"".join([*unended, memoryview(text)[:cut]]), [], 0
            yield _within_limit(whole, limit)
        unended.append(text[cut:])
        size_bytes += len(text) - cut
        if size_bytes > limit + 1:
            raise too_long("A line", limit)
    last = b"".join(unended)
    _note_the_end(file, is_ended=not last or last.endswith(b"\r"))
    if last:
        yield _within_limit(last, limit)


def _note_the_end(file: OpenFile, *, is_ended: bool) -> None:
    form, file.layout.stops_in_mid_line = file.manifest.format, not is_ended
    if form.trailer:
        return
    if form.type != "jsonl" and not is_packed(file):  # A JSON object or an archive that is cut does not parse.
        file.layout.ends_in_line_end = is_ended
    if not is_ended and form.last_line_end != "optional":
        trailer = "" if form.type == "jsonl" else " or a `format.trailer`"
        file.layout.warnings.append(
            f"The last line ({file.layout.lines}) has no line end, so the file may be cut short. "
            f"Ask for a `control` file{trailer}, which proves that it is complete. "
            "If the supplier always writes it so, set `format.last_line_end: optional`."
        )


def whole_match(pattern: str, line: str) -> re.Match[str] | None:
    """Match a pattern of the manifest against a whole line, with or without the spaces at its end."""
    return re.fullmatch(pattern, line) or (re.fullmatch(pattern, line.rstrip(" ")) if line.endswith(" ") else None)


def last_line_end(text: bytes, stop: int) -> int:
    """Return the offset just past the last line end before `stop`, or 0 if there is none."""
    feed = text.rfind(b"\n", 0, stop)
    return max(feed, text.rfind(b"\r", feed + 1, stop)) + 1


def next_line(text: bytes, start: int) -> int:
    """Return the offset just past the first line end from `start` on, or the length of the text if there is none."""
    return next(_LINE.finditer(text, start)).end()


def line_starts(text: bytes) -> Offsets:
    """Return the offset of each line, followed by the length of the text."""
    return np.concatenate(([0], np.flatnonzero(inner_line_ends(text)) + 1, [len(text)]))


def inner_line_ends(text: bytes) -> NDArray[np.bool_]:
    """Mark the last byte of each line but the last."""
    codes = np.frombuffer(text, np.uint8)
    ends: NDArray[np.bool_] = codes == ord("\n")
    if b"\r" in text:
        lone_returns = codes[:-1] == ord("\r")
        ends[:-1] |= np.greater(lone_returns, ends[1:], out=lone_returns)
    ends[-1:] = False
    return ends


def as_array(text: bytes, starts: Offsets) -> pa.Array:
    """Return the pieces between these offsets as an Arrow binary array, without copying them."""
    return pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, [None, pa.py_buffer(starts), pa.py_buffer(text)])


def first_too_long(text: bytes, starts: Offsets, limit: int) -> int | None:
    """Return the index of the first piece that is longer than the limit without its line end, or None."""
    for index in np.flatnonzero(np.diff(starts) > limit).tolist():
        if len(text[starts[index] : starts[index + 1]].rstrip(b"\r\n")) > limit:
            return int(index)
    return None


def too_long(what: str, limit: int) -> Unacceptable:
    """Return the refusal for a line or record that is past `limits.record_size`."""
    return Unacceptable(
        "readable", f"{what} is longer than {limit:,} bytes. If that is expected, raise `limits.record_size`."
    )


def _within_limit(text: bytes, limit: int) -> bytes:
    if len(text) > limit and first_too_long(text, line_starts(text), limit) is not None:
        raise too_long("A line", limit)
    return text
