"""Reads delimited text, a token at a time. Python's csv module knows neither long delimiters nor what was quoted."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice, pairwise, tee
from typing import NamedTuple

from landing.audit.plain.lookalikes import Repeats, is_total
from landing.audit.plain.record import Header, Names, Raw, Record, Unreadable
from landing.audit.plain.record_types import RecordTypes
from landing.audit.plain.text import Body, Line, is_blank, lines, lines_above, matches, without_end
from landing.audit.plain.varying import is_varying, varying_records

_DELIMITERS = (",", ";", "\t", "|", ", ")
_HEADER_LINES = 100
_LINE_ENDS = ("\r\n", "\n", "\r")
_OPENS_IN_A_WORD = re.compile(r"[^\n]*\S\n\S[^\n]*", re.ASCII)


def records(raw: Raw) -> Iterator[Record]:
    """Yield the file's records, numbered by the lines on which they start."""
    if has_one_type(raw):
        reader = Reader(raw)
        yield from reader.records(reader.above)
    else:
        yield from varying_records(raw) if _varies(raw) else _of_one_table(raw)


def has_one_type(raw: Raw) -> bool:
    """Return whether all of the file's records are of one table, and have its number of cells."""
    return not (raw.manifest.match or _varies(raw))


def _varies(raw: Raw) -> bool:
    return is_varying(raw.whole if raw.whole and raw.manifest.match else raw.manifest)


class Reader:
    """Reads a file of one type of record. It can be given the lines a few at a time, in order.

    `seam` is a line from which another reader goes on. That one knows nothing of a quote left open above it.
    """

    def __init__(self, raw: Raw, seam: int | None = None) -> None:
        self._raw, form = raw, raw.manifest.format
        if form.header:
            self.above, self.delimiter, names = _find_header(raw)
        else:
            self.above, self.delimiter = lines_above(raw), form.delimiter or ","
            names = [column.name for column in raw.manifest.file_columns]
        self.header, self.repeats = Header(names, raw.manifest), Repeats(names, raw.manifest) if form.header else None
        self._may_end_in_a_total = not {"footer_rows", "trailer"} & form.model_fields_set
        self._splitter = _Splitter(iter(()), self.delimiter, raw, seam=seam)

    def records(self, after: int, read: Callable[[], Iterator[Line]] | None = None) -> Iterator[Record]:
        """Yield all records after this line."""
        body = Body(self._raw, after, self.delimiter, read)
        return filter(None, (self._record(split, body) for split in self._splitter.over(iter(body))))

    def first_record(self, source: Iterator[Line]) -> tuple[Record | None, int]:
        """Return the first record of lines that are not the body's last, or None for a blank one, and its last line."""
        split = next(self._splitter.over(source))
        return self._record(split, None), split.last_line

    def _record(self, split: "_Split", body: Body | None) -> Record | None:
        (first, last, text, cells), header, repeats = split, self.header, self.repeats
        is_the_only_cell = header.width == 1 and cells is not None and len(cells) == 1
        if not is_the_only_cell and is_blank(text, self.delimiter):
            return None
        record = header.record(first, text, cells)
        if cells is None or record.cells is None:
            return record
        may_be_a_total = self._may_end_in_a_total and is_total([cells[at] for at in header.named])
        if may_be_a_total and body and not body.reaches(last + 1):
            return Record(first, text, None)
        if repeats and repeats.could_be_the_header(cells):
            return Record(first, text, None) if repeats.is_the_header(cells) else record._replace(is_undecided=True)
        return record


