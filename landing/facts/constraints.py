"""A manifest's hard constraints, and the rows that break them."""

import math
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing import shown
from landing.facts import wording
from landing.facts.measures.hashing import offsets
from landing.facts.observe import present
from landing.manifest import Column
from landing.manifest.types import part_of_a_microsecond

Test = Callable[[pa.Array], pa.Array]
_ALLOWED_SHOWN, _PATTERN_CHARACTERS = 10, 80
_PLACES = re.compile(r"(\[[0-9A-Za-z-]+\]|\\[d.]|[0-9A-Za-z _:/-])(?:\{([1-9][0-9]?)\})?")
"""One plain character or class, and how often it comes."""
_SIDE_BY_SIDE = 64
"""numpy is slow on short rows, so it is given this many cells as one."""


class Breach(NamedTuple):
    key: str
    cause: str
    """Follows the shown cell in a sentence."""
    rows: NDArray[np.bool_]


def constraint_tests(column: Column, is_from_format_1: bool = False) -> Iterator[tuple[str, str, Test]]:
    """Each constraint's key, what is said of a cell that breaks it, and its test of values that are not missing.

    Format 1 cut a time that a constraint names to microseconds, and found no zero under an entry of -0.
    """

    def ticks(text: str, like: pa.Array) -> Fraction | None:
        """Return a time in the column's unit, if it has digits past a microsecond."""
        of = column.parsed_type
        if is_from_format_1 or not (part := part_of_a_microsecond(text, of)):
            return None
        exact: Fraction = pa.scalar(column.value(text), like.type).value + part * 10 ** (of.precision - 6)
        return min(exact, Fraction(2**63 - 1))

    def bound(text: str, like: pa.Array, inwards: Callable[[Fraction], int]) -> pa.Scalar:
        exact = ticks(text, like)
        return pa.scalar(column.value(text) if exact is None else inwards(exact), like.type)

    def among(texts: tuple[str, ...], values: pa.Array) -> pa.Array:
        named = ((text, ticks(text, values)) for text in texts)
        held = [column.value(text) if exact is None else int(exact) for text, exact in named if not (exact or 0) % 1]
        members = pa.array(held, values.type)
        if column.kind == "float":  # Adding zero turns -0.0 into 0.0, which a set would tell apart.
            values, members = pc.add(values, 0.0), members if is_from_format_1 else pc.add(members, 0.0)
        return pc.is_in(values, members)

    if allowed := column.allowed:
        yield "allowed", "is not in `allowed`", lambda values: among(allowed, values)
    if forbidden := column.forbidden:
        yield "forbidden", "is in `forbidden`", lambda values: pc.invert(among(forbidden, values))
    if least := column.min:
        message = f"is not at least `min` ({least})"
        yield "min", message, lambda values: pc.greater_equal(values, bound(least, values, math.ceil))
    if most := column.max:
        message = f"is not at most `max` ({most})"
        yield "max", message, lambda values: pc.less_equal(values, bound(most, values, math.floor))
    if (shortest := column.min_length) is not None:
        message = f"has fewer characters than `min_length` ({shortest})"
        yield "min_length", message, lambda values: pc.greater_equal(pc.utf8_length(values), shortest)
    if (longest := column.max_length) is not None:
        message = f"has more characters than `max_length` ({longest})"
        yield "max_length", message, lambda values: pc.less_equal(pc.utf8_length(values), longest)
    if pattern := column.pattern:
        yield "pattern", "does not match `pattern`", lambda values: matching(values, pattern)


def with_what_is_allowed(message: str, column: Column) -> str:
    """Return a message that ends in a breach with the list or pattern that was broken, where that may be shown."""
    if column.sensitive:
        return message
    if message.endswith("`allowed`.") and column.allowed:
        listed = [shown.excerpt(text, in_clear=True) for text in column.allowed]
        return f"{message.removesuffix('.')} ({wording.names(listed, _ALLOWED_SHOWN)})."
    if message.endswith("`pattern`.") and column.pattern:
        pattern = shown.excerpt(column.pattern, in_clear=True, most=_PATTERN_CHARACTERS)
        return f"{message.removesuffix('.')} ({pattern})."
    return message


def breaches(column: Column, values: pa.Array, is_from_format_1: bool = False) -> Iterator[Breach]:
    """Yield each constraint of the column that some of its values break. Only `nullable` looks at missing ones."""
    missing = pc.invert(present(values, column))
    if not column.nullable and missing.true_count:
        yield Breach("nullable", "is missing, and `nullable` is false", missing.to_numpy(zero_copy_only=False))
    for key, cause, test in constraint_tests(column, is_from_format_1):
        if (passed := pc.or_kleene(missing, test(values))).false_count:
            yield Breach(key, cause, ~passed.to_numpy(zero_copy_only=False))


def matching(values: pa.Array, pattern: str) -> pa.Array:
    """With RE2, so that no cell can make a pattern slow. Raises ArrowInvalid for what RE2 does not have.

    Ids mostly have one length, and a narrow range of bytes at each place. That is quicker to see for all at once.
    """
    if isinstance(values, pa.StringArray) and len(values) > _SIDE_BY_SIDE and (places := _places(pattern)):
        lengths = np.diff(offsets(values))
        if ((lengths == len(places)) | (lengths == 0)).all() and _all_fit(values, places):
            return pc.equal(pc.binary_length(values), len(places))
    return _by_re2(values, pattern)


def _by_re2(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


@lru_cache(maxsize=256)
def _places(pattern: str) -> list[frozenset[int]]:
    """Return the bytes that may stand at each place of a pattern such as `AB[0-9]{6}`, or nothing for other kinds."""
    if _PLACES.sub("", pattern):
        return []
    ascii, places = pa.array(map(chr, range(128)), pa.string()), []
    for character, times in _PLACES.findall(pattern):
        places += [frozenset(pc.indices_nonzero(_by_re2(ascii, character)).to_pylist())] * int(times or 1)
    return places


def _all_fit(values: pa.Array, places: list[frozenset[int]]) -> bool:
    """Return whether each place allows every byte from the least to the greatest that stands there in any cell."""
    edges, width = offsets(values), len(places)
    codes = np.frombuffer(values.buffers()[2] or b"", np.uint8)[edges[0] : edges[-1]]
    if len(codes) < (step := width * _SIDE_BY_SIDE):
        return False
    rows = codes[: len(codes) // step * step].reshape(-1, step)
    extremes = np.concatenate([rows.min(0), rows.max(0), codes[rows.size :]]).reshape(-1, width)
    spans = zip(places, extremes.min(0).tolist(), extremes.max(0).tolist(), strict=True)
    return all(allowed.issuperset(range(least, most + 1)) for allowed, least, most in spans)
