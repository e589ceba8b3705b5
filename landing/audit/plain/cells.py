"""What one cell has to have become in bronze."""

from typing import Any

from landing.audit.plain.numbers import Numbers
from landing.audit.plain.record import BuiltIn
from landing.audit.plain.times import Times
from landing.audit.plain.values import Moment, says, spelled
from landing.manifest import Column, Format, fold
from landing.manifest.types import NUMBERS, TIMES

Reading = tuple[Any, bool]
"""The value, and whether `_original` has to keep the cell."""

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), True) | dict.fromkeys(("false", "f", "no", "n", "0"), False)
_SPACES = " \t"


class Cells:
    """Of one column."""

    def __init__(self, column: Column, form: Format) -> None:
        self.name, self._kind = column.name, column.kind
        self._markers = {marker.strip(_SPACES) for marker in column.null_markers}
        self._parser: Numbers | Times | _Truths = _Truths(column)
        if self._kind in NUMBERS | TIMES:
            self._parser = Numbers(column, form) if self._kind in NUMBERS else Times(column)

    def check(self, cell: Any, value: Any) -> tuple[bool, bool]:
        """Whether bronze's value is the cell's, and whether `_original` has to keep the cell.

        Raises ValueError or ArithmeticError if the cell has no exact reading.
        """
        if cell is None or self._kind == "native":
            return repr(value) == repr(cell), False
        if not isinstance(cell, str):
            return self._check_typed(cell, value)
        if self._kind == "string":
            return value == cell, False
        text = cell.strip(_SPACES)
        if not text or text in self._markers:
            return value is None, bool(text)
        if self._kind == "json":
            return value == cell, False
        return _agree(value, self._parser.built_in(text) if isinstance(cell, BuiltIn) else self._parser.as_sent(text))

    def _check_typed(self, cell: Any, value: Any) -> tuple[bool, bool]:
        is_json = self._kind == "json"
        if value is None and self._kind != "string":
            return any(says(marker, cell, as_json=is_json) for marker in self._markers), True
        if is_json or self._kind == "string":
            return says(value, cell, as_json=is_json), False
        if isinstance(cell, float) and self._kind == "float":
            return _agree(value, (cell, False))
        family = {"bool"} if isinstance(cell, bool) else TIMES if isinstance(cell, Moment) else NUMBERS
        parse = self._parser.built_in if self._kind in family else self._parser.as_sent
        return _agree(value, parse(spelled(cell)))


def _agree(value: Any, reading: Reading) -> tuple[bool, bool]:
    """Floats go by their spelling, under which NaN equals itself and zero has a sign."""
    meant, must_keep = reading
    return repr(value) == repr(meant) if isinstance(meant, float) else value == meant, must_keep


class _Truths:
    def __init__(self, column: Column) -> None:
        self._declared = {
            fold(word): word in column.true_values for word in (*column.true_values, *column.false_values)
        }

    def as_sent(self, text: str) -> Reading:
        return self._among(self._declared or _TRUTHS, text)

    def built_in(self, text: str) -> Reading:
        return self._among(_TRUTHS, text)

    @staticmethod
    def _among(words: dict[str, bool], text: str) -> Reading:
        if (truth := words.get(fold(text))) is None:
            raise ValueError("neither true nor false")
        return truth, False
