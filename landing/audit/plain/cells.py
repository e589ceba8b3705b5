"""What one cell has to have become in bronze."""

from collections.abc import Callable
from typing import Any

from landing.audit.plain.numbers import Numbers
from landing.audit.plain.times import Times
from landing.manifest import Column, Format, fold
from landing.manifest.types import NUMBERS, TIMES

Reading = tuple[Any, bool]
"""The value, and whether `_original` has to keep the cell."""

_TRUE, _FALSE = ("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0")
_SPACES = " \t"


class Cells:
    """Of one column."""

    def __init__(self, column: Column, form: Format) -> None:
        self.name, self._kind = column.name, column.kind
        self._markers = {marker.strip(_SPACES) for marker in column.null_markers}
        self._as_sent = _parser(column, form)

    def read(self, cell: str | None) -> Reading:
        """Raises ValueError or ArithmeticError if the cell has no exact reading."""
        if cell is None or self._kind == "string":
            return cell, False
        text = cell.strip(_SPACES)
        if not text or text in self._markers:
            return None, bool(text)
        return (cell, False) if self._kind == "json" else self._as_sent(text)


def _parser(column: Column, form: Format) -> Callable[[str], Reading]:
    if column.kind in NUMBERS:
        return Numbers(column, form).as_sent
    if column.kind in TIMES:
        return Times(column).as_sent
    words = {fold(word): True for word in column.true_values or _TRUE}
    words |= {fold(word): False for word in column.false_values or _FALSE}

    def truth(text: str) -> Reading:
        if fold(text) not in words:
            raise ValueError("neither true nor false")
        return words[fold(text)], False

    return truth


def same(value: Any, reading: Any) -> bool:
    """Floats go by their spelling, under which NaN equals itself and zero has a sign."""
    return repr(value) == repr(reading) if isinstance(reading, float) else bool(value == reading)
