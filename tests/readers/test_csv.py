"""Records: what makes a row, a bad row or a blank line."""

from unittest import mock

import pytest

from landing.readers import decode, read
from landing.readers.csv import records
from landing.readers.csv.dialect import Dialect
from tests.memory import with_peak_bytes
from tests.readers.reading import open_file, read_all, refusal

SIZES = pytest.mark.parametrize("block_bytes", [1, 5, 1 << 20])

ROWS = {
    "mixed line ends": ("1,x\r\n2,y\r3,z\n", {}, [("1", "x"), ("2", "y"), ("3", "z")], [2, 3, 4]),
    "line ends in cells": ('1,"x\r\n\ny\r"\n2,z\n', {}, [("1", "x\r\n\ny\r"), ("2", "z")], [2, 6]),
    "blank lines": ("\n  \n,\n,,,\n1,x\n\n,\n", {}, [("1", "x")], [6]),
    "spaces are text": (' , \n"",""\n', {}, [(" ", " "), ("", "")], [2, 3]),
    "markers are text": ("NA,null\n", {}, [("NA", "null")], [2]),
    "doubled quotes": ('"""","a""b"\n', {}, [('"', 'a"b')], [2]),
    "inch marks": ('5" pipe,3"\n', {}, [('5" pipe', '3"')], [2]),
    "quotes within a cell": ('say "hi",{"k":1}\n', {}, [('say "hi"', '{"k":1}')], [2]),
    "nul": ('1\0,"some\0 long, text"\n2,y\n', {}, [("1\0", "some\0 long, text"), ("2", "y")], [2, 3]),
    "bom in a cell": ("\ufeff1,x\n\ufeff2,y\n", {}, [("\ufeff1", "x"), ("\ufeff2", "y")], [2, 3]),
    "unicode breaks": ("1\u2028,\x85\x0b\x0c\n", {}, [("1\u2028", "\x85\x0b\x0c")], [2]),
    "no quote": ('"1,x"y\n', {"quote": "none"}, [('"1', 'x"y')], [2]),
    "other quote": ("'1,2','it''s \"'\n", {"quote": "'"}, [("1,2", "it's \"")], [2]),
    "escape": ('"1\\"",x\\,\\\\\n', {"escape": "\\"}, [('1"', "x,\\")], [2]),
    "escape before a letter": ("\\N,C:\\temp\n", {"escape": "\\"}, [("\\N", "C:\\temp")], [2]),
    "escaped line end": ("1,x\\\ny\n2,z\n", {"escape": "\\"}, [("1", "x\ny"), ("2", "z")], [2, 4]),
    "escape is the quote": ('"1""",x\n', {"escape": '"'}, [('1"', "x")], [2]),
    "bare empty": ('1,\n2,""\n"3",', {"unquoted_empty": "missing"}, [("1", None), ("2", ""), ("3", None)], [2, 3, 4]),
}


@SIZES
@pytest.mark.parametrize("case", ROWS)
def test_rows_and_their_lines(case, block_bytes):
    body, declared, rows, lines = ROWS[case]
    result = read_all("a,b\n" + body, format=declared, block_bytes=block_bytes)
    assert (result.rows, result.lines, result.broken) == (rows, lines, [])


BROKEN = {
    "too few": ("1\n", "1 cell, not 2"),
    "too many": ("1,x,y\n", "more than 2 cells"),
    "trailing delimiter": ("1,x,\n", "one delimiter more than the header"),
    "too many, over two lines": ('1,"x\ny",z\n', "more than 2 cells"),
    "too many, with an inch mark": ('1",x,y\n', "more than 2 cells"),
    "unclosed": ('1,"x\n', "nothing closes it"),
    "text after a quote": ('1,"x"y\n', "Text follows"),
    "space after a quote": ('"1" ,x\n', "Text follows"),
    "lost delimiter": ('Hat"red, blue"\n', "format.quote: none"),
    "header": ("a,b\n", "header is repeated"),
    "header in another order": (" B,A\n", "header is repeated"),
    "header with a bom": ("\ufeffa,b\n", "header is repeated"),
    "quoted header with a bom": ('\ufeff"a","b"\n', "header is repeated"),
}


@SIZES
@pytest.mark.parametrize("case", BROKEN)
def test_a_bad_row_spares_its_neighbours(case, block_bytes):
    text, cause = BROKEN[case]
    result = read_all(f'a,b\n0,"v"\n{text}8,y\n9,"z\nz"\n', block_bytes=block_bytes)
    assert result.rows == [("0", "v"), ("8", "y"), ("9", "z\nz")]
    [row] = result.broken
    assert (row.line, row.text) == (3, text[:-1])
    assert cause in row.cause
    assert "footer" not in row.cause


@SIZES
def test_a_broken_last_line_may_be_a_footer(block_bytes):
    [row] = read_all("a,b\n1,x\nTotal\n\n,\n", block_bytes=block_bytes).broken
    assert "format.footer_rows" in row.cause


@SIZES
def test_one_column_keeps_blank_lines_but_for_the_last(block_bytes):
    result = read_all("code\n\na\r1,2\n\n \nCODE\ncode\nb\n\n\n", ["code"], block_bytes=block_bytes)
    assert result.rows == [("",), ("a",), ("",), (" ",), ("CODE",), ("b",)]
    assert [row.line for row in result.broken] == [4, 8]


def test_a_nameless_column_must_be_empty():
    result = read_all("a,,b,\n1,,x, \n2,secret,y,\n3,,z,\n")
    assert result.rows == [("1", "x"), ("3", "z")]
    assert result.texts == ["1,,x, ", "3,,z,"]
    assert [(row.line, row.cause[:20]) for row in result.broken] == [(3, "Column 2 has a value")]


