"""Gives the figures of a block as floats, so that a row which is labelled as a total can be held against their sums.

A decimal counts in units of its last place, in which sums are exact up to 15 digits.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.facts.doubts.labels import is_text
from landing.manifest import Column, Format, Manifest
from landing.manifest.types import NUMBERS
from landing.readers import Block

Floats = NDArray[np.float64]

_MOST_COLUMNS = 32
_SAMPLED_CELLS = 8
_MOST_ROUNDING = 1e-3
_BARE_NUMBER = r"^-?[0-9]{1,30}(?:\.[0-9]{1,30})?$"
_SIGNS = "[$€£¥]"
_AMOUNT = re.compile(r"[$€£¥ ]*([-+(]?)[$€£¥ ]*([0-9][0-9.,'\u2019 ]{0,60})[$€£¥ ]*(?:[A-Z]{3})?([-)]?)")


def figure_columns(manifest: Manifest) -> list[Column]:
    """Return the columns that a total could add up: the numbers, and then the text, which may hold amounts."""
    columns = manifest.file_columns
    return [*filter(_is_number, columns), *(column for column in columns if column.kind == "string")][:_MOST_COLUMNS]


def text_figure(text: str, column: Column, columns: Sequence[Column], format: Format) -> float:
    """Read a cell that has no number's value, or return NaN. Beside number columns, bare digits in text are a code."""
    is_code = column.kind == "string" and _is_number(columns[0]) and not re.search(_money(format), text)
    return np.nan if is_code else parse_figure(text, column, format)


def tolerances(columns: Sequence[Column]) -> Floats:
    """Return by what share a column's sum may differ from its total. A float may have had only 32 bits."""
    return np.array([1e-13 if column.kind in ("int", "decimal") else 1e-7 for column in columns])


def without_keys(given: Floats, above: Floats) -> Floats:
    """Return a row's figures without those that only repeat the two rows above it, as a year or a store's number does.

    `given` has a row for each figure, which has it under each column that it may belong to, and NaN under the others.
    """
    if above.shape[1] < 2:
        return given
    kept: Floats = given[~((given == above[:, -1]) & (given == above[:, -2]) & (given != 0)).any(axis=1)]
    return kept


def equal(given: Floats, sums: Floats, tolerance: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.abs(given - sums) <= tolerance * np.maximum(np.abs(given), 1))


def equal_if_rounded(given: Floats, sums: Floats, rows: int, columns: Sequence[Column]) -> NDArray[np.bool_]:
    """Return which figures are the sums of so many rows, if each decimal was rounded after it was added up."""
    places = np.array([column.kind == "decimal" and column.parsed_type.scale > 0 for column in columns], bool)
    slack = np.minimum((rows + 1) / 2, np.abs(given) * _MOST_ROUNDING) * places
    return np.asarray(equal(given, sums, tolerances(columns)) | (np.abs(given - sums) <= slack))


def figures(
    block: Block, values: Mapping[str, pa.Array], columns: Sequence[Column], format: Format, last: int | None = None
) -> tuple[Floats, Floats]:
    """Return each column's sum, and a matrix with a row for each column and an entry for each of the `last` records.

    What is no number counts as zero.
    """
    count = min(len(block.lines), last or len(block.lines))
    sums, matrix = np.zeros(len(columns)), np.zeros((len(columns), count))
    for at, column in enumerate(columns):
        if (found := values.get(column.name)) is None or not len(found):
            continue
        if is_text(found):
            found = _numbers_in(found, format, only_money=column.kind == "string" and _is_number(columns[0]))
        if found is not None and (floats := _floats(found, column)) is not None:
            sums[at], matrix[at] = floats.sum(dtype=np.float64), floats[-count:]
    return sums, matrix


def parse_figure(text: str, column: Column, format: Format) -> float:
    """Read a total that did not type, as when it is too large for its column or has a currency sign. NaN if none."""
    if not (found := _AMOUNT.fullmatch(" ".join(text.replace("\N{MINUS SIGN}", "-").split()))):
        return np.nan
    whole, _, fraction = found[2].partition(format.decimal)
    if not re.fullmatch("[0-9]*", fraction := fraction.strip()):
        return np.nan
    shift = column.parsed_type.scale - (column.implied_scale or 0)
    number = float(Decimal(f"{re.sub('[^0-9]', '', whole)}.{fraction}e{shift}"))
    return -number if found[1] in ("-", "(") or found[3] else number


def _is_number(column: Column) -> bool:
    return column.kind in NUMBERS or column.kind == "native"


def _money(format: Format) -> str:
    """Return a pattern that is found in a number with a currency sign or two decimal places."""
    return f"^[ -]*{_SIGNS}[ -]*[0-9]|^[ -]*[0-9][0-9., ]*{_SIGNS} *$|^[ -]*[0-9]+[{format.decimal}][0-9]{{2}} *$"


def _floats(values: pa.Array, column: Column) -> NDArray[np.number] | None:
    of = values.type
    if column.kind == "decimal" and of.precision <= 18:  # It fits its low word, and a cast would be ten times slower.
        words = np.frombuffer(values.buffers()[1], np.int64)[2 * values.offset :: 2][: len(values)]
        return _without_nulls(words, values)
    if not (pa.types.is_integer(of) or pa.types.is_floating(of) or pa.types.is_decimal(of)):
        return None
    if pa.types.is_integer(of):
        stored = f"{'i' if pa.types.is_signed_integer(of) else 'u'}{of.byte_width}"
        return _without_nulls(
            np.frombuffer(values.buffers()[1], stored, values.offset + len(values))[values.offset :], values
        )
    floats = np.asarray(values.cast(pa.float64()).fill_null(0.0))
    return np.where(np.abs(floats) < 1e150, floats, 0.0) * 10.0**column.parsed_type.scale


def _without_nulls(numbers: NDArray[np.number], values: pa.Array) -> NDArray[np.number]:
    if not values.null_count:
        return numbers
    valid = np.unpackbits(np.frombuffer(values.buffers()[0], np.uint8), bitorder="little")
    return np.asarray(numbers * valid[values.offset :][: len(values)].view(bool))


def _numbers_in(texts: pa.Array, format: Format, *, only_money: bool) -> pa.Array | None:
    """Return the numbers of a text column. One that has none near either end of the block is not searched."""
    wanted = _money(format) if only_money else f"{_money(format)}|^\\s*-?[0-9]+(?:[{format.decimal}][0-9]+)?\\s*$"
    sample = texts.slice(0, _SAMPLED_CELLS).to_pylist() + texts.slice(max(len(texts) - _SAMPLED_CELLS, 0)).to_pylist()
    if not any(map(re.compile(wanted).search, filter(None, sample))):
        return None
    texts = pc.if_else(pc.match_substring_regex(texts, wanted), texts, None)
    noise = f"{_SIGNS}|[\\s{'.,'.replace(format.decimal, '')}]"
    texts = pc.replace_substring(pc.replace_substring_regex(texts, noise, ""), format.decimal, ".")
    return pc.if_else(pc.match_substring_regex(texts, _BARE_NUMBER), texts, None).cast(pa.float64())
