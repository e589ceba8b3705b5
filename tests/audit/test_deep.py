"""Lakes that a wrong reader or caster wrote. Their seals are all valid, so only `verify --deep` can tell."""

import dataclasses
import gc
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from landing.audit import claims, deep, grounds
from landing.audit.crew import Crew
from landing.audit.plain.compare import Comparison
from landing.bronze import table_writer
from landing.bronze.lineage import Lineage
from landing.bronze.validate import RowValidator
from landing.ledger import Ledger
from landing.ledger.publisher import Publisher
from landing.pipeline.workers import Workers
from landing.progress import NoProgress
from landing.storage import LocalStore
from tests.audit.plain.agreement import agreed_rows, differences, misread
from tests.manifests import col

COLUMNS = [
    col("id", "int", null_markers={"n/a": "Not asked."}),
    col("name"),
    col("amount", "decimal(12,3)"),
    col("day", "date", formats=["%d/%m/%Y"]),
    col("at", "timestamp", timezone="Europe/Berlin"),
    col("rate", "float"),
    col("ok", "bool"),
]
HEADER = "id,name,amount,day,at,rate,ok,Secretive\n"
DATA = (
    HEADER
    + '007," Secret\n",10.005,01/03/2026,2026-07-01 12:00,0.10000000000000001,y,Secret\n'
    + "n/a,,,,2026-07-01T12:00+03:00,-0.0,n,\n"
    + "\n"
    + "bad,Secret,1,,,,,\n"
    + "3,c,1,,,,,\n"
)
KEYS = {"extra_columns": "keep", "max_bad_rows": 1, "redelivery": "replace"}


@pytest.fixture
def load_wrongly(site, monkeypatch):
    def load(good=lambda table: table, bad=lambda table: table, data=DATA, columns=COLUMNS, **keys):
        sort = RowValidator.validate

        def sort_wrongly(self, block, typed=None):
            right = sort(self, block)
            return right._replace(good=good(right.good), bad=right.bad and bad(right.bad))

        with monkeypatch.context() as patch:
            patch.setattr(RowValidator, "validate", sort_wrongly)
            assert site.load(columns, data, **KEYS, **keys).status == "accepted"

    return load


def put(name, row, value):
    def edit(table):
        values = table[name].to_pylist()
        values[row] = value
        column = pa.array(values, table[name].type)
        return table.set_column(table.column_names.index(name), name, column)

    return edit


def original(**cells):
    return put("_original", 0, [*({"id": "007", "rate": "0.10000000000000001", "Secretive": "Secret"} | cells).items()])


def forget(row, name):
    def edit(table):
        return put("_original", row, [pair for pair in table["_original"][row].as_py() if pair[0] != name])(table)

    return edit


WRONG_ROWS = {
    "a rounded decimal": (put("amount", 0, Decimal("10.01")), "line 2, amount: the value"),
    "day and month swapped": (put("day", 0, date(2026, 1, 3)), "line 2, day: the value"),
    "summer time forgotten": (put("at", 0, datetime(2026, 7, 1, 11, tzinfo=UTC)), "line 2, at: the value"),
    "an offset ignored": (put("at", 1, datetime(2026, 7, 1, 10, tzinfo=UTC)), "line 4, at: the value"),
    "trimmed text": (put("name", 0, "Secret"), "line 2, name: the value"),
    "NULL for a value": (put("id", 2, None), "line 7, id: the value"),
    "NULL for empty text": (put("name", 1, None), "line 4, name: the value"),
    "a default for an empty cell": (put("amount", 1, Decimal(0)), "line 4, amount: the value"),
    "the next float": (put("rate", 0, 0.10000000000000002), "line 2, rate: the value"),
    "a zero's sign lost": (put("rate", 1, 0.0), "line 4, rate: the value"),
    "true for false": (put("ok", 1, True), "line 4, ok: the value"),
    "leading zeros lost": (forget(0, "id"), "line 2, id: `_original` lacks"),
    "a float's digits lost": (forget(0, "rate"), "line 2, rate: `_original` lacks"),
    "a marker lost": (forget(1, "id"), "line 4, id: `_original` lacks"),
    "an offset lost": (forget(1, "at"), "line 4, at: `_original` lacks"),
    "an extra column lost": (forget(0, "Secretive"), "line 2: `_original` lacks"),
    "an invented original": (original(amount="10.0050"), "line 2: `_original` holds text"),
    "a narrower type": (lambda t: t.set_column(0, "id", t["id"].cast(pa.int32())), "id is not of type int64"),
    "an added column": (lambda table: table.append_column("x", table["ok"]), "its columns are not the manifest's"),
}


