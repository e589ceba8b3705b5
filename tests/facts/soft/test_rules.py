import pytest

from landing.errors import ManifestError
from tests.manifests import col

COLUMNS = [col("debit", "decimal(9,2)"), col("credit", "decimal(9,2)"), col("my note")]
DATA = "debit,credit,my note\n0.10,,Zebediah\n0.20,,b\n,0.30,c\n"


def judge(site, sql, data=DATA, **keys):
    return site.load(COLUMNS, data, rules=[{"name": "r", "sql": sql, **keys}]).fact("rules")


@pytest.mark.parametrize(
    ("sql", "lines"),
    [
        ("DEBIT < 0.2 -- a comment", [3]),
        ('length("my note") = 1', [2]),
        ("sum(debit) over (order by _source_line) < 0.3", [3, 4]),
        ("debit >= (select max(debit) from delivery)", [2]),
        ("\"my note\" <> '?' and credit is null", [4]),
        ("1 = 1", []),
    ],
)
def test_a_row_breaks_a_rule_only_when_it_is_false(site, sql, lines):
    assert judge(site, sql).status == ("warn" if lines else "pass")
    assert (site.values("_source_line", folder="exceptions"), len(site.rows())) == (lines, 3)


@pytest.mark.parametrize(("data", "status"), [(DATA, "pass"), (DATA + "0.01,,d\n", "fail"), (DATA[:21], "pass")])
def test_a_rule_over_the_whole_delivery_with_its_own_severity(site, data, status):
    assert judge(site, "sum(debit) = sum(credit)", data, aggregate=True, severity="block").status == status


def test_a_rule_that_fails_on_a_value_does_not_pass_or_show_it(site):
    fact = judge(site, 'cast("my note" as int) > 0')
    assert (fact.status, "try_cast" in fact.message, "Zebediah" in fact.message) == ("warn", True, False)


@pytest.mark.parametrize(
    ("sql", "keys", "said"),
    [
        ("debt > 0", {}, "debt"),
        ("debit +", {}, "syntax"),
        ("debit + 1", {}, "true or false"),
        ("sum(debit) > 0", {}, "aggregate: true"),
        ("debit > 0", {"aggregate": True}, "inside a function"),
        ("true) as holds from delivery); select (1", {}, "rule r"),
    ],
)
def test_a_rule_that_cannot_work_is_a_mistake_in_the_manifest(site, sql, keys, said):
    with pytest.raises(ManifestError, match=f"feed.yaml line 6, .*{said}|{said}"):
        judge(site, sql, **keys)


def test_a_rule_cannot_read_files(site):
    (site.root / "other.csv").write_text("a\n1\n")
    with pytest.raises(ManifestError, match="Permission error"):
        judge(site, f"exists (from read_csv('{site.root}/other.csv'))")


def test_one_row_can_break_many_rules(site):
    site.load(COLUMNS, DATA, rules=[{"name": f"r{n}", "sql": f"credit > {n}"} for n in range(1, 7)])
    assert site.values("_source_line", folder="exceptions") == [4] * 6


@pytest.mark.parametrize(
    ("row", "said"), [("10,9", "Nothing breaks"), ("9,10", "line 2"), ("9" * 50 + ",1", "cannot hold")]
)
def test_wide_decimals_are_numbers_or_the_rule_says_that_it_cannot_tell(site, row, said):
    columns = [col("a", "decimal(60,0)"), col("b", "decimal(60,0)")]
    assert said in site.load(columns, f"a,b\n{row}\n", rules=[{"name": "r", "sql": "a >= b"}]).fact("rules").message


def test_a_value_that_python_cannot_hold_can_still_be_reported(site):
    column = col("t", "timestamp(9)", unique=True, max="2000-01-01 00:00", pii=False)
    delivery = site.load([column], "t\n" + "2026-03-01T00:00:00.000000001Z\n" * 2, severity={"constraints": "warn"})
    assert all(".000000001" in delivery.fact(name).message for name in ("unique", "constraints"))
