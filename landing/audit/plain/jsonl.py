"""Reads JSON Lines.

For blocks, one pattern is made from the keys that the lines have had so far. A line that matches it is a valid object
with some of those keys, each once, and the pattern's groups are its values as they were written.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing.audit.plain.blocks import MOST_CELLS, Block, Mask, Window, as_mask, in_blocks
from landing.audit.plain.objects import SPACES, Objects, Route, cell_of, decode_at, members_of
from landing.audit.plain.record import Raw, Record
from landing.audit.plain.text import Line, lines, without_end
from landing.manifest.types import NUMBERS

_GAP = r"[ \t]*+"
_TEXT = r'[^"\\\x00-\x1f]*+'
_UNICODE = r"u(?:(?![dD][89a-fA-F])HEX{4}|[dD][89abAB]HEX{2}\\u[dD][c-fC-F]HEX{2})".replace("HEX", "[0-9a-fA-F]")
_STRING = rf'"{_TEXT}(?:\\(?:["\\/bfnrt]|{_UNICODE}){_TEXT})*+"'
_SCALAR = rf"{_STRING}|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][+-]?[0-9]++)?+|null|true|false"
_DEEPEST = 6
_MOST_KEYS = 1000
_LINES_LEARNED = 50
"""From each window."""


def records(raw: Raw) -> Iterator[Record]:
    """Yield a record for each line that is not blank."""
    return _records(Objects(raw.manifest), lines(raw))


def pieces(raw: Raw, start: int, stop: int | None) -> Iterator[Block | Record]:
    """Yield the records from the line `start` on, in blocks where that can be done."""
    return in_blocks(raw, _Splitting(raw), start, stop)


def _records(objects: Objects, source: Iterable[Line]) -> Iterator[Record]:
    return (objects.record(number, without_end(line)) for number, line in source if line.strip(SPACES))


class _Keys:
    """The keys that the objects at one place have had, in an order that fits them all."""

    def __init__(self, objects: Objects, at: Route = ()) -> None:
        self._objects, self._at = objects, at
        self._before: dict[str, set[str]] = {}
        self._order: list[str] = []
        self._parents: dict[str, _Keys] = {}
        self._nested: set[str] = set()

    def learn(self, text: str) -> None:
        """Take in a valid object, unless its keys are in another order."""
        members = members_of(text)
        before = {key: {*self._before.get(key, ())} for key in (*self._before, *members)}
        for key, following in pairwise(members):
            before[following].add(key)
        with suppress(CycleError):
            if len(before) <= _MOST_KEYS:
                self._order, self._before = [*TopologicalSorter(before).static_order()], before
        for key in members.keys() & self._before.keys():
            if route := self._objects.route_into(self._at, key):
                keys = self._parents.setdefault(key, _Keys(self._objects, route))
                if members[key] != "null":
                    keys.learn(members[key])
            elif members[key][0] in "[{":
                self._nested.add(key)

    def pattern(self) -> str:
        members = []
        for key in self._order:
            spellings = {re.escape(json.dumps(key, ensure_ascii=is_ascii)) for is_ascii in (True, False)}
            value = f"(?:null|{self._parents[key].pattern()})" if key in self._parents else f"({self._value(key)})"
            after = rf'(?:,{_GAP}(?=")|(?=\}}))'
            members.append(f"(?>(?:{'|'.join(sorted(spellings))}){_GAP}:{_GAP}{value}{_GAP}{after}|)")
        return rf"\{{{_GAP}{''.join(members)}\}}"

    def _value(self, key: str) -> str:
        """The pattern only finds where a nested value ends. Whether that is valid is left to the decoder."""
        nested = "(?!)"
        for _ in range(_DEEPEST if key in self._nested else 0):
            nested = rf'[\[{{](?:[^"\[\]{{}}]++|{_STRING}|{nested})*+[\]}}]'
        return f"{_SCALAR}|{nested}"

    def numbered(self, numbers: Iterator[int]) -> dict[str, object]:
        """Return an object with every key, in which each value is the number of its group."""
        return {k: self._parents[k].numbered(numbers) if k in self._parents else next(numbers) for k in self._order}


class _Splitting:
    above = 0

    def __init__(self, raw: Raw) -> None:
        self._objects, self._kinds = Objects(raw.manifest), {c.name: c.kind for c in raw.manifest.columns}
        self._keys, self._pattern = _Keys(self._objects), re.compile("(?!)")
        self._groups = Record(0, "", {})
        """A record whose cells are the numbers of the groups that hold them."""

    def records(self, after: int, read: Callable[[], Iterator[Line]]) -> Iterator[Record]:
        return _records(self._objects, read())

    def block(self, window: Window, most_lines: int) -> tuple[Block | None, int]:
        taken = min(int(np.flatnonzero(window.unmarked).max(initial=0)), most_lines)  # Ctrl-Z may end the file.
        texts = window.texts[:taken].to_pylist()
        self._learn(texts[:: taken // _LINES_LEARNED + 1])
        taken = min(taken, MOST_CELLS // max(self._pattern.groups, 1))
        found = [*map(self._pattern.fullmatch, texts[:taken])]
        is_plain, width = np.array([*map(bool, found)], bool), self._pattern.groups
        rows = np.flatnonzero(is_plain)
        values = pa.array([*chain.from_iterable(match.groups() for match in found if match)], pa.string())
        written = [values.take(np.arange(at, len(values), width)) for at in range(width)]
        doubtful = np.zeros(len(rows), bool)
        for column in written:
            is_nested = as_mask(pc.starts_with(column, "[")) | as_mask(pc.starts_with(column, "{"))
            doubtful[is_nested] |= np.array([*map(_is_invalid, column.filter(is_nested).to_pylist())], bool)
        cells, built_in = {}, {}
        for name, group in (self._groups.cells or {}).items():
            cells[name], built_in[name] = _cells(written[int(group)], self._kinds[name])
        extras = {name: _cells(written[int(group)], "string")[0] for name, group in self._groups.extras}

        def record(line: int) -> Record:
            return self._objects.record(line, texts[line - window.first_line])

        others = (next(window.lines(at, taken)) for at in np.flatnonzero(~is_plain).tolist())
        block = Block(
            rows + window.first_line, cells, extras, built_in, doubtful, record, [*_records(self._objects, others)]
        )
        return block, taken

    def _learn(self, texts: list[str]) -> None:
        """Widen the pattern to these lines, as long as a record with all of its keys would be read value for value."""
        new = [text for text in texts if not self._pattern.fullmatch(text)]
        for text in islice((text for text in new if self._objects.record(0, text).cells), _LINES_LEARNED):
            self._keys.learn(text.strip(SPACES))
        if new:
            sample = self._keys.numbered(iter(range(1 << 30)))
            groups = self._objects.record(0, json.dumps(sample))
            is_plain = groups.cells and all(isinstance(cell, str) and cell.isdigit() for cell in groups.cells.values())
            if is_plain and not self._objects.may_describe_itself(sample):
                self._groups, self._pattern = groups, re.compile(f"{_GAP}{self._keys.pattern()}{_GAP}")


def _is_invalid(value: str) -> bool:
    try:
        return decode_at(value)[1] < len(value)
    except ValueError:
        return True


def _cells(written: pa.Array, kind: str) -> tuple[pa.Array, Mask]:
    """Return what `cell_of` makes of each value, and which of those are `BuiltIn`."""
    is_text = as_mask(pc.starts_with(written, '"'))
    cells = pc.if_else(pc.equal(written, "null"), None, written)
    if kind == "json":
        return cells, np.ones(len(cells), bool)
    if is_text.any():
        cells = pc.if_else(is_text, pc.binary_slice(written.view(pa.binary()), 1, -1).view(pa.string()), cells)
        if (is_escaped := is_text & as_mask(pc.match_substring_regex(written, r"\\"))).any():
            decoded = [cell_of(value, kind) for value in written.filter(is_escaped).to_pylist()]
            cells = pc.replace_with_mask(cells, pa.array(is_escaped), pa.array(decoded, pa.string()))
    if kind == "bool":
        return cells, as_mask(pc.is_in(written, pa.array(["true", "false"])))
    return cells, ~is_text & (kind in NUMBERS)