def _of_one_table(raw: Raw) -> Iterator[Record]:
    """Yield one table's records, from a file of several types."""
    form, types = raw.manifest.format, RecordTypes(raw)
    delimiter, header = form.delimiter or ",", Header([c.name for c in raw.manifest.file_columns], raw.manifest)
    for first, _, text, cells in _Splitter(iter(Body(raw, lines_above(raw), delimiter)), delimiter, raw):
        is_quoted = form.quote and text.startswith(form.quote) and text.count(form.quote) > 1
        spellings = [text, text.replace(form.quote or "", "", 2)] if is_quoted else [text]
        if not is_blank(text, delimiter) and (place := types.place(first, *spellings)):
            yield header.record(first, text, None if place.is_refused else cells)._replace(
                parent_line=place.parent_line
            )


def _find_header(raw: Raw) -> tuple[int, str, list[str]]:
    """Return the header's last line, its delimiter and its names."""
    form, known = raw.manifest.format, Names(raw.manifest)
    delimiters = [form.delimiter] if form.delimiter else _DELIMITERS
    longest = _HEADER_LINES + sum(name.count("\n") for c in raw.manifest.columns for name in (c.name, *c.aliases))
    source = lines(raw, form.skip_rows)
    for _ in range(_HEADER_LINES):
        found = []
        for delimiter in delimiters:
            source, ahead = tee(source)
            splitter = _Splitter(islice(ahead, longest), delimiter, raw, is_header=True)
            for _, last, _, cells in islice(splitter, 1):
                names = [cell or "" for cell in cells or ()]
                if (count := known.count_as_header(names)) and (len(names) > 1 or delimiter == delimiters[0]):
                    found.append(((count, delimiter == ", "), (last, delimiter, names)))
        if found:
            return max(found, key=lambda reading: reading[0])[1]
        next(source, None)
    raise Unreadable("no line is the header")


def _undoubled(shape: str, start: int = 0) -> str:
    """Return a cell's shape with a letter in place of each doubled quote from `start` on."""
    return shape[:start] + shape[start:].replace("\n\n", "x")


class _Split(NamedTuple):
    first_line: int
    last_line: int
    text: str
    cells: list[str | None] | None
    """None if the quoting is broken, or suggests that a delimiter is missing."""


class _Stretch(NamedTuple):
    """A line, with those that escaped line ends join to it."""

    first_line: int
    last_line: int
    text: str
    end: str