@pytest.mark.parametrize("case", WRONG_ROWS)
def test_one_wrong_cell_is_found_and_placed(site, load_wrongly, case):
    edit, said = WRONG_ROWS[case]
    load_wrongly(edit)
    [message] = differences(site)
    assert message.startswith(said)
    assert "Secret" not in message


WRONG_ORDER = {
    "one dropped and one doubled": ({"good": lambda t: t.take([0, 1, 1])}, ["line 4: a row in bronze", "line 7: the"]),
    "reordered": ({"good": lambda t: t.take([1, 0, 2])}, ["line 2: a row in bronze", "line 2: the record is in nei"]),
    "a line within a record": ({"good": put("_source_line", 0, 3)}, ["line 2: the record", "line 3: a row in bronze"]),
    "a blank line": ({"good": put("_source_line", 1, 5)}, ["line 4: the record", "line 5: a row in bronze"]),
    "past the end": ({"good": put("_source_line", 2, 8)}, ["line 7: the record", "line 8: a row in bronze"]),
    "edited in quarantine": ({"bad": put("_text", 0, "bad,Secret,1")}, ["line 6: `_text` in quarantine"]),
    "in both": ({"bad": put("_source_line", 0, 7)}, ["line 6: the record is in nei", "line 7: the record is in bro"]),
}


@pytest.mark.parametrize("case", WRONG_ORDER)
def test_each_record_must_be_in_its_place_once(site, load_wrongly, case):
    edits, said = WRONG_ORDER[case]
    load_wrongly(**edits)
    assert [message[: len(start)] for message, start in zip(differences(site), said, strict=True)] == said


def test_a_record_that_the_reader_takes_for_a_blank_line_is_missed(site, monkeypatch):
    sort = RowValidator.validate

    def skip_the_last(self, block, typed=None):
        cells = {name: cells[:-1] for name, cells in block.cells.items()}
        counts = {"record_lines": block.record_lines - 1, "blank_lines": block.blank_lines + 1}
        return sort(self, dataclasses.replace(block, lines=block.lines[:-1], cells=cells, **counts))

    monkeypatch.setattr(RowValidator, "validate", skip_the_last)
    assert site.load([col("a"), col("b")], "a,b\n1,x\n2,y\n").rows.read == 1
    assert differences(site) == [
        "line 3: the record is in neither bronze nor quarantine, or is out of order",
        "raw has 2 records and bronze 1 rows, but the ledger says 1 read, 1 in bronze and 0 quarantined",
    ]


