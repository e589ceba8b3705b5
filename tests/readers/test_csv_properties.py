import csv
import io
import random
from functools import cache
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landing.readers.csv import cells, quoting, records
from tests.readers.plain_csv import read_plainly
from tests.readers.reading import manifest_of, read_all

BLOCK_SIZES = st.sampled_from([1, 2, 3, 7, 20, 64, 1 << 20])
CELLS = st.text('a ,;|"\\\r\n\0\x1f\ufeffé😀', max_size=6)
DIALECTS = [
    {},
    {"unquoted_empty": "missing"},
    {"escape": "\\"},
    {"quote": "none"},
    {"delimiter": "~|~"},
    {"delimiter": ", ", "escape": "\\"},
    {"delimiter": "§", "quote": "'"},
]


@cache
def source(width, **declared):
    return manifest_of([f"c{position}" for position in range(width)], format=declared)


@settings(max_examples=200)
@given(
    rows=st.integers(1, 4).flatmap(lambda n: st.lists(st.tuples(*[CELLS] * n), min_size=1, max_size=8)),
    delimiter=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    style=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    escape=st.sampled_from([None, "\\"]),
    block_bytes=BLOCK_SIZES,
)
def test_what_the_csv_module_writes_comes_back(rows, delimiter, line_end, style, escape, block_bytes):
    def written(row):
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, quoting=style, escapechar=escape, doublequote=not escape).writerow(row)
        return out.getvalue().removesuffix("\r\n")

    width = len(rows[0])
    rows = [row for row in rows if written(row).strip(" " + delimiter)]
    text = line_end.join(map(written, [[f"c{position}" for position in range(width)], *rows])) + line_end
    declared = ({"escape": escape} if escape else {}) | ({"delimiter": delimiter} if width == 1 else {})
    result = read_all(text, source=source(width, **declared), block_bytes=block_bytes)
    assert (result.rows, result.texts, result.broken) == (rows, list(map(written, rows)), [])


@st.composite
def nasty_text(draw, delimiter, quote):
    pieces = [quote, quote, delimiter, delimiter, "\n", "\n", "a", "a", "\r", "\r\n", " ", "\\", "\0", "\x1f", "\ufeff"]
    pieces += [delimiter[0], delimiter[-1], delimiter + quote, quote + delimiter, quote + "\n", f"a{quote}é"]
    return "".join(draw(st.lists(st.sampled_from(pieces), min_size=8, max_size=40)))


def assert_agrees(text, width, declared, block_bytes):
    quote = declared.get("quote", '"')
    rows, broken = read_plainly(
        text,
        width,
        declared.get("delimiter", ","),
        None if quote == "none" else quote,
        declared.get("escape"),
        None if "unquoted_empty" in declared else "",
    )
    data, known = "\ufeff" + text, source(width, header=False, **declared)
    result = read_all(data, source=known, block_bytes=block_bytes)
    assert list(zip(result.lines, result.texts, result.rows, strict=True)) == rows
    assert [row[:2] for row in result.broken] == broken
    with mock.patch.object(quoting, "MANY_RECORDS", 0):
        assert read_all(data, source=known) == result
    with mock.patch.object(records, "LONG_BYTES", 5):
        assert read_all(data, source=known) == result


@pytest.mark.parametrize("declared", DIALECTS, ids=str)
@settings(max_examples=120)
@given(data=st.data(), width=st.integers(1, 3), block_bytes=BLOCK_SIZES)
def test_any_text_reads_as_the_plain_reader_says(declared, data, width, block_bytes):
    text = data.draw(nasty_text(declared.get("delimiter", ","), "'" if declared.get("quote") == "'" else '"'))
    assert_agrees(text, width, declared, block_bytes)


@pytest.mark.parametrize("width", [1, 2])
def test_splitting_in_pieces_changes_nothing(width):
    chance, values = random.Random(width), ["", "", "a", '""', '","', "\ufeff", "é"]
    for _ in range(30):
        lines = (",".join(chance.choices(values, k=chance.choice([width] * 9 + [3]))) for _ in range(40))
        text = "".join(line + chance.choice(["\n", "\r", "\r\n"]) for line in ["c0,c1"[: 3 * width - 1], *lines])
        whole = read_all(text, source=source(width, delimiter=","))
        with mock.patch.object(cells, "_PIECE_BYTES", chance.randrange(28, 40)):
            assert read_all(text, source=source(width, delimiter=",")) == whole
