"""Checks and splits flat objects that differ in nothing but their values, which is how most programs write them.

The first object gives a regular expression that matches only valid JSON of the same shape. Once Arrow has matched it
with the whole text, which it does without the GIL, the colons alone say where every value is.
"""

import re

import msgspec
import numpy as np
import pyarrow.compute as pc

from landing.manifest import Limits
from landing.readers.json.byte_ranges import ByteRanges
from landing.readers.json.members import Values
from landing.readers.json.structural_index import Scanner
from landing.readers.lines import Offsets, as_array

# Python and Arrow read these alike. Half of a surrogate pair is not valid by itself.
_SPACES = r"[ \t\r\n]*"
_HEX = "[0-9a-fA-F]"
_CODE_POINT = rf"(?:[0-9a-cefA-CEF]{_HEX}|[dD][0-7]|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]){_HEX}{{2}}"
_STRING = rf'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u{_CODE_POINT})*"'
_SCALAR = rf"(?:{_STRING}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null)"
_MEMBER = re.compile(
    rf"(?P<label>(?:^\{{|(?!^){_SPACES},){_SPACES}(?P<key>{_STRING}){_SPACES}(?P<colon>:){_SPACES}){_SCALAR}".encode()
)
_CLOSING = re.compile(rf"{_SPACES}\}}".encode())

# For fewer objects, compiling the expression takes longer than it saves.
_FEWEST_OBJECTS = 2000
_MOST_AUTOMATON_BYTES, _STATES_OF_A_VALUE, _STATE_BYTES = 2_800_000, 45, 400
_LONGEST_FIRST_BYTES = 1 << 16
_WINDOW_BYTES = 1 << 20


def split_uniform(objects: Values, limits: Limits) -> dict[str, Values] | None:
    """Return the values by key if all these records are valid objects of one flat shape, or else None.

    The records need not have been checked. The text between them may hold only white space.
    """
    data, starts, ends = objects.ranges.data, objects.ranges.starts, objects.ranges.ends
    if len(starts) < _FEWEST_OBJECTS or ends[0] - starts[0] > _LONGEST_FIRST_BYTES:
        return None
    # The expression does not know where records end. If each ends an object, only the count remains to be checked.
    if (np.frombuffer(data, np.uint8).take(ends - 1) != ord("}")).any():
        return None
    members, closing = _shape(data[starts[0] : ends[0]])
    keys, labels = [msgspec.json.decode(each["key"], type=str) for each in members], [each["label"] for each in members]
    if not (0 < len(keys) == len({*keys}) <= limits.columns and _is_small(labels) and _has_only(data, labels, closing)):
        return None
    colons = _colons(data, members, len(starts), limits)
    if len(colons) != len(keys) * len(starts):
        return None
    label_starts = np.ascontiguousarray(colons.reshape(-1, len(keys)).T)
    label_starts -= np.array([[each.start("colon") - each.start()] for each in members])
    value_ends = [*label_starts[1:], ends - len(closing)]
    return {
        key: Values(objects.records, ByteRanges(data, before + len(label), after))
        for key, label, before, after in zip(keys, labels, label_starts, value_ends, strict=True)
    }


def _shape(record: bytes) -> tuple[list[re.Match[bytes]], bytes]:
    """Return the members of a valid flat object and the text that closes it. Any other record has no members.

    A member's label is all the text between the value before it and its own.
    """
    members, end = [], 0
    while member := _MEMBER.match(record, end):
        members.append(member)
        end = member.end()
    return (members, record[end:]) if _CLOSING.fullmatch(record, end) else ([], b"")


def _is_small(labels: list[bytes]) -> bool:
    """Return whether the automaton for these labels fits in the cache of Arrow's RE2, or else it would crawl.

    It has a state for each byte of a label, and each state has a pointer for each distinct byte.
    """
    text = b"".join(labels)
    states = len(text) + _STATES_OF_A_VALUE * len(labels)
    return states * (_STATE_BYTES + 8 * len({*text})) <= _MOST_AUTOMATON_BYTES


def _has_only(data: bytes, labels: list[bytes], closing: bytes) -> bool:
    """Return whether the text is nothing but objects of this shape. The search ends at the first that is not."""
    shape = _SCALAR.join("".join(rf"\x{code:02x}" for code in text) for text in (*labels, closing))
    whole = as_array(data, np.array([0, len(data)]))
    return bool(pc.match_substring_regex(whole, f"^{_SPACES}(?:{shape}{_SPACES})*$").true_count)


def _colons(data: bytes, members: list[re.Match[bytes]], count: int, limits: Limits) -> Offsets:
    """Return the offsets of the colons that follow the keys of `count` objects.

    A quote stands before each, unless a space does. If no more colons than these follow a quote, none is in a string.
    """
    if all(each.end("key") == each.start("colon") for each in members):
        codes, found = np.frombuffer(data, np.uint8), []
        for start in range(1, len(data), _WINDOW_BYTES):
            window = codes[start - 1 : start + _WINDOW_BYTES]
            found.append(np.flatnonzero((window[:-1] == ord('"')) & (window[1:] == ord(":"))) + start)
        if sum(map(len, found)) == count * len(members):
            return np.concatenate(found)
    return np.concatenate([offsets[codes == ord(":")] for offsets, codes, _ in Scanner(limits.nesting).scan(data)])
