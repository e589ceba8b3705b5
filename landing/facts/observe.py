"""What is noted of a block's typed values for the facts to judge later. Nothing here makes a row bad."""

from datetime import date
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing.facts.findings import Findings, FirstOccurrence
from landing.facts.masking import looks
from landing.facts.meaning import can_show_a_mask
from landing.manifest import Column

_WORDS = ("null", "none", "nil", "nan", "n/a", "n.a.", "na", "#n/a", "(null)", "<null>", "<na>", r"\n", "-", "--", "?")
_MARKER_LIKE = {spell(word) for word in _WORDS for spell in (str.lower, str.upper, str.title)} | {"NaN"}
_MARKER_TEXTS = pa.array(_MARKER_LIKE, pa.string())
_LONGEST_MARKER = max(map(len, _MARKER_LIKE))
_FEW_TEXTS = 500
"""So many are looked up sooner in Python than Arrow has made its table."""
_PLACEHOLDER_DAYS = ("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "9999-12-31")
_TICKS_A_DAY = {"us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_MASKED = r"\*{2}|[•●]{2}|#{4}|X{4}|x{4}|^(?i:xxx-xx-)|^\W*(?i:redacted|masked)\W*$"


def unsent(names: pa.Array | pa.ChunkedArray, column: Column) -> NDArray[np.bool_]:
    """Return, given `_unsent`, which changes did not bring a column. Its NULL there is no missing value."""
    found = np.zeros(len(names), np.bool_)
    found[pc.list_parent_indices(names).filter(pc.equal(pc.list_flatten(names), column.name)).to_numpy()] = True
    return found


def present(values: pa.Array, column: Column) -> pa.Array:
    """Which values are not missing: NULL or, in a string column, empty text or a null marker."""
    if column.kind != "string":
        return values.is_valid()
    filled = pc.not_equal(values, "")
    if column.null_markers:
        filled = pc.and_(filled, pc.invert(pc.is_in(values, pa.array([*column.null_markers], pa.string()))))
    return pc.fill_null(filled, False)


def observe(
    findings: Findings, column: Column, values: pa.Array, lines: NDArray[np.int64], distinct: pa.Array | None = None
) -> None:
    """Add what one column shows. Its `distinct` values, if they are known, tell sooner that there is nothing."""
    if can_show_a_mask(column):
        _note_looks(findings, column, values, lines)
    if column.kind == "string":
        if _may_look_like_a_marker(values if distinct is None else distinct):
            _note_marker_like(findings, column, values, lines)
        if column.pii and not column.masked:
            _note_masking(findings, column, values)
    elif column.kind in ("date", "timestamp", "local_timestamp"):
        _note_placeholders(findings, column, values, lines)


def _may_look_like_a_marker(texts: pa.Array) -> bool:
    if len(texts) <= _FEW_TEXTS:
        return not _MARKER_LIKE.isdisjoint(texts.to_pylist())
    shortest = pc.min(pc.binary_length(texts)).as_py() or 0
    return bool(shortest <= _LONGEST_MARKER and pc.is_in(texts, _MARKER_TEXTS).true_count)


def _note_marker_like(findings: Findings, column: Column, values: pa.Array, lines: NDArray[np.int64]) -> None:
    undeclared = sorted(_MARKER_LIKE.difference(column.null_markers))
    which = pc.index_in(values, pa.array(undeclared, pa.string()))
    if which.null_count < len(which):
        for seen in pc.value_counts(which.drop_null()).to_pylist():
            line = int(lines[pc.index(which, seen["values"]).as_py()])
            text = undeclared[seen["values"]]
            findings.lookalikes[column.name, text] = FirstOccurrence(line, column.show(text), seen["counts"])


def _note_placeholders(findings: Findings, column: Column, values: pa.Array, lines: NDArray[np.int64]) -> None:
    is_date = column.kind == "date"
    ticks = values.view(pa.int32() if is_date else pa.int64())
    extremes = pc.min_max(ticks).as_py()
    if extremes["min"] is None:
        return
    per_day = 1 if is_date else _TICKS_A_DAY[values.type.unit]
    for text in _PLACEHOLDER_DAYS:
        start = (date.fromisoformat(text) - date(1970, 1, 1)).days * per_day
        if extremes["min"] < start + per_day and start <= extremes["max"]:
            _note_day(
                findings, column, text, pc.and_(pc.greater_equal(ticks, start), pc.less(ticks, start + per_day)), lines
            )
    if not is_date and extremes["min"] <= 0 <= extremes["max"]:  # As a date it is a birthday like any other.
        _note_day(findings, column, "1970-01-01", pc.equal(ticks, 0), lines)


def _note_day(findings: Findings, column: Column, text: str, hits: pa.Array, lines: NDArray[np.int64]) -> None:
    if hits.true_count:
        line = int(lines[pc.index(hits, True).as_py()])
        findings.lookalikes[column.name, text] = FirstOccurrence(line, column.show(text), hits.true_count)


def _note_masking(findings: Findings, column: Column, values: pa.Array) -> None:
    for part in (values[:16], values):  # One value in the clear settles it, and the first is nearly always such.
        filled = part.filter(present(part, column))
        if pc.match_substring_regex(filled, _MASKED).true_count < len(filled):
            findings.unmasked.add(column.name)
            return
    if len(filled):
        findings.masked.add(column.name)


def _note_looks(findings: Findings, column: Column, values: pa.Array, lines: NDArray[np.int64]) -> None:
    texts = values.cast(pa.string())
    no_value = pa.array([*_MARKER_LIKE, *column.null_markers], pa.string())
    for look, first, count in looks(pc.if_else(pc.is_in(texts, no_value), None, texts)):
        findings.looks[column.name, look] = FirstOccurrence(int(lines[first]), "", count)


def exact_total(values: pa.Array) -> Fraction:
    """Of an int or decimal column. pyarrow's own sum wraps around when it overflows."""
    if pa.types.is_integer(values.type):
        values = values.cast(pa.decimal128(19, 0))
    if values.type.precision > 60:
        return sum(map(Fraction, values.drop_null().to_pylist()), Fraction())
    return Fraction(pc.sum(values.cast(pa.decimal256(76, values.type.scale)), min_count=0).as_py())
