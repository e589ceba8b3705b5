"""Reading in blocks and in shares gives just what reading record by record gives, on random files."""

import io
import json
import random
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from landing.audit.plain import blocks, columns, verdicts
from landing.audit.plain.cells import NO_READING, Cells
from landing.audit.plain.compare import Comparison
from landing.audit.plain.record import BuiltIn, Raw, Unreadable
from landing.audit.plain.tables import Table
from landing.audit.plain.verdicts import Judge
from tests.audit.plain.agreement import TOLERANT, raw_of
from tests.audit.plain.test_compare import opened
from tests.manifests import col, manifest

ROUNDS = 1


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 700)
    monkeypatch.setattr(blocks, "SMALLEST_BYTES", 20)
    monkeypatch.setattr(columns, "FEWEST_OF_A_SHAPE", 2)


def in_outline(record):
    cells = record.cells and {name: (type(cell), cell) for name, cell in record.cells.items() if cell is not None}
    return record.line, cells, dict(record.extras), record.is_undecided


def read_in_blocks(raw):
    """Return each record as a block's arrays have it, and how many came from those."""
    found, plain = [], 0
    for piece in Judge(raw).pieces():
        if not isinstance(piece, blocks.Block):
            found.append(in_outline(piece))
            continue
        some = [*map(in_outline, piece.without(~piece.doubtful))]
        for at in np.flatnonzero(~piece.doubtful):
            cells, extras = ({n: c[at].as_py() for n, c in each.items() if c[at].is_valid} for each in piece[1:3])
            sorts = {name: BuiltIn if name in piece.built_in and piece.built_in[name][at] else str for name in cells}
            some.append((piece.lines[at], {name: (sorts[name], cell) for name, cell in cells.items()}, extras, False))
            plain += 1
        found += sorted(some)
    return found, plain


def assert_split_alike(data, source):
    raw = Raw(lambda: io.BytesIO(data), "a", source)
    try:
        singly = [*map(in_outline, Judge(raw).records())]
    except Unreadable as error:
        with pytest.raises(Unreadable, match=re.escape(str(error))):
            read_in_blocks(raw)
        return 0
    found, plain = read_in_blocks(raw)
    assert found == singly, data
    return plain


CSV_FORMS = [
    {},
    {"delimiter": ";", "encoding": "utf-16"},
    {"delimiter": " "},
    {"quote": "none"},
    {"escape": "\\", "null_mark": "missing"},
    {"unquoted_empty": "missing", "inner_bom": "mark"},
    {"footer_rows": 2},
    {"ignore": "x.*", "trailer": "END"},
    {"header": False, "skip_rows": 1},
]
USUAL_CELLS = ["", "x", "é1", '""', '"x,y"', '"a""b"', '""""', " ", "7", "a", "B", "Total"]
ODD_CELLS = ['"', 'x"y', '"x"y', '"x\ny"', '"\r\n"', ' "x"', ",", "\\", "\\N", "\n", "\r", "\ufeff", "\x1a", '"""']


@pytest.mark.parametrize("form", CSV_FORMS, ids=str)
def test_delimited_text_splits_alike(form):
    chance, plain = random.Random(str(form)), 0
    for _ in range(6 * ROUNDS):
        names = chance.choice([["a"], ["a", "b"], ["b", "a", "c"], ["a", "", "b"]])
        end, odds = chance.choice(["\n", "\r\n", "\r"]), chance.choice([0.01, 0.1])
        rows = [
            [chance.choice(ODD_CELLS if chance.random() < odds else USUAL_CELLS) for _ in names] for _ in range(150)
        ]
        text = end.join(",".join(row) for row in [names, *rows]).replace(",", form.get("delimiter", ","))
        data = (text + chance.choice(["", end, end * 3, f"{end}\x1a"])).encode(form.get("encoding", "utf-8"))
        data = data[:-300] + b"\xff" * (chance.random() < 0.1) + data[-300:]
        own = [col(name) for name in names if name in ("a", "b")]
        plain += assert_split_alike(data, manifest(own, format=form, extra_columns="keep"))
    assert plain > 100


USUAL_VALUES = [
    "1",
    "-0.5e3",
    "null",
    "true",
    '""',
    '"é"',
    '"null"',
    r'"\n\"\u00e9\ud83d\ude00"',
    '[1, {"k": "]"}]',
    "{}",
]
ODD_VALUES = [
    "01",
    "1.",
    "NaN",
    r'"\ud83d"',
    r'"\x"',
    '"\t"',
    "[1,]",
    "[}",
    "[[[[[[[[1]]]]]]]]",
    "",
    '1,"n":2',
    "1,",
    '"',
]


