"""Reads one JSON array of objects, cutting it into its elements as it streams by."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from landing.readers.base import OpenFile, Parse, Unacceptable
from landing.readers.decode import decoded
from landing.readers.json.byte_ranges import SPACES
from landing.readers.json.objects import read_objects
from landing.readers.json.records import Records
from landing.readers.json.structural_index import Scanner
from landing.readers.lines import Offsets, too_long

_SPACES = SPACES.encode()
_AGAIN = "Ask the supplier to send the file again."


def read(file: OpenFile) -> Iterator[Parse]:
    return read_objects(file, elements)


def elements(file: OpenFile) -> Iterator[Records]:
    """Yield the array's elements in runs. A space stands in place of the comma or the bracket after each."""
    chunks = decoded(file)
    splitter = _ArraySplitter(file)
    for chunk in chain([_after_opening(chunks)], chunks):
        yield from splitter.cut(chunk)
    yield from splitter.finish()
    file.layout.lines = None


def _after_opening(chunks: Iterator[bytes]) -> bytes:
    text = next(filter(None, (chunk.lstrip(_SPACES) for chunk in chunks)), b"")
    if text.startswith(b"["):
        return text[1:]
    raise Unacceptable(
        "readable",
        f"The file {'starts with an object' if text.startswith(b'{') else 'does not start with ['}, but "
        "`format.type: json` reads one array of objects. For an object on each line, set `format.type: jsonl`. "
        "If the records are wrapped in an object or spread over lines, ask the supplier for a bare array.",
    )


class _ArraySplitter:
    """Cuts the text after the opening bracket into records. It only finds their ends; they are validated later."""

    def __init__(self, file: OpenFile) -> None:
        self._limit = file.manifest.limits.record_size
        self._scanner = Scanner(file.manifest.limits.nesting)
        list(self._scanner.scan(b"["))
        self._unended: list[bytes] = []
        self._unended_bytes = 0
        self._number = 1
        self._closed = False

    def cut(self, chunk: bytes) -> Iterator[Records]:
        if not self._closed:
            ends = self._ends(chunk)
            if len(ends):
                yield from self._take(chunk, ends)
                chunk, closer = chunk[ends[-1] + 1 :], chunk[ends[-1]]
                self._closed = closer != ord(",")
                if closer == ord("}"):
                    raise Unacceptable("readable", f"A stray }} follows record {self._number - 1}. {_AGAIN}")
        if not self._closed:
            self._hold(chunk)
        elif chunk.strip(_SPACES):
            raise Unacceptable(
                "readable",
                f"Text follows the end of the array, after {self._number - 1:,} records. "
                "`format.type: json` reads one array; ask the supplier for a file that holds nothing else.",
            )

    def finish(self) -> Iterator[Records]:
        if self._closed:
            return
        if any(
            piece.strip(_SPACES) for piece in self._unended
        ):  # A fault inside the last record gives a better message.
            yield from self._take(b",", np.zeros(1, np.int64))
        raise Unacceptable("readable", f"The array is cut short after record {self._number - 1}. {_AGAIN}")

    def _ends(self, chunk: bytes) -> Offsets:
        """Return the offsets of the commas between elements, and of the bracket that closes the array."""
        ends = [np.empty(0, np.int64)]
        for offsets, codes, _ in self._scanner.scan(chunk):
            closers = np.flatnonzero((codes == ord("]")) | (codes == ord("}")))[:1]
            stop = closers[0] if len(closers) else len(codes)
            ends += [offsets[:stop][codes[:stop] == ord(",")], offsets[closers]]
            if len(closers):
                break
        return np.concatenate(ends)

    def _hold(self, piece: bytes) -> None:
        self._unended.append(piece)
        self._unended_bytes += len(piece)
        if self._unended_bytes > self._limit:
            raise too_long(f"Record {self._number}", self._limit)

    def _take(self, chunk: bytes, ends: Offsets) -> Iterator[Records]:
        spaced = bytearray(memoryview(chunk)[: ends[-1] + 1])
        np.frombuffer(spaced, np.uint8)[ends] = ord(" ")
        bounds = np.append(0, self._unended_bytes + ends + 1)
        records = Records(b"".join([*self._unended, spaced]), bounds, self._number, are_lines=False)
        self._unended, self._unended_bytes = [], 0
        if self._number == len(records) == 1 and chunk[ends[0]] == ord("]") and not records.data.strip(_SPACES):
            return
        if (long := np.diff(bounds) > self._limit + 1).any():
            yield records.part(0, int(long.argmax()))
            raise too_long(records.place(int(long.argmax())), self._limit)
        self._number += len(records)
        yield records
