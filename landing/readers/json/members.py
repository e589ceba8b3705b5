"""Splits valid JSON objects into their keys and values."""

from typing import NamedTuple

import msgspec
import numpy as np

from landing.manifest import Limits
from landing.readers.json import causes
from landing.readers.json.byte_ranges import ByteRanges, Mask
from landing.readers.json.structural_index import Scanner
from landing.readers.lines import Offsets


class Values(NamedTuple):
    """JSON values, without white space around them."""

    records: Offsets
    """The index of the record that each value is in, in ascending order."""
    ranges: ByteRanges

    def only(self, which: Mask) -> "Values":
        return self if which.all() else Values(self.records[which], self.ranges[which])

    def packed(self) -> "Values":
        return Values(self.records, self.ranges.packed())


def split(objects: Values, limits: Limits) -> dict[str, Values]:
    """Return the objects' values by key. The text between the objects may hold only white space."""
    structural, counts = _structural_offsets(objects, limits)
    if not counts.any():
        return {}
    return _split_alike(objects, structural, counts) or _split_any(objects, structural, counts)


def _structural_offsets(objects: Values, limits: Limits) -> tuple[Offsets, Offsets]:
    """Return the offsets of the objects' own braces, colons and commas, and how many members each object has."""
    ends = objects.ranges.ends
    counts = np.zeros(len(ends), np.int64)
    structural = [np.empty(0, np.int64)]
    for offsets, _, too_deep in Scanner(limits.nesting).scan(objects.ranges.data):
        if too_deep is not None:
            raise causes.FatalRecord(
                objects.records[ends.searchsorted(too_deep, "right")], causes.too_deep(limits.nesting)
            )
        if not len(offsets):
            continue
        first, last = ends.searchsorted(offsets[[0, -1]], "right")
        here = slice(first, last + 1)
        counts[here] += np.diff(offsets.searchsorted(ends[here]), prepend=0)
        # An object has two structural characters for each member, and one more.
        if (too_wide := counts[here] > 2 * limits.columns + 1).any():
            raise causes.FatalRecord(objects.records[first + too_wide.argmax()], causes.too_many_keys(limits.columns))
        structural.append(offsets)
    return np.concatenate(structural), (counts - 1) // 2


def _split_alike(objects: Values, structural: Offsets, counts: Offsets) -> dict[str, Values] | None:
    """Split objects that all have the same keys in the same order, or return None."""
    data, width = objects.ranges.data, int(counts[0])
    if (counts != width).any():
        return None
    grid = np.ascontiguousarray(structural.reshape(len(counts), -1).T)
    members = {}
    for before, colons, after in zip(grid[:-1:2], grid[1::2], grid[2::2], strict=True):
        if (name := _common_key(data, before + 1, colons)) is None:
            return None
        members[name] = Values(objects.records, ByteRanges(data, colons + 1, after).trimmed())
    return members if len(members) == width else None


def _common_key(data: bytes, starts: Offsets, ends: Offsets) -> str | None:
    spelling = data[starts[0] : ends[0]]
    if (ends - starts != len(spelling)).any():
        return None
    at_every_offset = np.ndarray(len(data) - len(spelling) + 1, f"V{len(spelling)}", data, strides=1)
    alike = at_every_offset[starts].tobytes() == spelling * len(starts)
    return msgspec.json.decode(spelling, type=str) if alike else None


def _split_any(objects: Values, structural: Offsets, counts: Offsets) -> dict[str, Values]:
    data = objects.ranges.data
    at = np.flatnonzero(np.frombuffer(data, np.uint8).take(structural) == ord(":"))
    names, numbers = _numbered(ByteRanges(data, structural[at - 1] + 1, structural[at]))
    records, values = (
        np.repeat(objects.records, counts),
        ByteRanges(data, structural[at] + 1, structural[at + 1]).trimmed(),
    )
    order = np.argsort(numbers.astype(np.min_scalar_type(len(names))), kind="stable")  # Small integers sort by radix.
    groups = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
    return {name: Values(records[group], values[group]) for name, group in zip(names, groups, strict=True)}


def _numbered(keys: ByteRanges) -> tuple[list[str], Offsets]:
    """Return the distinct keys, however they are spaced or escaped, and the index among them of each key."""
    encoded = keys.texts().dictionary_encode()
    spelled = msgspec.json.decode(f"[{','.join(encoded.dictionary.to_pylist())}]", type=list[str])
    numbers = {name: number for number, name in enumerate(dict.fromkeys(spelled))}
    return list(numbers), np.array([numbers[name] for name in spelled]).take(encoded.indices.to_numpy())