def test_json_lines_split_alike():
    chance, plain = random.Random(1), 0
    own = [col("s"), col("n", "int"), col("b", "bool"), col("j", "json"), col("in", "float", path="p.in")]

    def written(keys, odds):
        keys = [key for key in keys if chance.random() < 0.8] + ["S"] * (chance.random() < odds)
        if chance.random() < odds:
            chance.shuffle(keys)
        values = (
            chance.choice(["null", written(["in", "out"], odds), written(["in"], odds)])
            if key == "p" and chance.random() > odds
            else chance.choice(ODD_VALUES if chance.random() < odds else USUAL_VALUES)
            for key in keys
        )
        gap = chance.choice(["", " "])
        return "{" + f",{gap}".join(f"{json.dumps(k)}:{gap}{v}" for k, v in zip(keys, values, strict=True)) + "}"

    for _ in range(4 * ROUNDS):
        keys, odds = chance.sample(["s", "n", "b", "j", "p", "é"], 6), chance.choice([0.005, 0.03])
        lines = [
            chance.choice(["", "\ufeff{}", "\x1a", "null"]) if chance.random() < odds else written(keys, odds)
            for _ in range(60)
        ]
        data = chance.choice(["\n", "\r\n"]).join(lines).encode()
        plain += assert_split_alike(data, manifest(own, format={"type": "jsonl"}, extra_columns="keep"))
    assert plain > 100


NUMBER_SHAPES = [
    "#",
    "###",
    "-##",
    "+0#",
    "##.##",
    "-#.#",
    ".##",
    "#,###",
    "#,###.##",
    "#.###,#",
    "#e#",
    "#e-#",
    "-#e#",
    " ## ",
]
NUMBER_SHAPES += ["(##.#)", "##-", "£##", "##CR", "##{", "##C", "#" * 18, "#" * 19, "#." + "#" * 14, "#." + "#" * 16]
TIME_SHAPES = [
    "2026-03-29T0#:##:##",
    "2026-10-25 0#:3#:00",
    "2026-02-2# ##:#0:0#Z",
    "2026-01-01 0#:0#:#0 pm",
    "1#:##:#0.##",
]
TIME_SHAPES += [
    "2026-01-01T1#:0#:0#.###+02:00",
    "2026-01-01 10:00:0#.#######Z",
    "9999-12-31T2#:0#:00-01:00",
    "2026-01-0#",
]
TIME_SHAPES += ["01.02.2026 1#:##:0#", "2026:03:01 1#:0#:0#", "##########", "-###.#", "2026-07-01 1#:0#:0#,5"]
TYPED = [
    *(({"type": type}, {}) for type in ("int", "decimal(6,2)", "decimal(38,10)", "float", "bool", "json")),
    ({"type": "int", "null_markers": {"-99": "None.", "5": "Five."}}, {"thousands": ","}),
    ({"type": "decimal(9,3)", "negative": "brackets", "symbol": "£"}, {"decimal": ",", "thousands": "."}),
    ({"type": "decimal(9,2)", "negative": "overpunch", "implied_scale": 2}, {}),
    *(({"type": "float", "negative": negative}, {}) for negative in ("trailing", "CR")),
    *(({"type": type}, {}) for type in ("timestamp", "local_timestamp", "time", "date", "timestamp(9)")),
    ({"type": "timestamp", "timezone": "Europe/Berlin"}, {}),
    ({"type": "local_timestamp", "formats": ["%d.%m.%Y %H:%M:%S", "%Y:%m:%d %H:%M:%S"]}, {}),
    ({"type": "timestamp", "formats": ["epoch_s"]}, {}),
]


@pytest.mark.parametrize(("keys", "form"), TYPED, ids=str)
def test_a_column_is_read_as_each_of_its_cells_is(keys, form):
    chance, source = random.Random(str(keys)), manifest([col("v", **keys)], format=form)
    [column] = source.columns
    shapes = TIME_SHAPES if "time" in column.kind or column.kind == "date" else NUMBER_SHAPES
    texts = [re.sub("#", lambda _: chance.choice("00123599"), shape) for shape in shapes * 12 * ROUNDS]
    texts += ["", None, "true"]
    built_in, cells = np.array([chance.random() < 0.2 for _ in texts]), Cells(column, source.format)
    found = columns.Columns(column, cells, 100).read(pa.array(texts), built_in)
    assert found.is_read.sum() > 3
    for at in np.flatnonzero(found.is_read):
        try:
            value, must_keep = cells.read(BuiltIn(texts[at]) if built_in[at] and texts[at] else texts[at])
        except NO_READING:
            pytest.fail(f"{texts[at]} has no reading")
        assert (found.is_null[at], found.must_keep[at]) == (value is None, must_keep), texts[at]
        if isinstance(value, float):
            assert repr(float(found.values[at].view(np.float64))) == repr(value), texts[at]
        elif value is not None and column.kind != "json":
            scale = column.parsed_type.scale * (column.kind == "decimal")
            assert Decimal(f"{found.values[at]}e-{scale}") == value, texts[at]