@pytest.mark.parametrize(
    ("column", "cell", "taken_for"),
    [
        (col("v", "decimal(9,2)"), "10.005", "10.01"),
        (col("v", "int"), "0x1F", "31"),
        (col("v", "int"), "1.23457E+15", "1234570000000000"),
        (col("v", "int"), "NA", ""),
        (col("v", "float"), "1e400", "inf"),
        (col("v", "date"), "2026-03-01 10:00", "2026-03-01"),
        (col("v", "date", formats=["%d/%m/%Y", "%m/%d/%Y", "%Y-%m-%d"]), "01/03/2026", "2026-03-01"),
        (col("v", "timestamp"), "2026-03-01 10:00", "2026-03-01 10:00Z"),
        (col("v", "timestamp"), "2026-03-01 10:00:00.1234567Z", "2026-03-01 10:00:00.123456Z"),
        (col("v", "timestamp", timezone="Europe/Berlin"), "2026-10-25 02:30", "2026-10-25 00:30Z"),
        (col("v", "local_timestamp"), "2026-03-01 10:00Z", "2026-03-01 10:00"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_cell_that_was_coerced_is_found(site, monkeypatch, column, cell, taken_for):
    misread(monkeypatch, v=pa.array([taken_for]))
    site.load([column], f"v\n{cell}\n")
    [message] = differences(site)
    assert message.startswith("line 2, v: ")


def test_load_columns_must_be_the_ledgers(site, monkeypatch):
    monkeypatch.setattr(table_writer, "Lineage", lambda *given: dataclasses.replace(Lineage(*given), batch_id="other"))
    site.load(COLUMNS, DATA, **KEYS)
    assert differences(site) == [f"_batch_id in {at} is not what the ledger says" for at in ("bronze", "quarantine")]


def test_the_cap_on_problems_shows(site, load_wrongly):
    load_wrongly(lambda t: t.set_column(0, "v", pa.array([0] * 50)), data="v\n" + "1\n" * 50, columns=[col("v", "int")])
    found = differences(site)
    assert (len(found), found[-1]) == (claims.MOST_PROBLEMS + 1, "more differences from raw are not listed: 30")


def test_the_command_fails_and_names_the_place(site, load_wrongly):
    load_wrongly(put("name", 0, "Secret"))
    done = site.cli("verify", "--deep")
    assert (done.returncode, "line 2, name" in done.stdout, "Secret" in done.stdout + done.stderr) == (1, True, False)


def test_a_fault_in_the_plain_reader_is_a_problem_that_quotes_nothing(site, monkeypatch):
    site.load(COLUMNS, DATA, **KEYS)
    monkeypatch.setattr(Comparison, "differences", lambda *_, **__: int("Secret"))
    [message] = differences(site)
    assert message.endswith("reading stopped on ValueError")


def test_a_lake_with_a_past_raises_no_alarm(site):
    site.load(COLUMNS, DATA, **KEYS)
    site.put(DATA.replace("bad", "4"))
    site.put(DATA.replace("3,c", "5,c"), "withdrawn.csv")
    site.put(DATA + "worse,,,,,,,\n", "overruled.csv")
    site.put(DATA + "worse,,,,,,,\nworst\n", "rejected.csv")
    site.put(HEADER, "no rows.csv")
    site.run()
    site.project.withdraw("feed", "feed/withdrawn.csv", by="Ann", reason="Sent in error.")
    site.project.accept("feed", "feed/overruled.csv", by="Ann", reason="Known.")
    site.project.rebuild()
    assert agreed_rows(site) == 7


def test_an_old_major_version_is_compared_though_its_bad_rows_are_only_counted(site):
    site.load(COLUMNS, DATA, **KEYS)
    site.manifest([col("id"), *COLUMNS[1:]], version="2.0.0", **KEYS)
    site.run()
    found = site.project.verify(depth="deep")
    assert (found.problems, found.rows_compared, site.rows("quarantine")) == ([], 3 + 4, [])


def test_a_reloaded_file_is_compared_under_its_new_manifest(site):
    site.load([col("at", "timestamp", timezone="UTC")], "at\n2026-01-15 12:00\n")
    site.manifest([col("at", "timestamp", timezone="Europe/Berlin")], version="1.0.1")
    assert agreed_rows(site) == 1
    site.project.reload("feed", by="Ann", reason="The zone was wrong.")
    assert (agreed_rows(site), site.values("_schema_version")) == (1, ["1.0.1"])


@pytest.mark.parametrize(("name", "value"), [("day", date(2026, 2, 3)), ("branch", "42")])
def test_columns_from_the_path_and_the_preamble_are_compared(site, load_wrongly, name, value):
    columns = [col("day", "date", **{"from": "path"}), col("branch", **{"from": "preamble"}), col("v")]
    dated = {"files": "feed/{day}.csv", "format": {"preamble": r"HDR (?P<branch>\w+)"}}
    load_wrongly(put(name, 1, value), data="HDR 0042 \nv\na\nb\n", columns=columns, name="2026-03-02.csv", **dated)
    assert differences(site) == [f"line 4, {name}: the value is not what the cell in raw says"]


def test_a_file_that_is_replaced_meanwhile_is_compared_as_it_now_is(site):
    class Meddler(NoProgress):
        def begin(self, label, total_bytes):
            if label.startswith("Comparing"):
                site.put(DATA.replace("bad", "4"))
                site.run()

    site.load(COLUMNS, DATA, **KEYS)
    found = site.open(progress=Meddler()).verify(depth="deep")
    assert (found.problems, found.pending, found.rows_compared) == ([], [], 4)


def test_a_file_that_is_recorded_meanwhile_is_pending(site, monkeypatch):
    site.load(COLUMNS, DATA, **KEYS)
    site.put(DATA.replace("3,c", "5,c"))
    monkeypatch.setattr(Publisher, "publish", lambda self: self.pending.clear())
    site.run()
    crew = Crew(site.project.lake, Workers(None, may_spawn=False, is_remote=False), is_elsewhere=False)
    found = deep.Deep(Ledger(LocalStore(site.lake), datetime.now), crew, NoProgress()).compare()
    assert (found.rows_compared, found.problems) == (0, [])
    assert found.pending == {str(site.files("bronze")[0].relative_to(site.lake))}


def test_no_raw_copy_stays_open_until_a_collection(site, monkeypatch):
    site.load(COLUMNS, DATA, **KEYS)
    opened, open_raw = [], grounds.open_raw
    monkeypatch.setattr(grounds, "open_raw", lambda *a: opened.append(open_raw(*a)) or opened[-1])
    gc.disable()
    try:
        assert site.project.verify(depth="deep").ok
        assert {stream.closed for stream in opened} == {True}
    finally:
        gc.enable()
