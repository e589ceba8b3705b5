"""Finds where each column's values lie in a run of records, and which records are bad."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from landing.manifest import Manifest, fold
from landing.readers.base import Unacceptable
from landing.readers.json import causes
from landing.readers.json.byte_ranges import MAX_TEXT_BYTES, ByteRanges, Mask
from landing.readers.json.keys import Key, Level
from landing.readers.json.members import Values, split
from landing.readers.json.records import Records, check_nesting, valid
from landing.readers.json.uniform import split_uniform
from landing.readers.lines import Offsets

# Kafka Connect wraps a tombstone in this when it writes schemas.
_WRAPPED_TOMBSTONE = r'^\{\s*"(schema"\s*:\s*null\s*,\s*"payload|payload"\s*:\s*null\s*,\s*"schema)"\s*:\s*null\s*\}$'


@dataclass
class LocatedValues:
    """The byte ranges of the values in a run of records, by column, and the records' faults."""

    records: Records
    blank: Mask
    faults: dict[int, str] = field(default_factory=dict)
    """The cause of each bad record, by its index."""
    cells: dict[str, list[Values]] = field(default_factory=lambda: defaultdict(list))
    """Each column's values, with one entry for each way in which the file spells its key."""
    extras: dict[str, list[Values]] = field(default_factory=lambda: defaultdict(list))
    schemas: list[Values] = field(default_factory=list)
    """The schemas that Kafka Connect's events carry, if a column's `path` leads into their `payload`."""
    keys: dict[Key, int] = field(default_factory=dict)
    """The index of the first record that has each key."""
    refusal: Unacceptable | None = None
    """Set if the record after these ends the reading."""

    def mark_bad(self, indices: Offsets, cause: str) -> None:
        """Give these records this cause, unless they already have one."""
        for index in indices.tolist():
            self.faults.setdefault(index, cause)


def locate_values(records: Records, top: Level, manifest: Manifest) -> LocatedValues:
    """Locate the records' values. If one ends the reading, return those before it, with a `refusal`."""
    try:
        return _locate(records, top, manifest)
    except causes.FatalRecord as fatal:
        index, cause = fatal.index, fatal.cause
    if records.messages is not None and (deep := _too_deep(records, manifest.limits.nesting)):
        # Nobody can correct a message, so one that ended the reading would keep the others out for good.
        data = bytearray(records.data)
        for at in deep:
            start, end = records.bounds[at : at + 2].tolist()
            data[start:end] = b"?".ljust(end - start)
        found = locate_values(replace(records, data=bytes(data)), top, manifest)
        found.faults |= {at: f"The message {why}" for at, why in deep.items() if at < len(found.records)}
        return found
    # An earlier record may hold a fault of another kind, and the first one counts wherever the blocks end.
    before = locate_values(records.part(0, index), top, manifest)
    before.refusal = before.refusal or Unacceptable("readable", f"{records.place(index)} {cause}")
    return before


def _too_deep(records: Records, nesting: int) -> dict[int, str]:
    found = {}
    for index in range(len(records)):
        try:
            check_nesting(records.data[records.bounds[index] : records.bounds[index + 1]], index, nesting)
        except causes.FatalRecord as fatal:
            found[index] = fatal.cause
    return found


def _locate(records: Records, top: Level, manifest: Manifest) -> LocatedValues:
    if len(records.data) > MAX_TEXT_BYTES:
        raise causes.FatalRecord(int(np.diff(records.bounds).argmax()), causes.TOO_LONG_TO_HOLD)
    ranges = records.values()
    found = LocatedValues(records, blank=ranges.starts == ranges.ends)
    members = _uniform_members(found, ranges, manifest) or split(_objects(found, ranges, manifest), manifest.limits)
    _locate_members(found, top, members, manifest, manifest.extra_columns == "keep")
    for name, values in sorted(found.cells.items()):
        found.mark_bad(_repeats(values), causes.two_keys(name))
    for values in found.extras.values():
        found.mark_bad(_repeats(values), causes.REPEATED_KEY)
    return found


def _uniform_members(found: LocatedValues, ranges: ByteRanges, manifest: Manifest) -> dict[str, Values] | None:
    """Take the quick way, unless a record could be a fault or a tombstone although it has the shape of the others."""
    if manifest.format.tombstones == "keep" or (found.blank.any() and not found.records.are_lines):
        return None
    return split_uniform(Values(np.arange(len(ranges)), ranges).only(~found.blank), manifest.limits)


def _objects(found: LocatedValues, ranges: ByteRanges, manifest: Manifest) -> Values:
    """Return the records that are valid objects, and note the faults of the others."""
    records = found.records
    ok = valid(ranges, manifest.limits.nesting)
    for index in np.flatnonzero(~ok & ~found.blank if records.are_lines else ~ok).tolist():
        cause = causes.malformed(records.data[ranges.starts[index] : ranges.ends[index]])
        if not records.are_lines:
            raise causes.FatalRecord(index, cause)
        found.faults[index] = f"The line {cause}"
    is_object, is_null = ok & (ranges.firsts() == ord("{")), ok & (ranges.firsts() == ord("n"))
    found.mark_bad(np.flatnonzero(ok & ~is_object & ~is_null), causes.NOT_AN_OBJECT)
    if manifest.format.tombstones == "keep":
        is_object &= ~_wrapped_tombstones(ranges)
    else:
        found.mark_bad(np.flatnonzero(is_null), causes.TOMBSTONE)
    objects = Values(np.arange(len(records)), ranges).only(is_object)
    return objects if (is_object | found.blank).all() else objects.packed()


def _locate_members(
    found: LocatedValues, level: Level, by_key: dict[str, Values], manifest: Manifest, keeps_unread: bool
) -> None:
    members = sorted(by_key.items())
    parents: dict[Level, list[Values]] = defaultdict(list)
    for name, values in members:
        key, first = Key(level, name), int(values.records[0])
        found.keys[key] = min(first, found.keys.get(key, first))
        found.mark_bad(values.records[1:][values.records[1:] == values.records[:-1]], causes.REPEATED_KEY)
    for name, values in members:
        columns, nested = level.columns_of(name), level.nested.get(fold(name))
        for column in columns:
            found.cells[column.name].append(values)
        if name == "schema" and not level.path and "payload" in level.nested:
            found.schemas.append(values)
        if nested:
            parents[nested].append(values)
            kinds = values.ranges.firsts()
            is_object, path = kinds == ord("{"), ".".join(nested.path)
            found.mark_bad(values.records[~is_object & (kinds != ord("n"))], causes.no_object_at(path))
            inner = split(values.only(is_object).packed(), manifest.limits)
            _locate_members(found, nested, inner, manifest, keeps_unread and not columns)
        elif keeps_unread and not columns:
            found.extras[".".join((*level.path, name))].append(values)
    for nested in level.nested.values():
        found.mark_bad(_repeats(parents[nested]), causes.two_keys(".".join(nested.path)))


def _repeats(spellings: list[Values]) -> Offsets:
    """Return the indices of the records that have a value under more than one spelling of a key."""
    if len(spellings) < 2:
        return np.empty(0, np.int64)
    return np.flatnonzero(np.bincount(np.concatenate([values.records for values in spellings])) > 1)


def _wrapped_tombstones(ranges: ByteRanges) -> Mask:
    return np.asarray(pc.match_substring_regex(ranges.texts(), _WRAPPED_TOMBSTONE), np.bool_)