@pytest.mark.parametrize("cell", ['"x, y"', '"the ""x"", y"', '" x, y"', '"x\ny"'])
def test_a_quoted_cell_without_its_space_is_not_split(cell):
    result = read_all(f"a, b\n1,{cell}\n" + '{"k":1,"l":2}, z\n')
    assert result.rows == [('{"k":1,"l":2}', "z")]
    assert '`format.delimiter: ","`' in result.broken[0].cause


@pytest.mark.parametrize("delimiter", ["~|~", "||", "§", "\0", "\x1f", " "])
def test_any_delimiter_can_be_quoted(delimiter):
    result = read_all('aDb\n"1D"Dx\x1e\n'.replace("D", delimiter), format={"delimiter": delimiter})
    assert result.rows == [("1" + delimiter, "x\x1e")]


@pytest.mark.parametrize(("data", "warns"), [("a,b\n1,x", True), ("a,b", True), ("a,b\n1,x\r", False)])
def test_no_last_line_end_warns(data, warns):
    assert bool(read_all(data).layout.warnings) is warns


@pytest.mark.parametrize("block_bytes", [16, 1 << 20])
class TestRecordSize:
    def read(self, reader, *args, block_bytes):
        return reader(*args, limits={"record_size": 100}, block_bytes=block_bytes)

    @pytest.mark.parametrize("cell", ["x" * 99, '"' + "x\n" * 49 + '"', '"' + "x\n" * 500 + '"'])
    def test_a_longer_record_is_refused(self, cell, block_bytes):
        message = self.read(refusal, "readable", f"a,b\n1,{cell}\n2,y\n", block_bytes=block_bytes)
        assert "limits.record_size" in message

    @pytest.mark.parametrize("cell", ["x" * 98, '"' + "x\n" * 48 + '"'])
    def test_a_record_at_the_limit_is_read(self, cell, block_bytes):
        assert len(self.read(read_all, f"a,b\r\n1,{cell}\r\n2,y\r\n", block_bytes=block_bytes).rows) == 2

    @pytest.mark.parametrize("last", ["3,z\n", '3,"z\nz"\n'])
    def test_an_unclosed_quote_still_costs_one_line(self, last, block_bytes):
        result = self.read(read_all, 'a,b\n1,"x\n' + "2,y\n" * 200 + last, block_bytes=block_bytes)
        assert (len(result.rows), [row.line for row in result.broken]) == (201, [2])


def test_an_unclosed_quote_does_not_hold_the_file_in_memory():
    data = b'a,b\n1,"x\n' + (b"2," + b"y" * 100 + b"\n") * 50_000
    file = open_file(data, limits={"record_size": 100_000}, block_bytes=50_000)
    read_all("a,b\n1,x\n")  # So that imports are not counted.
    rows, peak_bytes = with_peak_bytes(lambda: sum(len(parse().lines) for parse in read(file)))
    assert rows == 50_000
    assert peak_bytes < len(data) / 4


@pytest.mark.parametrize(
    ("body", "rows"),
    [
        (b"1," + b'"' * 2_000_000 + b"\n", 1),
        (b'1,"' + b"\n" * 2_000_000 + b'"\n', 1),
        (b"1," + b"\t" * 2_000_000 + b"\r\n", 1),
        (b"\n" * 2_000_000 + b"1,x\n", 1),
        (b"1" + b"," * 2_000_000 + b"\n", 0),
    ],
    ids=["quotes", "lines in a cell", "tabs", "blank lines", "delimiters"],
)
def test_marks_are_not_indexed_by_the_million(body, rows, monkeypatch):
    monkeypatch.setattr(records, "LONG_BYTES", 100_000)
    monkeypatch.setattr(decode, "MOST_LINES", 5000)
    file = open_file(b"a,b\n" + body + b"end\n", format={"footer_rows": 1}, block_bytes=1_000_000)
    read_all("a,b\n1,x\n")  # So that imports are not counted.
    found, peak_bytes = with_peak_bytes(lambda: sum(len(parse().lines) for parse in read(file)))
    assert found == rows
    assert peak_bytes < 8 * len(body)  # An index alone takes eight bytes for each mark.


def test_a_block_of_short_bad_rows_is_no_larger_than_any_other():
    blocks = [parse() for parse in read(open_file("a,b\n" + "é\n" * (decode.MOST_LINES + 2)))]
    counts = [len(block.broken) for block in blocks]
    assert max(counts) <= decode.MOST_LINES < sum(counts)


def test_commas_in_a_first_cell_of_several_lines_are_not_columns():
    result = read_all('"' + "x," * 20 + '\n",y\n', format={"header": False}, limits={"columns": 5})
    assert result.rows == [("x," * 20 + "\n", "y")]


def calls_of(method, data, **keys):
    with mock.patch.object(Dialect, method, autospec=True, side_effect=getattr(Dialect, method)) as spy:
        return read_all(data, **keys), spy.call_count


def test_lines_that_each_open_a_quote_are_searched_once():
    result, searches = calls_of("resume", "a,b\n" + 'x","y\n' * 2000, block_bytes=1000)
    assert len(result.broken) == 2000
    assert searches < 30


@pytest.mark.parametrize(("row", "most"), [('"1","x\ny"\n', 10), ('5" pipe,"x"\n', 120)])
def test_only_odd_records_go_through_python(row, most):
    result, scans = calls_of("scan", "a,b\n" + (row * 500 + '1,"x"y\n' + "1\n") * 3)
    assert (len(result.rows), len(result.broken)) == (1500, 6)
    assert scans < most