class _Splitter:
    """Joins lines into records, and splits each into cells."""

    def __init__(
        self, source: Iterator[Line], delimiter: str, raw: Raw, *, is_header: bool = False, seam: int | None = None
    ) -> None:
        form = raw.manifest.format
        self._source, self._delimiter, self._quote = source, delimiter, form.quote
        self._is_header, self._is_from_format_1 = is_header, raw.is_from_format_1
        self._ignore = None if is_header else form.ignore
        self._longest = raw.manifest.limits.record_size
        self._bare_empty = None if form.unquoted_empty == "missing" else ""
        marks = [mark for mark in (delimiter, form.quote, *_LINE_ENDS) if mark]
        escape = form.escape if form.escape != form.quote else None
        self._escaped = {escape + mark: mark for mark in (escape, *marks)} if escape else {}
        self._null_mark = f"{escape}N" if escape and form.null_mark == "missing" and not is_header else None
        self._tokens = re.compile(f"({'|'.join(map(re.escape, [*self._escaped, *marks]))})").split
        self._read_ahead: deque[_Stretch] = deque()
        self._given_up_at, self._seam = 0, seam or 0

    def over(self, source: Iterator[Line]) -> Iterator[_Split]:
        """Go on with these lines, of which the first starts a record."""
        self._source, self._read_ahead = source, deque()
        return iter(self)

    def __iter__(self) -> Iterator[_Split]:
        while first := self._next():
            if (
                self._ignore
                and not first.text.count("\n") + first.text.count("\r")
                and matches(self._ignore, first.text)
            ):
                continue
            if self._escaped or (self._quote and self._quote in first.text):
                yield self._split(first)
            else:
                cells = [cell or self._bare_empty for cell in first.text.split(self._delimiter)]
                yield _Split(first.first_line, first.last_line, first.text, cells)

    def _next(self) -> _Stretch | None:
        if self._read_ahead:
            return self._read_ahead.popleft()
        joined: list[str] = []
        for number, line in self._source:
            if not (self._escaped and line.endswith(_LINE_ENDS) and self._tokens(line)[-2] in self._escaped):
                text = without_end(line)
                return _Stretch(number - len(joined), number, "".join([*joined, text]), line[len(text) :])
            joined.append(line)
        return _Stretch(number - len(joined) + 1, number, "".join(joined), "") if joined else None

    def _split(self, first: _Stretch) -> _Split:
        taken = [first]
        shapes: list[str] = []
        cells = self._cells(self._tokens_from(taken), shapes)
        if cells is None:  # Broken quoting costs only its first line.
            if first.first_line < self._seam < taken[-1].first_line:
                raise Unreadable(f"a quote is open across line {self._seam}")
            self._given_up_at = max(self._given_up_at, taken[-1].first_line)
            self._read_ahead.extendleft(reversed(taken[1:]))
            del taken[1:]
        text = "".join(stretch.text + stretch.end for stretch in taken[:-1]) + taken[-1].text
        if not self._is_header and self._misses_a_delimiter(shapes):
            cells = None
        return _Split(first.first_line, taken[-1].last_line, text, cells)

    def _misses_a_delimiter(self, shapes: list[str]) -> bool:
        """Return whether the quotes in unquoted cells look like those of a quoted cell that lost its delimiter."""
        if self._delimiter == ", " and any(",\n" in shape and shape.count("\n") % 2 for shape in shapes):
            return True
        if self._is_from_format_1:
            pairs = [*pairwise(shapes)]
        else:  # A doubled quote is text within such a cell, and does not close it.
            odd = [shape for shape in shapes if not shape or "\n" in _undoubled(shape)]
            pairs = [(_undoubled(one, one.find("\n") + 1), _undoubled(other)) for one, other in pairwise(odd)]
        return any(
            _OPENS_IN_A_WORD.fullmatch(shape) and following.endswith("\n") and following.count("\n") == 1
            for shape, following in pairs
        )

    def _tokens_from(self, taken: list[_Stretch]) -> Iterator[str]:
        """Yield tokens while they are asked for, and add their lines to `taken`. An empty one announces a line end."""
        size = 0
        while True:
            stretch = taken[-1]
            yield from filter(None, self._tokens(stretch.text))
            yield ""
            size += len(stretch.text) + len(stretch.end)
            # A quote was followed through these lines before and never closed, so this one cannot close either.
            if stretch.first_line < self._given_up_at or size > self._longest or not (more := self._next()):
                return
            yield stretch.end
            taken.append(more)

    def _cells(self, tokens: Iterator[str], shapes: list[str]) -> list[str | None] | None:
        """Return a record's cells, or None if its quoting is broken. Add the shape of each with a quote to `shapes`.

        A quoted cell's shape is empty. Another's is its text with a line feed for each quote and `x` for each escape.
        """
        cells: list[str | None] = []
        held: list[str] = []
        state = "start"
        for token in tokens:
            if state != "quoted" and token in ("", self._delimiter):
                if state == "closed":
                    shapes.append("")
                elif self._quote in held:
                    shapes.append("".join("\n" if t == self._quote else "x" if t in self._escaped else t for t in held))
                text = "".join(map(self._escaped.get, held, held) if self._escaped else held)
                is_null = "".join(held) == self._null_mark
                cells.append(None if is_null else self._bare_empty if state == "start" else text)
                if not token:
                    return cells
                held, state = [], "start"
            elif token == self._quote and state != "bare":
                if state == "closed":  # It had not closed after all: the quote is doubled.
                    held.append(token)
                state = "closed" if state == "quoted" else "quoted"
            elif state == "closed":
                return None
            else:
                held.append(token)
                state = "bare" if state == "start" else state
        return None
