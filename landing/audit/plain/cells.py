"""What one cell has to have become in bronze."""

from typing import Any

from landing.audit.plain.numbers import Numbers
from landing.audit.plain.record import BuiltIn
from landing.audit.plain.times import Times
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
        self._parser = (
            Numbers(column, form)
            if self._kind in NUMBERS
            else Times(column)
            if self._kind in TIMES
            else _Truths(column)
        )

    def read(self, cell: str | None) -> Reading:
        """Raises ValueError or ArithmeticError if the cell has no exact reading."""
        if cell is None or self._kind == "string":
            return cell, False
        text = cell.strip(_SPACES)
        if not text or text in self._markers:
            return None, bool(text)
        if self._kind == "json":
            return cell, False
        return self._parser.built_in(text) if isinstance(cell, BuiltIn) else self._parser.as_sent(text)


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


def same(value: Any, reading: Any) -> bool:
    """Floats go by their spelling, under which NaN equals itself and zero has a sign."""
    return repr(value) == repr(reading) if isinstance(reading, float) else bool(value == reading)
