"""Splitting valid JSON objects into their keys and values."""

from typing import NamedTuple

import msgspec
import numpy as np

from landing.manifest import Limits
from landing.readers.lines import Offsets
from landing.readers.objects import causes
from landing.readers.objects.marks import Scanner
from landing.readers.objects.spans import Mask, Spans


class Values(NamedTuple):
    """JSON values, without white space around them."""

    records: Offsets
    """For each, the index of the record that it is in. Ascending."""
    spans: Spans

    def only(self, which: Mask) -> "Values":
        return self if which.all() else Values(self.records[which], self.spans[which])

    def packed(self) -> "Values":
        return Values(self.records, self.spans.packed())


def split(objects: Values, limits: Limits) -> dict[str, Values]:
    """By key. Between the objects, their text may hold only white space."""
    keys, values, counts = _members(objects, limits)
    if not len(keys):
        return {}
    if names := _common_keys(keys, counts):
        return {name: Values(objects.records, values[n :: len(names)].trimmed()) for n, name in enumerate(names)}
    names, numbers = _numbered(keys)
    order = np.argsort(numbers.astype(np.min_scalar_type(len(names))), kind="stable")  # Small integers sort by radix.
    records, values = np.repeat(objects.records, counts), values.trimmed()
    groups = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
    return {name: Values(records[group], values[group]) for name, group in zip(names, groups, strict=True)}


def _members(objects: Values, limits: Limits) -> tuple[Spans, Spans, Offsets]:
    """All keys and values, white space included, and how many each object has."""
    data, ends = objects.spans.data, objects.spans.ends
    counts = np.zeros(len(ends), np.int64)
    all_offsets, all_colons = [np.empty(0, np.int64)], [np.empty(0, np.bool_)]
    for offsets, codes, too_deep in Scanner(limits.nesting).scan(data):
        if too_deep is not None:
            raise causes.Halt(objects.records[ends.searchsorted(too_deep, "right")], causes.too_deep(limits.nesting))
        if not len(offsets):
            continue
        first, last = ends.searchsorted(offsets[[0, -1]], "right")
        here = slice(first, last + 1)
        counts[here] += np.diff(offsets.searchsorted(ends[here]), prepend=0)
        # An object has two marks for each member, and one more.
        if (too_wide := counts[here] > 2 * limits.columns + 1).any():
            raise causes.Halt(objects.records[first + too_wide.argmax()], causes.too_many_keys(limits.columns))
        all_offsets.append(offsets)
        all_colons.append(codes == ord(":"))
    offsets, at = np.concatenate(all_offsets), np.flatnonzero(np.concatenate(all_colons))
    colons = offsets.take(at)
    return (
        Spans(data, offsets.take(at - 1) + 1, colons),
        Spans(data, colons + 1, offsets.take(at + 1)),
        (counts - 1) // 2,
    )


def _common_keys(keys: Spans, counts: Offsets) -> list[str] | None:
    """The keys, if all objects spell the same ones in the same order, as most writers do."""
    width = int(counts[0])
    if (counts != width).any() or width > len(counts):
        return None
    lengths = (keys.ends - keys.starts).reshape(-1, width)
    if (lengths != lengths[0]).any():
        return None
    spellings = []
    for position, length in enumerate(lengths[0].tolist()):
        everywhere = np.ndarray(len(keys.data) - length + 1, f"V{length}", keys.data, strides=1)
        found = everywhere[keys.starts[position::width]].tobytes()
        if found != found[:length] * len(counts):
            return None
        spellings.append(found[:length])
    names = [msgspec.json.decode(spelling, type=str) for spelling in spellings]
    return names if len(set(names)) == width else None


def _numbered(keys: Spans) -> tuple[list[str], Offsets]:
    """The distinct keys, however they are spaced or escaped, and which of them each key is."""
    encoded = keys.texts().dictionary_encode()
    spelled = msgspec.json.decode(f"[{','.join(encoded.dictionary.to_pylist())}]", type=list[str])
    numbers = {name: number for number, name in enumerate(dict.fromkeys(spelled))}
    return list(numbers), np.array([numbers[name] for name in spelled]).take(encoded.indices.to_numpy())
