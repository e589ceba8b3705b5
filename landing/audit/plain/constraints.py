"""Checks a value against its column's hard constraints."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from landing.audit.plain.values import EPOCH
from landing.manifest import Column

_MIDNIGHT = datetime.combine(EPOCH, time())


class Constraints:
    """Checks the values of one column. They are as `Cells.read` gives them, so dates and times are counts."""

    def __init__(self, column: Column, is_from_format_1: bool = False) -> None:
        def members(texts: Iterable[str] | None) -> set[Any]:
            named = (_named(column, text, is_from_format_1) for text in texts or ())
            # In format 1, an entry of -0 matched nothing.
            return {object() if is_from_format_1 and repr(each) == "-0.0" else _member(each) for each in named}

        self._column = column
        self._missing = {"", *column.null_markers} if column.kind == "string" else None
        self._allowed, self._forbidden = members(column.allowed), members(column.forbidden)
        bounds = (column.min, column.max)
        self._min, self._max = (None if text is None else _named(column, text, is_from_format_1) for text in bounds)
        self._matches: dict[str, bool] = {}
        keys = (column.allowed, column.forbidden, column.min_length, column.max_length, column.pattern)
        self.look_at_text = column.kind == "string" and any(key is not None for key in keys)
        """Whether it matters how a value of a typed file is spelled."""

    def broken_by(self, value: Any) -> str | None:
        """Return the key of the first constraint that the value breaks, or None."""
        column = self._column
        if value is None or (self._missing and value in self._missing):
            return None if column.nullable else "nullable"
        if self._allowed and _member(value) not in self._allowed:
            return "allowed"
        if self._forbidden and _member(value) in self._forbidden:
            return "forbidden"
        if self._min is not None and not value >= self._min:  # Not `<`, since NaN must fail.
            return "min"
        if self._max is not None and not value <= self._max:
            return "max"
        if column.min_length is not None and len(value) < column.min_length:
            return "min_length"
        if column.max_length is not None and len(value) > column.max_length:
            return "max_length"
        if column.pattern and not (self._matches[value] if value in self._matches else self._match([value])[0]):
            return "pattern"
        return None

    def broken_by_each(self, values: list[Any]) -> list[bool]:
        """Return whether each of many distinct values breaks a constraint."""
        if self._column.pattern:
            self.match_ahead(value for value in values if value is not None)
        return [*map(bool, map(self.broken_by, values))]

    def match_ahead(self, texts: Iterable[str]) -> None:
        """Match the texts that come next against `pattern` in one call. Each call compiles the pattern again."""
        distinct = [*{*texts}]
        self._matches = dict(zip(distinct, self._match(distinct), strict=True))

    def _match(self, texts: list[str]) -> list[bool]:
        """Match whole texts with RE2. Python's engine reads `\\d` and `$` otherwise, and a cell can make it slow."""
        return [*pc.match_substring_regex(pa.array(texts, pa.string()), rf"\A(?:{self._column.pattern})\z").to_pylist()]


def _member(value: Any) -> Any:
    """Return what stands for the value in a set, where NaN must equal itself."""
    return value if value == value else "NaN"


def _named(column: Column, text: str, is_from_format_1: bool) -> Any:
    """Return the value that a constraint names, with a date or time as bronze counts it."""
    value = column.value(text)
    if isinstance(value, time):
        value = datetime.combine(EPOCH, value)
    if isinstance(value, datetime):  # One with a zone is in UTC.
        micros = (value.replace(tzinfo=None) - _MIDNIGHT) // timedelta(microseconds=1)
        finer = "" if is_from_format_1 else "".join(re.findall("[.,]([0-9]+)", text)[:1])[6:36]
        return (micros + Fraction(f"0.{finer}0")) * 10 ** (column.parsed_type.precision - 6)
    return (value - EPOCH).days if isinstance(value, date) else value
