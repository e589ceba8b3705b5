import csv
import io
import json
import subprocess

import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from landing.cli.query import sql
from landing.errors import UsageError
from landing.query.printing import Csv, json_lines, table_lines
from tests.manifests import col
from tests.projects import LANDING

VALUES = {
    "0.10::decimal(12,2)": "0.10",
    "-0.5::decimal(9,9)": "-0.500000000",
    "170141183460469231731687303715884105727::hugeint": 2**127 - 1,
    f"'{'9' * 50}'::bignum": "9" * 50,
    "0.1::double + 0.2": 0.30000000000000004,
    "'nan'::double": "nan",
    "'2026-03-01 10:00:00.123456789+02'::timestamptz_ns": "2026-03-01 08:00:00.123456789+00",
    "'10:00:00+02'::timetz": "10:00:00+02",
    "'infinity'::date": "infinity",
    "'\\x00a\\xff'::blob": "\\x00a\\xFF",
    "[{\"it's\": [1.10, null], f: '-inf'::double}, null]": [{"it's": ["1.10", None], "f": "-inf"}, None],
    "map {1: true}": {"1": True},
    "null": None,
}


@pytest.fixture
def cli(site, monkeypatch):
    monkeypatch.setattr("landing.tuning.tune_process", lambda: None)
    site.load([col("id", "int"), col("note")], "id,note\n-1,=1+1\n20,\x1b[2J日本\n")
    places = ["--lake", str(site.lake), "--manifests", str(site.root / "manifests")]
    return lambda *arguments, **keys: CliRunner().invoke(sql, [*places, *arguments], **keys)


def test_json_has_every_value_exactly_and_every_column_of_one_name(cli):
    document = json.loads(cli("select " + ", ".join(f"{value} as v" for value in VALUES), "--json").stdout)
    assert [*document["rows"][0].values()] == [*VALUES.values()]
    assert [(column["name"], column["key"]) for column in document["columns"][:2]] == [("v", "v"), ("v", "v_2")]
    assert json.loads(cli("-", "--json", input="from feed where false").stdout)["rows"] == []


def test_a_table_is_aligned_and_holds_no_control_character(cli):
    assert cli("select id, note, if(id < 0, 'NULL', null) as n from feed").stdout.split("\n") == [
        "id  note         n",
        "--  -----------  ------",
        '-1  =1+1         "NULL"',
        "20  \\x1b[2J日本  NULL",
        "(2 rows)",
        "",
    ]
    assert "feed_quarantine  the bad rows of feed" in cli().stdout


def test_csv_guards_formulas_and_says_so_unless_it_is_verbatim(cli):
    query = "select id, note as \"@n\", '-1.50', '', null from feed limit 1"
    guarded, verbatim = cli(query, "--csv"), cli(query, "--csv", "--verbatim")
    assert (guarded.stdout.split("\n")[1], verbatim.stdout.split("\n")[1]) == (
        '-1,\'=1+1,-1.50,"",',
        '-1,=1+1,-1.50,"",',
    )
    assert guarded.stdout.startswith("id,'@n,")
    assert "An apostrophe was put before 3 cells" in guarded.stderr
    assert not verbatim.stderr


@settings(max_examples=12)
@given(st.lists(st.text("=+-@'\",;\t\r\n\x1b\x9b\\ 1aé", max_size=4), min_size=5, max_size=30))
def test_any_text_survives_and_none_starts_a_formula(texts):
    table = pa.table({"n": range(len(texts)), "t": texts})

    def cells(verbatim):
        printed = "".join(Csv(verbatim=verbatim).lines(table.to_reader()))
        return [cell for _, cell in csv.reader(io.StringIO(printed, newline=""))][1:]

    assert cells(True) == [row["t"] for row in json.loads("".join(json_lines(table.to_reader())))["rows"]] == texts
    for text, cell in zip(texts, cells(False), strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.strip().startswith(tuple("=+-@")) or cell[1:].replace(",", "", 1).isdigit()
    assert all(line.isprintable() for line in "".join(table_lines(table.to_reader())).split("\n"))


def test_a_terminal_gets_no_control_character_in_csv_or_json(cli, monkeypatch):
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True, raising=False)
    query = "select chr(27) || chr(155) || chr(127) as t"
    assert cli(query, "--csv").stdout == "t\n\\x1b\\x9b\\x7f\n"
    assert (printed := cli(query, "--json").stdout).replace("\n", "").isprintable()
    assert json.loads(printed)["rows"] == [{"t": "\x1b\x9b\x7f"}]


def test_a_mistake_has_its_cause_and_a_hint(cli):
    for query, said in [
        ("select nope from feed", "describe VIEW"),
        ("from fed", "There is no view fed. Did you mean feed?"),
        ("from feed_latest", "kind: snapshot"),
        ("selec 1 1", "syntax error"),
        ("select note::int from feed", "try_cast"),
        ("", "Give one query"),
        ("select '\udcff'", "UTF-8"),
    ]:
        result = cli(query)
        assert (type(result.exception), result.stdout) == (UsageError, "")
        assert said in str(result.exception)


def test_a_query_that_fails_half_way_ends_its_json_with_the_error(cli):
    result = cli("select if(range < 100000, '1', 'x')::int, repeat('a', 300) || range from range(100001)", "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["ok"], bool(document["rows"])) == (2, False, True)
    assert "Conversion Error" in document["error"]
    assert "not all" in result.stderr


def test_a_closed_pipe_ends_an_endless_result_quietly(cli, site):
    command = [LANDING, "sql", "from range(1000000000000), feed", "--csv", "--verbatim"]
    with subprocess.Popen(command, cwd=site.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"range,id,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 0)
