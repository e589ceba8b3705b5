"""Reads fixed-width text, and a mainframe's records of bytes."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from landing.audit.plain.fixed_frames import Binary, codec_of, sizes, width_of
from landing.audit.plain.record import Raw, Record
from landing.audit.plain.record_types import RecordTypes
from landing.audit.plain.text import Body, is_blank, lines_above, matches, without_end
from landing.manifest import Column, Manifest


def records(raw: Raw) -> Iterator[Record]:
    """Yield the table's records, numbered by their lines or by their places among all records."""
    form, types, table = raw.manifest.format, RecordTypes(raw), _Table(raw.manifest)
    longest = max(_Table(each).length for each in (raw.whole or raw.manifest).tables.values())
    for number, line in Body(raw, lines_above(raw)):
        if is_blank(line) or matches(form.ignore, line):
            continue
        text = without_end(line)
        if not (place := types.place(number, text.ljust(longest * (form.short_lines == "pad")))):
            continue
        if isinstance(line, Binary):
            text, cells = table.spelled(line.data, with_numbers=not place.is_refused), table.cells_of_bytes(line.data)
        else:
            cells = table.cells_of_text(text)
        named = None if cells is None or place.is_refused else dict(zip(table.names, cells, strict=True))
        yield Record(number, text, named, parent_line=place.parent_line)


class _Table:
    """Splits one table's records. Where a record does not split, its cells are None."""

    def __init__(self, manifest: Manifest) -> None:
        self._form, self._columns, self._codec = manifest.format, manifest.file_columns, codec_of(manifest.format)
        self.names = [column.name for column in self._columns]
        self._edges = [0, *accumulate(column.width or 0 for column in self._columns)]
        self.length = self._form.record_length or self._edges[-1]

    def _may_be(self, length: int) -> bool:
        return length == self.length or (length < self.length and self._form.short_lines == "pad")

    def cells_of_text(self, text: str) -> list[str] | None:
        if not self._may_be(length := width_of(text, self._form)):
            return None
        text, edges = text + " " * (self.length - length), self._edges
        if len(text) < self.length:
            starts = [0, *accumulate(sizes(text, self._form))]
            if not {*edges} <= {*starts}:
                return None
            edges = [*map(starts.index, edges)]
        return None if text[edges[-1] :].strip(" ") else [text[start:stop] for start, stop in pairwise(edges)]

    def cells_of_bytes(self, data: bytes) -> list[str] | None:
        if not self._may_be(len(data)) or data[self._edges[-1] :].strip(b"\0" + " ".encode(self._codec)):
            return None
        try:
            return [self._cell(c, data[a:b]) for c, (a, b) in zip(self._columns, pairwise(self._edges), strict=True)]
        except ValueError:
            return None

    def _cell(self, column: Column, field: bytes) -> str:
        space, width = " ".encode(self._codec), column.width or 0
        if not column.storage:
            return field.ljust(width, space).decode(self._codec)
        if not field:
            return ""
        if len(field) < width:
            raise ValueError("a part of a number")
        if column.storage == "binary":
            return str(int.from_bytes(field, signed=True))
        if found := re.fullmatch("([0-9]+)([a-f])", field.hex()):
            return str(-int(found[1]) if found[2] in "bd" else int(found[1]))
        return f"x'{field.hex().upper()}'" if field.strip(space) else ""

    def spelled(self, data: bytes, *, with_numbers: bool) -> str:
        """Return a record's text, in which the bytes of its numbers and whatever is not printable are escaped."""
        spans = zip(self._columns, pairwise(self._edges), strict=True)
        cuts = [0, *(edge for column, span in spans if column.storage and with_numbers for edge in span), None]
        parts = enumerate(data[start:stop] for start, stop in pairwise(cuts))
        return "".join(_escaped(part) if nth % 2 else self._printed(part) for nth, part in parts)

    def _printed(self, data: bytes) -> str:
        text = data.decode(self._codec, "ignore")
        if text.encode(self._codec, "ignore") != data:
            return "".join(self._printed(bytes([code])) for code in data) if len(data) > 1 else _escaped(data)
        return "".join(c if c.isprintable() and c != "\\" else _escaped(c.encode(self._codec)) for c in text)


def _escaped(data: bytes) -> str:
    return "".join(f"\\x{code:02x}" for code in data)
