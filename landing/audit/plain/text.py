"""A raw copy as numbered lines. Each call starts again at the top, so nothing has to be held for later."""

import bz2
import codecs
import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any, TextIO

from backports import zstd

from landing.audit.plain.record import Raw, Unreadable

Line = tuple[int, str]

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".zst": zstd.open}


@contextmanager
def open_text(raw: Raw) -> Iterator[TextIO]:
    """Unpacked and decoded, with line ends as they were written and a BOM still in place."""
    form, ending = raw.manifest.format, raw.file[raw.file.rfind(".") :].lower()
    with ExitStack() as opened:
        stream: Any = opened.enter_context(raw.open())
        if ending == ".zip":
            archive = opened.enter_context(zipfile.ZipFile(stream))
            stream = archive.open(_member(archive.namelist(), form.member))
        elif ending in _OPENERS:
            stream = _OPENERS[ending](stream)
        encoding = codecs.lookup(form.encoding).name.removesuffix("-sig")
        yield opened.enter_context(io.TextIOWrapper(stream, encoding, newline=""))


def _member(paths: list[str], wanted: str | None) -> str:
    paths = [path for path in paths if not re.search(r"^__MACOSX[/\\]|(^|[/\\])(\.DS_Store)?$", path)]
    found = [wanted] if wanted in paths else [p for p in paths if fnmatchcase(p.lower(), (wanted or "*").lower())]
    if len(found) != 1:
        raise Unreadable("the zip does not hold exactly one file to read")
    return found[0]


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
