"""The demo's data is clean, coherent and plainly made up."""

import re
from collections import Counter
from datetime import date

import pyarrow.parquet as pq
import pytest

from landing import Project
from landing.synthetic import DISPUTED_CUSTOMER, Recipe, write_demo
from landing.synthetic.sources import SOURCES


def run_demo(folder):
    write_demo(folder)
    return Project(folder / "manifests", folder / "inbox", folder / "lake").run()


def read_bronze(folder):
    return {source: pq.read_table(folder / "lake/bronze" / source).to_pylist() for source in SOURCES}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, run_demo(folder)


@pytest.fixture(scope="module")
def bronze(demo):
    return read_bronze(demo[0])


def test_clean_data_raises_no_failure_or_warning(demo):
    _, outcome = demo
    assert Counter((d.source, d.status) for d in outcome.deliveries) == {(s, "accepted"): Recipe.days for s in SOURCES}
    facts = [fact for judged in (*outcome.deliveries, *outcome.sources) for fact in judged.facts]
    assert [fact for fact in facts if fact.status in ("warn", "fail")] == []
    assert outcome.unclaimed == outcome.notices == []


def test_a_second_demo_loads_nothing_twice(demo, bronze):
    folder, _ = demo
    again = run_demo(folder)
    assert again.ok
    assert again.deliveries == []
    assert read_bronze(folder) == bronze


def test_the_disputed_withdrawal_shows_from_15_march(bronze):
    rows = [row for row in bronze["consents"] if row["customer_id"] == DISPUTED_CUSTOMER]
    assert sorted((row["exported_on"].day, row["revoked_at"], row["_original"]) for row in rows) == [
        (day, date(2026, 3, 14) if day >= 15 else None, None) for day in range(2, 17)
    ]


@pytest.mark.parametrize(
    ("source", "key"),
    [
        ("card_ops", ["op_id"]),
        ("consents", ["exported_on", "consent_id"]),
        ("customers", ["exported_on", "customer_id"]),
    ],
)
def test_ids_are_unique(bronze, source, key):
    assert len({tuple(row[name] for name in key) for row in bronze[source]}) == len(bronze[source])


def test_rows_refer_to_customers_of_that_day(bronze):
    known = {(row["exported_on"], row["customer_id"]) for row in bronze["customers"]}
    assert {(row["exported_on"], row["customer_id"]) for row in bronze["consents"]} <= known
    assert {(row["occurred_at"].date(), row["customer_id"]) for row in bronze["card_ops"]} <= known


def test_weekends_are_quieter(bronze):
    counts = Counter(row["occurred_at"].date() for row in bronze["card_ops"])
    weekends = [count for day, count in counts.items() if day.weekday() >= 5]
    assert max(weekends) < min(count for day, count in counts.items() if day.weekday() < 5)


def test_awkward_cells_are_among_the_clean_ones(bronze):
    assert any("\n" in row["address"] for row in bronze["customers"])
    assert any(not row["full_name"].isascii() for row in bronze["customers"])
    assert any("," in row["merchant"] for row in bronze["card_ops"])
    assert any(row["_original"] == [("revoked_at", "n/a")] for row in bronze["consents"])


@pytest.mark.parametrize(
    ("source", "column", "reserved"),
    [
        ("customers", "email", r"[a-z.]+\d+@example\.(com|net|org)"),
        ("customers", "phone", r"(\+44 7700 900\d{3})?"),
        ("card_ops", "card_number", r"(411111|424242|555555)\*{6}\d{4}"),
    ],
)
def test_no_contact_or_card_can_be_real(bronze, source, column, reserved):
    assert [row[column] for row in bronze[source] if not re.fullmatch(reserved, row[column])] == []
