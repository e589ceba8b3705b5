"""Finds the records of a fixed-width file that are not simply its lines, and gives each as a line."""

import codecs
import re
from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain
from typing import IO, TextIO

from landing.audit.plain.packing import unpacked
from landing.audit.plain.record import Raw, Unreadable
from landing.manifest import Format

_OPENING = 1 << 16
_RECORDS_TRIED = 8
_ENDS_OR_TEXT = re.compile("[\r\n]+|[^\r\n]+")


class Binary(str):
    """A record of bytes. As a line, it has a character for each byte."""

    data: bytes
    is_blank: bool


def codec_of(form: Format) -> str:
    """Return the name of the codec that adds no byte-order mark."""
    return codecs.lookup(form.encoding).name.removesuffix("-sig")


def sizes(text: str, form: Format) -> list[int]:
    """Return how much of a width each character takes."""
    if form.widths == "characters" or text.isascii():
        return [1] * len(text)
    codec = codec_of(form)
    return [len(character.encode(codec, "replace")) for character in text]


def width_of(text: str, form: Format) -> int:
    return len(text) if text.isascii() else sum(sizes(text, form))


def _is_ebcdic(form: Format) -> bool:
    return "0".encode(form.encoding) == b"\xf0"


def may_lack_line_ends(raw: Raw) -> bool:
    """Return whether a file is fixed-width text in which LF and CR may not be what ends a record."""
    form = raw.manifest.format
    return form.type == "fixed" and (bool(form.record_length) or _is_ebcdic(form))


def pieces(text: TextIO, *, drops_marks: bool) -> Iterator[str]:
    """Yield the lines without byte-order marks, and a long one in several pieces."""
    previous = ""
    while piece := text.readline(_OPENING):
        while piece[-1] == "\x1a" and (more := text.readline(_OPENING)):
            piece += more
        if drops_marks and previous[-1:] in "\r\n":
            yield piece.lstrip("\ufeff")
        else:
            yield piece if previous else piece.removeprefix("\ufeff")
        previous = piece


def text_records(source: Iterator[str], raw: Raw) -> Iterator[str]:
    """Yield each record of a text."""
    form, opening = raw.manifest.format, ""
    while len(opening) <= _OPENING and (piece := next(source, None)) is not None:
        opening += piece
    source = chain([opening], source)
    is_one_record = len(opening) == sum(column.width or 0 for column in (raw.whole or raw.manifest).columns)
    has_only_nel = "\x85" in opening[:_OPENING] and not re.search("\n|\r(?!\x85|\\Z)", opening[:_OPENING])
    if _is_ebcdic(form) and has_only_nel and not is_one_record:
        source = (piece.replace("\x85", "\n") for piece in source)
    return _cut(source, form, form.record_length) if form.record_length else _split(source)


def _split(source: Iterator[str]) -> Iterator[str]:
    rest = ""
    for piece in source:
        *whole, rest = re.split("\r\n|\n|\r(?!\\Z)", rest + piece)
        yield from (f"{line}\n" for line in whole)
    yield from filter(None, [rest])


def _cut(source: Iterator[str], form: Format, length: int) -> Iterator[str]:
    """Yield each line that is shorter than two records as it is, and cut the longer ones."""
    line, is_long, has_line_ends = "", False, False
    for part in chain.from_iterable(map(_ENDS_OR_TEXT.findall, source)):
        if part[0] not in "\r\n":
            line += part
            if is_long := is_long or width_of(line, form) >= 2 * length:
                line = yield from _whole_records(line, form, length)
            continue
        if line:
            yield _rest(line, form) if is_long else line
        line, is_long, has_line_ends = "", False, True
    if not has_line_ends and width_of(line, form) >= length:
        line, is_long = (yield from _whole_records(line, form, length)), True
    if line:
        yield _rest(line, form) if is_long else line


def _whole_records(line: str, form: Format, length: int) -> Generator[str, None, str]:
    """Yield the whole records of a line, and return what is left."""
    start = taken = 0
    for stop, size in enumerate(sizes(line, form), 1):
        if (taken := taken + size) > length:
            raise Unreadable("a record ends within a character")
        if taken == length:
            yield line[start:stop]
            start, taken = stop, 0
    return line[start:]


def _rest(text: str, form: Format) -> str:
    if not (form.trailer and (re.fullmatch(form.trailer, text) or re.fullmatch(form.trailer, text.rstrip(" ")))):
        raise Unreadable("a record is shorter than `format.record_length`")
    return text


def is_binary(raw: Raw) -> bool:
    """Return whether a file is of fixed-width records that may hold any byte."""
    form, columns = raw.manifest.format, (raw.whole or raw.manifest).columns
    if form.framing or (form.record_length and any(column.storage for column in columns)):
        return True
    if not form.record_length or form.short_lines == "pad" or not _is_ebcdic(form):
        return False
    with unpacked(raw) as stream:
        lines = [*filter(None, re.split(b"[\r\x25\x15]", stream.read(_OPENING))[:-1])]
    return not lines or 2 * sum(len(line) % form.record_length == 0 for line in lines) < len(lines)


def binary_records(raw: Raw) -> Iterator[Binary]:
    """Yield each record of a file that `is_binary`."""
    form, columns = raw.manifest.format, (raw.whole or raw.manifest).columns
    characters = [bytes([code]).decode(codec_of(form), "replace") for code in range(256)]
    characters = ["\ufffd" if each in "\r\n" else each for each in characters]
    spaces_are_numbers = any(column.storage == "binary" for column in columns)
    with unpacked(raw) as stream:
        for data in _described(stream) if form.framing else _even(stream, raw, form.record_length or 0):
            record = Binary(data.decode("latin-1").translate(characters))
            record.data, record.is_blank = data, not (record if spaces_are_numbers else record.strip(" "))
            yield record


def _described(stream: IO[bytes]) -> Iterator[bytes]:
    for word in iter(partial(stream.read, 4), b""):
        size = int.from_bytes(word[:2]) - 4
        if word[2:] != b"\0\0" or size < 0 or len(record := stream.read(size)) < size:
            raise Unreadable("a record lacks its descriptor word, or is cut short")
        yield record


def _even(stream: IO[bytes], raw: Raw, length: int) -> Iterator[bytes]:
    ends = [b"\r\x25", b"\r\x15", b"\x25", b"\x15"] * _is_ebcdic(raw.manifest.format) + [b"\r\n", b"\n", b"\r"]
    starts_as_text = all(not table.file_columns[0].storage for table in (raw.whole or raw.manifest).tables.values())
    with unpacked(raw) as again:
        opening = again.read((_RECORDS_TRIED + 1) * (length + 2))

    def follows_each(end: bytes) -> bool:
        after = [opening[at : at + len(end)] for at in range(length, len(opening), length + len(end))]
        return (
            {*after[:1]} == {end}
            if starts_as_text
            else {*after[:_RECORDS_TRIED]} == {end} and len(opening) != 2 * length
        )

    end, is_first = next(filter(follows_each, ends), b""), True
    while record := stream.read(length + len(end)):
        if len(record) >= length and record[length:] in (b"", end):
            yield record[:length]
        elif is_first or record.removesuffix(b"\x1a") not in ([b"", end] if end else [b"", *ends] * starts_as_text):
            raise Unreadable("a record is not as long as `format.record_length`")
        is_first = False