def test_a_date_that_looks_like_a_clock_is_not_read_by_arithmetic():
    source = manifest([col("v", "local_timestamp", formats=["%H:%M:%S %y:%m:%d", "%y:%m:%d %H:%M:%S"])])
    [column], texts = source.columns, [f"10:11:{second} 01:02:03" for second in range(30, 40)]
    found = columns.Columns(column, Cells(column, source.format), 100).read(pa.array(texts), None)
    assert found.is_read.tolist() == [False, *[True] * 9]  # The first could also be 30 November 2010.


COLUMNS = [
    col("id", "int", null_markers={"n/a": "Not asked."}, max="990"),
    col("name", pattern="[^!]*"),
    col("amount", "decimal(40,2)"),
    col("at", "timestamp"),
    col("day", "date", nullable=False),
    col("rate", "float"),
    col("ok", "bool"),
]


def load(site, chance, type):
    def row(_):
        return {
            "id": chance.choice([f"{chance.randrange(1000):02}"] * 15 + ["n/a", "bad"]),
            "name": chance.choice(["Ann", "", "a,b", 'a"b'] * 6 + ["two\nlines", "no!"]),
            "amount": f"{chance.uniform(-99, 99):.2f}",
            "at": f"2026-03-01T10:{chance.randrange(60):02}:00{chance.choice(['Z', 'Z', '+01:00'])}",
            "day": f"2026-03-0{chance.randrange(1, 10)}",
            "rate": chance.choice(["0.5", "-0.0", "", "0.10000000000000001"]),
            "ok": chance.choice("yn"),
            "extra": chance.choice("pq"),
        }

    rows = [*map(row, range(60))]
    quoted = (",".join('"' + cell.replace('"', '""') + '"' for cell in each.values()) for each in rows)
    lines = map(json.dumps, rows) if type == "jsonl" else [",".join(rows[0]), *quoted]
    keys = {"format": {"type": type}, "extra_columns": "keep", "business_date": "day", **TOLERANT}
    assert site.load(COLUMNS, "\n".join(lines) + "\n", f"a.{type}", **keys).status == "accepted"
    tables = (pq.read_table(site.files(folder)[0]) for folder in ("bronze", "quarantine"))
    return raw_of(site, f"feed/a.{type}"), *tables


def damaged(chance, table, name):
    """Return the table with one cell taken from another row or made NULL, or with one row gone, doubled or moved."""
    order, (one, other) = [*range(len(table))], chance.choices(range(len(table)), k=2)
    if name == "rows":
        order[one : one + chance.choice([0, 1])] = [other] * chance.choice([0, 1])
        return table.take(order)
    order[one] = chance.choice([other, other, None])
    return table.set_column(table.column_names.index(name), name, table[name].take(pa.array(order, pa.int64())))


def compared(raw, tables, rows=slice(0, None)):
    comparison = Comparison(raw)
    try:
        found = [*comparison.differences(*(Table(io.BytesIO(each)) for each in tables), all_known=True, rows=rows)]
    except Unreadable:
        found = ["The shares do not meet."]
    return found, comparison.records, comparison.rows_compared, comparison.latest_day


def as_parquet(table):
    pq.write_table(table, sink := io.BytesIO(), row_group_size=25)
    return sink.getvalue()


@pytest.mark.parametrize("type", ["csv", "jsonl"])
def test_damage_is_described_alike_and_no_share_hides_it(site, monkeypatch, type):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
    chance = random.Random(type)
    raw, bronze, quarantine = load(site, chance, type)
    names = [*(column["name"] for column in COLUMNS), "_original", "_original", "_source_line", "rows", "rows"]
    cases = [(damaged(chance, bronze, name), quarantine) for name in names * ROUNDS]
    cases += [(bronze, damaged(chance, quarantine, name)) for name in ("_text", "_source_line", "rows") * ROUNDS]
    faulty = 0
    for case in [(bronze, quarantine), *cases]:
        tables, seam = [*map(as_parquet, case)], chance.randrange(1, len(case[0]))
        with monkeypatch.context() as patch:
            patch.setattr(verdicts, "has_blocks", lambda whole: False)
            singly = compared(raw, tables)
        assert compared(raw, tables) == singly
        one, other = (compared(raw, tables, rows) for rows in (slice(0, seam), slice(seam, None)))
        assert bool(one[0] or other[0]) == bool(singly[0])
        assert singly[0] or (one[1] + other[1], one[2] + other[2], max(one[3], other[3])) == singly[1:]
        faulty += bool(singly[0])
    assert len(cases) / 2 < faulty <= len(cases)


def test_a_bad_record_that_a_rejection_left_out_is_found_in_a_block(site):
    raw, _, quarantine = load(site, random.Random(1), "csv")
    for at, line in enumerate(quarantine["_source_line"].to_pylist()):
        rest = opened(pa.concat_tables([quarantine[:at], quarantine[at + 1 :]]))
        [found] = Comparison(raw).rejected_differences(rest, partial=False)
        assert found.startswith(f"line {line}: the record is bad")
