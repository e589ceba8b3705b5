"""A raw copy as numbered lines. Each call starts again at the top, so nothing has to be held for later."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TextIO

from landing.audit.plain.packing import unpacked
from landing.audit.plain.record import Raw, Unreadable

Line = tuple[int, str]


@contextmanager
def open_text(raw: Raw) -> Iterator[TextIO]:
    """With line ends as they were written, and a BOM still in place."""
    encoding = codecs.lookup(raw.manifest.format.encoding).name.removesuffix("-sig")
    with unpacked(raw) as stream, io.TextIOWrapper(stream, encoding, newline="") as text:
        yield text


def lines(raw: Raw, after: int = 0, last: int | None = None) -> Iterator[Line]:
    """With their ends."""
    with open_text(raw) as text:
        for number, line in islice(enumerate(text, 1), after, last):
            yield number, line.removeprefix("\ufeff") if number == 1 else line


def without_end(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")


def is_blank(line: str, delimiter: str = " ") -> bool:
    """Only spaces, or only delimiters."""
    line = without_end(line)
    return not line.strip(" ") or not line.replace(delimiter, "")


def body(raw: Raw, after: int, delimiter: str = " ") -> Iterator[Line]:
    """The lines from the first record to the last: no footer, and no blank lines at the very end."""
    form = raw.manifest.format
    last = max((number for number, line in lines(raw, after) if not is_blank(line, delimiter)), default=after)
    return lines(raw, after, max(after, last - max(form.footer_rows, 1 if form.trailer else 0)))


def preamble(raw: Raw) -> tuple[int, dict[str, str | None]]:
    """The first line that `format.preamble` matches, with its groups. Line 0 if none is declared."""
    pattern = raw.manifest.format.preamble
    if not pattern:
        return 0, {}
    for number, line in lines(raw):
        if found := re.fullmatch(pattern, without_end(line)) or re.fullmatch(pattern, without_end(line).rstrip(" ")):
            return number, found.groupdict()
    raise Unreadable("no line matches `format.preamble`")


def lines_above(raw: Raw) -> int:
    """How many lines come before the first record of a file that has no header."""
    return max(raw.manifest.format.skip_rows, preamble(raw)[0])
