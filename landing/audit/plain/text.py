"""Reads a raw copy as numbered lines. Each call starts again at the top, so nothing has to be held for later."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice, takewhile
from typing import TextIO, cast

from landing.audit.plain import fixed_frames
from landing.audit.plain.packing import unpacked
from landing.audit.plain.record import Raw, Unreadable
from landing.audit.plain.values import is_unicode
from landing.manifest import Format

Line = tuple[int, str]

# Text is decoded ahead of what is asked for. A stray byte there must not count until its own line is reached.
_MARK_STRAY_BYTES = "landing.audit.plain"
codecs.register_error(_MARK_STRAY_BYTES, lambda error: ("\udc80", cast(UnicodeDecodeError, error).end))


@contextmanager
def open_text(raw: Raw) -> Iterator[TextIO]:
    """Open the raw copy as text, with its line ends and its BOM. Pass whatever is taken from it to `decoded`."""
    encoding = fixed_frames.codec_of(raw.manifest.format)
    with unpacked(raw) as stream, io.TextIOWrapper(stream, encoding, _MARK_STRAY_BYTES, newline="") as text:
        yield text


def decoded(text: str) -> str:
    """Return text that came from `open_text`. Raise Unreadable if some of its bytes did not decode."""
    if not is_unicode(text):
        raise Unreadable("a byte is not text in `format.encoding`")
    return text


def lines(raw: Raw, after: int = 0) -> Iterator[Line]:
    """Yield the lines after this one, with their numbers and their line ends."""
    if fixed_frames.is_binary(raw):
        yield from islice(enumerate(fixed_frames.binary_records(raw), 1), after, None)
        return
    drops_marks = raw.manifest.format.inner_bom == "mark"
    with open_text(raw) as text:
        if fixed_frames.may_lack_line_ends(raw):
            pieces = _before_ctrl_z(fixed_frames.pieces(text, drops_marks=drops_marks), raw)
            yield from islice(enumerate(map(decoded, fixed_frames.text_records(pieces, raw)), 1), after, None)
            return
        yield from islice(numbered(text, raw), after, None)


def numbered(text: Iterator[str], raw: Raw, before: int = 0) -> Iterator[Line]:
    """Yield the lines of a text that goes on to the end of the file, and comes after so many others."""
    source = (line.lstrip("\ufeff") for line in text) if raw.manifest.format.inner_bom == "mark" else text
    for number, line in enumerate(map(decoded, _before_ctrl_z(source, raw, before)), before + 1):
        yield number, unmarked(number, line, raw) if number == 1 else line


def unmarked(number: int, line: str, raw: Raw) -> str:
    """Return a line without the byte-order marks at its start that are not text."""
    if raw.manifest.format.inner_bom == "mark":
        return line.lstrip("\ufeff")
    return line.removeprefix("\ufeff") if number == 1 else line


def _before_ctrl_z(source: Iterator[str], raw: Raw, before: int = 0) -> Iterator[str]:
    """Yield the lines without any Ctrl-Z at the very end, and up to a later one that starts with it and has no text."""
    if raw.is_from_format_1 or matches(raw.manifest.format.trailer, "\x1a"):
        yield from source
        return
    held: list[str] = []
    for index, line in enumerate(source, before):
        if index and (held or line.startswith("\x1a")) and not line.strip("\x1a\r\n"):
            held.append(line)
        elif kept := line.rstrip("\x1a"):  # Only the last line can lack a line end.
            yield from held
            held.clear()
            yield kept


def matches(pattern: str | None, line: str) -> re.Match[str] | None:
    """Match a pattern, if there is one, against a line without its end, and else without its last spaces too."""
    if not pattern:
        return None
    text = without_end(line)
    return re.fullmatch(pattern, text) or re.fullmatch(pattern, text.rstrip(" "))


def without_end(text: str) -> str:
    """Remove a line's line end."""
    return text.removesuffix("\n").removesuffix("\r")


def is_blank(line: str, delimiter: str = " ") -> bool:
    """Return whether a line has only spaces, or only delimiters."""
    if isinstance(line, fixed_frames.Binary):
        return line.is_blank
    line = without_end(line)
    return not line.strip(" ") or not line.replace(delimiter, "")


def _may_follow_the_footer(line: str, form: Format, delimiter: str) -> bool:
    is_filler = form.trailer and matches(form.ignore, line) and not matches(form.trailer, line)
    return bool(is_filler) or is_blank(line, delimiter)


def footer_lines(form: Format) -> int:
    return max(form.footer_rows, 1 if form.trailer else 0)


class Body:
    """The lines from the first record to the last, without the footer and the blank lines at the very end.

    A second reading runs ahead to find the end, and goes no further than it must.
    """

    def __init__(
        self, raw: Raw, after: int, delimiter: str = " ", read: Callable[[], Iterator[Line]] | None = None
    ) -> None:
        """Each call of `read` gives the lines after `after`, if there is a quicker way than from the top."""
        form, read = raw.manifest.format, read or partial(lines, raw, after)
        self._footer_lines, self._lines = footer_lines(form), read()
        # It is never used up, so it must not refer to `self`, or its file would stay open until a collection.
        self._filled = (n for n, line in read() if not _may_follow_the_footer(line, form, delimiter))
        self._last_filled = after

    def __iter__(self) -> Iterator[Line]:
        return takewhile(lambda line: self.reaches(line[0]), self._lines)

    def reaches(self, number: int) -> bool:
        """Return whether the body goes on as far as this line."""
        while self._last_filled < number + self._footer_lines:
            if (filled := next(self._filled, None)) is None:
                return False
            self._last_filled = filled
        return True


def preamble(raw: Raw) -> tuple[int, dict[str, str | None]]:
    """Return the number and the groups of the first line that `format.preamble` matches, or 0 if there is no key."""
    pattern = raw.manifest.format.preamble
    if not pattern:
        return 0, {}
    for number, line in lines(raw):
        if found := matches(pattern, line):
            return number, found.groupdict()
    raise Unreadable("no line matches `format.preamble`")


def lines_above(raw: Raw) -> int:
    """Return how many lines come before the first record of a file that has no header."""
    return max(raw.manifest.format.skip_rows, preamble(raw)[0])
