"""The rules that JSON Lines and JSON arrays share."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from landing.errors import ManifestError
from landing.readers import read
from tests.manifests import col, manifest
from tests.projects import failed
from tests.readers.json_reading import file_of, open_json, read_json, refusal

GOOD = '{"a": 1, "b": 2}'
KEEP = {"extra_columns": "keep"}
JSONL = {"type": "jsonl"}
AFTER_ID = [col("op"), col("id", path="after.id")]


@pytest.fixture(params=["jsonl", "json"])
def type(request):
    return request.param


def rows_of(records, columns, type, **keys):
    return read_json(file_of(records, type), columns, type, **keys)


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *((text, text) for text in ("1.10", "-0", "1E+400", "9" * 31, "true", '{"n": 1.0, "n": "\\u0041"}', "[ ]")),
        pytest.param("9" * 5000, "9" * 5000, id="5000 digits"),
        ("null", None),
        ('"null"', "null"),
        ('""', ""),
        ('" x "', " x "),
        (r'"\"\\\/\n\u0000\u00e9\ud83d\ude00\\"', '"\\/\n\0é😀\\'),
        ('"{[,:\u2028"', "{[,:\u2028"),
    ],
)
def test_a_value_is_its_text_and_a_json_column_keeps_the_quotes(type, value, cell):
    result = rows_of([f'{{"a":{value} ,"b" :\t {value}}}'], [col("a"), col("b", "json")], type)
    assert result.rows == [(cell, None if value == "null" else value)]


def test_keys_match_like_header_names_and_an_absent_one_is_null(type):
    records = ['{"b": 2, "a": 1}', '{" A ": 3}', "{}", r'{"\u0061": 4, "Bee": 5}']
    result = rows_of(records, [col("a"), col("b", aliases=["bee"])], type)
    assert result.rows == [("1", "2"), ("3", None), (None, None), ("4", "5")]
    assert (result.lines, result.texts) == ([1, 2, 3, 4], records)


@pytest.mark.parametrize(
    ("record", "said"),
    [
        ('{"a": 1, "a": 1}', "more than once"),
        (r'{"a": 1, "\u0061": null}', "more than once"),
        ('{"x": 1, "x": 1}', "more than once"),
        ('{"a": 1, "A": 1}', "two keys for a"),
        ('{"a": 1, "ay": 1}', "two keys for a"),
        ('{"p": {"q": 1, "q": 1}}', "more than once"),
        ('{"p": {"q": 1, "Q": 1}}', "two keys for b"),
        ('{"p": {"q": 1}, "P": null}', "two keys for p"),
        ('{"p.r": 1, "p": {"r": 2}}', "more than once"),
        ('{"p": [{"q": 1}]}', "`path`"),
        ('{"p": "{}"}', "`path`"),
        ("[1]", "not a JSON object"),
        ('"a"', "not a JSON object"),
        ("null", "`format.tombstones: keep`"),
    ],
)
def test_a_bad_record_costs_only_itself(type, record, said):
    good = '{"a": 1, "p": {"q": 2}}'
    result = rows_of([good, record, good], [col("a", aliases=["ay"]), col("b", path="p.q")], type, **KEEP)
    assert (result.rows, result.lines, result.extras) == ([("1", "2")] * 2, [1, 3], [{}, {}])
    [(line, text, cause)] = result.broken
    assert (line, text) == (2, record)
    assert said in cause


@pytest.mark.parametrize(("record", "named"), [('{"a": 1, "b": 2, "c7": 3}', True), ('{"a": 1, "c7": 3}', False)])
def test_an_unknown_key_is_named_only_among_known_ones(type, record, named):
    message = refusal("header", file_of([GOOD, record], type), "ab", type)
    assert " 2: " in message
    assert "`extra_columns: keep`" in message
    assert ("c7" in message) == named


def test_a_key_that_first_appears_late_is_not_dropped(type):
    data = file_of([GOOD] * 3000 + ['{"a": 1, "b": 2, "late": 1.50}'], type)
    assert '3001: the manifest does not know "late"' in refusal("header", data, "ab", type, block_bytes=4096)
    assert read_json(data, "ab", type, block_bytes=4096, **KEEP).extras[-2:] == [{}, {"late": "1.50"}]


def test_a_20_digit_integer_is_not_rounded(site):
    site.load([col("n", "decimal(20,0)")], '{"n": 18446744073709551617}\n', format=JSONL)
    assert site.values("n") == [18446744073709551617]


def test_keys_that_differ_only_in_a_symbol_do_not_collide(type):
    result = rows_of(['{"fee$": 1, "fee%": 2, "fee#": 3, "fee!": 4}'], ["fee%", "fee$"], type, **KEEP)
    assert (result.rows, result.extras) == ([("2", "1")], [{"fee#": "3", "fee!": "4"}])


def test_a_bom_does_not_empty_the_first_column(type):
    assert read_json("\ufeff" + file_of([GOOD], type), "ab", type).rows == [("1", "2")]


def test_a_column_that_no_record_has_warns_unless_it_is_optional(type):
    layout = rows_of(['{"a": 1}'], [col("a"), col("b"), col("c", optional=True)], type).layout
    assert layout.absent == ["c"]
    assert [warning.partition(",")[0] for warning in layout.warnings] == ['No record has "b"']


@pytest.mark.parametrize(
    ("record", "columns", "keys", "said"),
    [
        ('{"a": 1, "bb": 2}', "ab", KEEP, '"b"'),
        ('{"op": "c", "after": {"key": 1}}', AFTER_ID, {}, '"after.id"'),
        ('{"op": "c", "aftr": {"id": 1}}', AFTER_ID, KEEP, '"after.id"'),
    ],
)
def test_a_column_that_may_be_misspelt_fails(type, record, columns, keys, said):
    assert f"No record has {said}" in refusal("header", file_of([record], type), columns, type, **keys)


@pytest.mark.parametrize("records", [[], ['{"op": "d", "after": null}'], ['{"op": "d"}', '{"after": {"id": null}}']])
def test_no_records_null_parents_and_sparse_records_lack_nothing(type, records):
    result = rows_of(records, AFTER_ID, type)
    assert (len(result.rows), result.layout.warnings) == (len(records), [])


@pytest.mark.parametrize(
    ("whole", "keys", "extras"),
    [([], {}, {}), ([], KEEP, {"p.other": "x", "p.q.more": "[1]"}), ([col("p", "json")], KEEP, {})],
)
def test_keys_beside_a_path_are_kept_on_request_unless_a_column_holds_them(type, whole, keys, extras):
    record = '{"P": {"other": "x", "q": {"more": [1], "Old": 1.0}}}'
    result = rows_of([record], [col("n", path="p.q.r", aliases=["old"]), *whole], type, **keys)
    assert (result.rows[0][0], result.extras) == ("1.0", [extras])


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (col("v", "int"), "true"),
        (col("v", "int"), "[1]"),
        (col("v", "int"), "2.6"),
        (col("v", "bool"), "{}"),
        (col("v", "date"), "20260301"),
        (col("v", "decimal(20,2)", formats=["base64"]), "true"),
    ],
)
def test_a_value_of_another_kind_fails_types(site, column, value):
    assert list(failed(site.load([column], f'{{"v": {value}}}\n', format=JSONL))) == ["types"]


def test_the_manifests_spellings_are_for_strings_and_epochs(site):
    columns = [
        col("n", "decimal(9,3)"),
        col("ok", "bool", true_values=["ja"], false_values=["nein"]),
        col("at", "timestamp", formats=["epoch_s"]),
    ]
    data = '{"n": 1.234, "ok": true, "at": 0}\n{"n": "1.234,5", "ok": "nein", "at": "0"}\n'
    site.load(columns, data, format={**JSONL, "decimal": ",", "thousands": "."})
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    assert site.values("n", "ok", "at") == [(Decimal("1.234"), True, epoch), (Decimal("1234.5"), False, epoch)]


def test_an_absent_key_breaks_not_null(site):
    delivery = site.load([col("a"), col("b", nullable=False)], '{"a": 1}\n', format=JSONL)
    assert list(failed(delivery)) == ["constraints"]


def test_kept_tombstones_are_rows_of_nulls_in_their_place(type):
    wrapped = ['{"schema":null,"payload":null}', '{ "payload": null, "schema": null }']
    records = ['{"op": "c", "after": {"id": 1}}', '{"op": "d", "after": null}', "null", *wrapped, '{"op": "r"}']
    result = rows_of(records, AFTER_ID, type, format={"tombstones": "keep"})
    assert result.rows == [("c", "1"), ("d", None), *[(None, None)] * 3, ("r", None)]
    assert result.texts == records


def test_tombstones_are_only_for_json():
    with pytest.raises(ManifestError, match="jsonl"):
        manifest([col("a")], format={"tombstones": "keep"})


@pytest.mark.parametrize(
    ("limit", "at", "past"),
    [
        ({"nesting": 3}, '{"a": [{"x": "[[["}]}', '{"a": [{"x": []}]}'),
        ({"nesting": 3}, "[[[]]]", "[[[[]]]]"),
        ({"columns": 3}, '{"a": 1, "b": 2, "c": 3}', '{"a": 1, "b": 2, "c": 3, "d": 4}'),
        ({"columns": 3}, '{"c": 3}', '{"c": 3, "d": 4}'),
        ({"record_size": 40}, f'{{"a": "{"x" * 30}"}}', f'{{"a": "{"x" * 32}"}}'),
    ],
)
@pytest.mark.parametrize("block_bytes", [7, 1000])
def test_limits(type, limit, at, past, block_bytes):
    keys = {"limits": limit, "block_bytes": block_bytes, **KEEP}
    assert rows_of([GOOD, at, GOOD], "ab", type, **keys).lines[-1] == 3
    assert f"`limits.{next(iter(limit))}`" in refusal("readable", file_of([GOOD, past, GOOD], type), "ab", type, **keys)


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("nesting", [100, 10**7])
def test_endless_nesting_is_refused_whatever_the_limit(type, closed, nesting):
    record = '{"a": ' + "[" * 200_000 + ("]" * 200_000 + "}") * closed
    assert "`limits.nesting`" in refusal(
        "readable", file_of([GOOD, record], type), "ab", type, limits={"nesting": nesting}
    )


@pytest.mark.parametrize("block_bytes", [1, 20, 1000])
def test_the_first_fault_is_reported_at_any_block_size(type, block_bytes):
    data = file_of([GOOD, '{"c": 1}', '{"a": [[1]]}', '"?"'], type).encode().replace(b"?", b"\xff")
    assert " 2: " in refusal("header", data, "ab", type, limits={"nesting": 2}, block_bytes=block_bytes)


def test_blocks_shrink_when_every_record_has_its_own_key():
    data = file_of([f'{{"a": 1, "k{n}": 1}}' for n in range(3000)], "jsonl")
    blocks = [parse() for parse in read(open_json(data, "a", **KEEP))]
    assert sum(len(block.lines) for block in blocks) == sum(len(block.extras) for block in blocks) == 3000
    assert max(len(block.lines) for block in blocks) < 1500
