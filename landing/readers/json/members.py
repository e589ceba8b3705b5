"""Splits valid JSON objects into their keys and values."""

import re
from collections import defaultdict
from typing import NamedTuple

import msgspec
import numpy as np

from landing.manifest import Limits
from landing.readers.json import causes
from landing.readers.json.byte_ranges import ByteRanges, Mask
from landing.readers.json.structural_index import Scanner
from landing.readers.lines import Offsets

_LABEL = re.compile(rb'\s*+("(?:[^"\\]++|\\.)*+")\s*+:\s*+')
"""The text of a member before its value."""
# Comparing a label with a member that has another key is wasted. These say when `_split_any` would be cheaper: it
# spends about as much on a member as on this many comparisons, and a step has a fixed cost of so many.
_MISSES_PER_MEMBER, _STEP_COST = 4, 1000


class Values(NamedTuple):
    """JSON values, without white space around them."""

    records: Offsets
    """The index of the record that each value is in, in ascending order."""
    ranges: ByteRanges

    def only(self, which: Mask) -> "Values":
        return self if which.all() else Values(self.records[which], self.ranges[which])

    def packed(self) -> "Values":
        return Values(self.records, self.ranges.packed())


class _Commas(NamedTuple):
    """What stands between the members of some objects. Each member lies between one offset and the next."""

    offsets: Offsets
    """Those of the objects' own commas and braces."""
    openings: Offsets
    """For each object, the index among the offsets of its opening brace."""
    counts: Offsets
    """How many members each object has."""


def split(objects: Values, limits: Limits) -> dict[str, Values]:
    """Return the objects' values by key. The text between the objects may hold only white space."""
    offsets, sizes = _offsets_of(b",", objects, limits)
    counts, ranges = sizes - 1, objects.ranges[sizes == 2]
    contents = ByteRanges(ranges.data, ranges.starts + 1, ranges.ends - 1).trimmed()
    counts[sizes == 2] = contents.starts < contents.ends  # Without a comma, an object has one member or none.
    if not counts.any():
        return {}
    commas = _Commas(offsets, np.cumsum(sizes) - sizes, counts)
    return _split_in_step(objects, commas) or _split_any(objects, commas, limits)


def _offsets_of(sign: bytes, objects: Values, limits: Limits) -> tuple[Offsets, Offsets]:
    """Return the offsets of the objects' own braces and their commas or colons, and how many each object has."""
    ends = objects.ranges.ends
    counts = np.zeros(len(ends), np.int64)
    found = [np.empty(0, np.int64)]
    most = limits.columns + (1 if sign == b"," else 2)
    for offsets, _, too_deep in Scanner(limits.nesting, sign).scan(objects.ranges.data):
        if too_deep is not None:
            raise causes.FatalRecord(
                objects.records[ends.searchsorted(too_deep, "right")], causes.too_deep(limits.nesting)
            )
        if not len(offsets):
            continue
        first, last = ends.searchsorted(offsets[[0, -1]], "right")
        here = slice(first, last + 1)
        counts[here] += np.diff(offsets.searchsorted(ends[here]), prepend=0)
        if (too_wide := counts[here] > most).any():
            raise causes.FatalRecord(objects.records[first + too_wide.argmax()], causes.too_many_keys(limits.columns))
        found.append(offsets)
    return np.concatenate(found), counts


def _split_in_step(objects: Values, commas: _Commas) -> dict[str, Values] | None:
    """Split objects that keep their keys in much the same order, as most files do, or give up and return None.

    Each step reads one object's next key, and takes the next member of all the objects where it starts with that text.
    """
    data, filled = objects.ranges.data, commas.counts > 0
    records, at, left = objects.records[filled], commas.openings[filled], commas.counts[filled]
    starts, patience = commas.offsets.take(at) + 1, len(records) + _STEP_COST
    steps: dict[str, list[Values]] = defaultdict(list)
    while len(records):
        # The object with the most members left is the least likely to lack the key that comes next in the others.
        label = next(_LABEL.finditer(data, starts[left.argmax()]))
        if patience < 0 or len(label[0]) * len(starts) > len(data):
            return None
        same = _start_with(data, starts, label[0])
        at[same] += 1
        left[same] -= 1
        ends = commas.offsets.take(at[same])
        values = ByteRanges(data, starts[same] + len(label[0]), ends).trimmed()
        steps[msgspec.json.decode(label[1], type=str)].append(Values(records[same], values))
        starts[same] = ends + 1
        if misses := len(records) - len(values):
            patience -= misses + _STEP_COST
        patience += _MISSES_PER_MEMBER * len(values)
        if not left.all():
            going = np.flatnonzero(left)
            records, at, left, starts = records[going], at[going], left[going], starts[going]
    return {name: _merged(parts) for name, parts in steps.items()}


def _start_with(data: bytes, starts: Offsets, label: bytes) -> Offsets | slice:
    """Return which of the members that start at these offsets start with the label."""
    at_every_offset = np.ndarray(len(data) - len(label) + 1, f"S{len(label)}", data, strides=1)
    # A member too near the end to hold the label is given the end of the text, which has a brace and not a colon last.
    found = at_every_offset[np.minimum(starts, len(at_every_offset) - 1)]
    return slice(None) if found.tobytes() == label * len(starts) else np.flatnonzero(found == label)


def _merged(parts: list[Values]) -> Values:
    if len(parts) == 1:
        return parts[0]
    columns = zip(*((records, ranges.starts, ranges.ends) for records, ranges in parts), strict=True)
    # All three ascend through the text, so each can be sorted alone.
    records, starts, ends = (np.sort(np.concatenate(column), kind="stable") for column in columns)
    return Values(records, ByteRanges(parts[0].ranges.data, starts, ends))


def _split_any(objects: Values, commas: _Commas, limits: Limits) -> dict[str, Values]:
    data, counts = objects.ranges.data, commas.counts
    earlier, members = np.cumsum(counts) - counts, np.arange(counts.sum())
    at = members + np.repeat(commas.openings - earlier, counts)
    colons = _offsets_of(b":", objects, limits)[0].take(members + np.repeat(2 * np.arange(len(counts)) + 1, counts))
    names, numbers = _numbered(ByteRanges(data, commas.offsets.take(at) + 1, colons))
    records, values = np.repeat(objects.records, counts), ByteRanges(data, colons + 1, commas.offsets.take(at + 1))
    values = values.trimmed()
    order = np.argsort(numbers.astype(np.min_scalar_type(len(names))), kind="stable")  # Small integers sort by radix.
    groups = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
    return {name: Values(records[group], values[group]) for name, group in zip(names, groups, strict=True)}


def _numbered(keys: ByteRanges) -> tuple[list[str], Offsets]:
    """Return the distinct keys, however they are spaced or escaped, and the index among them of each key."""
    encoded = keys.texts().dictionary_encode()
    spelled = msgspec.json.decode(f"[{','.join(encoded.dictionary.to_pylist())}]", type=list[str])
    numbers = {name: number for number, name in enumerate(dict.fromkeys(spelled))}
    return list(numbers), np.array([numbers[name] for name in spelled]).take(encoded.indices.to_numpy())
