import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landing.bronze.casts import arrow_type, cast
from tests.bronze.casts.harness import BAD, Kept, declare, outcome, outcomes

TYPES = {
    "int": pa.int64(),
    "decimal(38,2)": pa.decimal128(38, 2),
    "decimal(39,2)": pa.decimal256(39, 2),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp(9)": pa.timestamp("ns", "UTC"),
    "local_timestamp": pa.timestamp("us"),
    "time": pa.time64("us"),
    "time(9)": pa.time64("ns"),
    "json": pa.string(),
}
MARKERS = {"null_markers": {"n/a": "Not asked.", "-200": "Sensor off.", "?": "Unknown."}}


@pytest.mark.parametrize("type", TYPES)
def test_empty_cells_and_markers_are_null_and_counted(type):
    cells = [None, "", " \t", "n/a", " n/a ", "-200", "N/A"]
    assert outcomes(cells, type, **MARKERS) == [None] * 3 + [Kept(None)] * 3 + [BAD]
    typed = cast(pa.array(cells), *declare(type, **MARKERS))
    assert (typed.empty, typed.markers) == (3, {"n/a": 2, "-200": 1, "?": 0})
    assert typed.values.type == TYPES[type]


@pytest.mark.parametrize("type", [*TYPES, "string"])
@pytest.mark.parametrize("count", [0, 3])
def test_a_column_with_no_values(type, count):
    column, format = declare(type)
    typed = cast(pa.nulls(count, pa.string()), column, format)
    assert typed.values == pa.nulls(count, arrow_type(column))
    assert (typed.bad, typed.keep, typed.empty) == (None, None, count)


def test_text_hidden_under_a_null_is_not_read():
    _, offsets, data = pa.array(["1", "x", "n/a"]).buffers()
    cells = pa.Array.from_buffers(pa.string(), 3, [pa.py_buffer(b"\x01"), offsets, data])
    typed = cast(cells, *declare("int", **MARKERS))
    assert (typed.values.to_pylist(), typed.bad, typed.keep, typed.empty) == ([1, None, None], None, None, 2)


def test_strings_stay_as_they_are():
    cells = pa.array([None, "", " ", "n/a", " n/a", "NULL"])
    typed = cast(cells, *declare("string", **MARKERS))
    assert (typed.values, typed.bad, typed.keep, typed.empty, typed.markers["n/a"]) == (cells, None, None, 2, 1)


def test_native_values_pass_through():
    cells = pa.array([[1], None])
    typed = cast(cells, *declare("native"))
    assert (typed.values, typed.bad, typed.empty) == (cells, None, 1)


def test_booleans():
    cells = ["TRUE", "t", "Yes", "y", "1", "False", "F", "NO", "n", "0", "2", "on", "1.0"]
    assert outcomes(cells, "bool") == [True] * 5 + [False] * 5 + [BAD] * 3


def test_declared_words_replace_the_built_in_ones():
    words = {"true_values": ["Sí"], "false_values": ["1"]}
    assert outcomes(["SÍ", "1", "true"], "bool", **words) == [True, False, BAD]


@pytest.mark.parametrize(
    ("type", "keys", "cell", "as_sent", "as_plain"),
    [
        ("decimal(9,3)", {"decimal": ",", "thousands": "."}, "1.234", 1234, Decimal("1.234")),
        ("decimal(9,2)", {"formats": ["base64"]}, "AAAB", Decimal("0.01"), BAD),
        ("decimal(9,2)", {"implied_scale": 2}, "1250", Decimal("12.5"), Decimal("12.5")),
        ("int", MARKERS, "-200", Kept(None), Kept(None)),
        ("date", {"formats": ["%Y-%d-%m"]}, "2026-03-01", date(2026, 1, 3), date(2026, 3, 1)),
        ("bool", {"true_values": ["ja"], "false_values": ["nein"]}, "true", BAD, True),
    ],
)
def test_plain_cells_are_in_the_built_in_spelling(type, keys, cell, as_sent, as_plain):
    assert outcomes([cell] * 3, type, [False, True, False], **keys) == [as_sent, as_plain, as_sent]


@pytest.mark.parametrize("cell", ['{"n": 1.10}', " [1e999] ", "null", "9" * 5000, '"' + "[" * 500 + '"'], ids=len)
def test_json_is_kept_verbatim(cell):
    assert outcome(cell, "json") == cell


@pytest.mark.parametrize("cell", ["{'a': 1}", "[1,]", "NaN", "[1] 2", "01", "[٣]", '"a\nb"', "[" * 10**5], ids=len)
def test_invalid_json_is_bad(cell):
    assert outcome(cell, "json") == BAD


def test_json_may_nest_only_so_deep():
    at_limit, past_limit, very_deep = ("[" * depth + json.dumps(']"\\') + "]" * depth for depth in (100, 101, 10**5))
    wide = json.dumps([[]] * 500)
    assert outcomes([at_limit, past_limit, wide], "json") == [at_limit, BAD, wide]
    assert cast(pa.array([past_limit, very_deep]), *declare("json"), nesting=10**6).bad.tolist() == [False, True]


@settings(max_examples=150)
@given(st.lists(st.text() | st.text("0123456789-+.,:eTZ /"), max_size=6), st.sampled_from(list(TYPES)))
def test_any_text_types_the_same_alone_as_among_others(cells, type):
    assert outcomes(cells, type) == [outcomes([cell], type)[0] for cell in cells]


def test_threads_agree():
    cells = pa.array([f"{2100 + n % 9}-{n % 13}-{n % 31} 2:30" for n in range(3000)])
    declared = declare("timestamp", timezone="Europe/Lisbon")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: cast(cells, *declared).values, range(8)))
    assert results == [cast(cells, *declared).values] * 8
