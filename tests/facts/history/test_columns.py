import numpy as np
import pyarrow as pa
import pytest

from landing.facts.history.columns import trails
from landing.facts.history.drift import drift
from landing.facts.history.outliers import outliers
from landing.facts.measures import StatsCollector
from tests.manifests import col, manifest


def column_facts(contract, now, past):
    return [fact(trails(contract, now, past)) for fact in (drift, outliers)]


def judged(now, past, type="string", name="x", **keys):
    """`drift` and `outliers`, of a source with one column."""
    contract = manifest([col(name, type, **keys)])
    measures = [measure(contract, values) for values in (*past, now)]
    return column_facts(contract, measures[-1], measures[:-1])


def measure(contract, values):
    gauge = StatsCollector(contract)
    gauge.add(gauge.measure(pa.table({contract.columns[0].name: values})))
    return {column.name: column for column in gauge.columns()}


def warned(*arguments, **keys):
    return {fact.name for fact in judged(*arguments, **keys) if fact.status == "warn"}


AGES = [7030 + n % 20 for n in range(200)]
CHANNELS = ["web"] * 120 + ["shop"] * 80


@pytest.mark.parametrize(
    ("now", "past", "type"),
    [
        ([*AGES, 9999000073117011], AGES, "int"),
        ([73117011 + age for age in AGES], AGES, "int"),
        ([*CHANNELS, *["zelda@example.org"] * 50], CHANNELS, "string"),
    ],
)
def test_what_may_have_slipped_from_a_sensitive_neighbour_is_not_shown(now, past, type):
    contract, alone = manifest([col("x", type, pii=False), col("y")]), manifest([col("x", type, pii=False)])
    history = [measure(alone, values) for values in (now, *[past] * 10)]
    said = [" ".join(f.message for f in column_facts(each, history[0], history[1:])) for each in (alone, contract)]
    assert ["x: " in message for message in said] == [True, True]
    assert [any(part in message for part in ("7311", "73,1", "zelda")) for message in said] == [True, False]


def test_too_little_history_or_no_rows_is_a_skip():
    assert {fact.status for fact in judged(AGES, [AGES] * 9, "int")} == {"skip"}
    assert {fact.status for fact in judged(pa.array([], pa.int64()), [AGES] * 10, "int")} == {"skip"}
    assert {fact.status for fact in judged(AGES, [AGES] * 10, "int")} == {"pass"}


@pytest.mark.parametrize(
    ("now", "past", "type", "fact", "said"),
    [
        ([""] * 200, CHANNELS, "string", 0, "x: 100% of the values are missing, where 0% is usual."),
        ([*CHANNELS, "app"], CHANNELS, "string", 0, 'x: 1 new value in 1 row ("app"), where the last 10'),
        (["web"] * 200, CHANNELS, "string", 0, 'x: "web" is in 100% of the filled cells, where 60% is usual.'),
        ([age + 15 for age in AGES], AGES, "int", 0, "higher than usual: most are 7,047 to 7,062, where 7,032 to"),
        ([*AGES, 99999], AGES, "int", 1, "x: 99999 lies far above the usual range of 7,030 to 7,049."),
        ([*AGES, -777], AGES, "int", 1, "x: -777 lies far below"),
    ],
)
def test_a_message_shows_values_only_where_the_column_allows(now, past, type, fact, said):
    assert said in judged(now, [past] * 10, type, pii=False)[fact].message
    guarded = judged(now, [past] * 10, type)
    assert guarded[fact].status == "warn"
    text = " ".join(found.message for found in guarded).replace(",", "")
    assert [value for value in {*now, *past} - {""} if str(value) in text] == []


def test_a_category_column_that_turns_into_free_text_is_noticed():
    assert "at least 498 new values" in judged([f"n{n}" for n in range(500)], [CHANNELS] * 10)[0].message


def test_allowed_values_are_not_new():
    assert warned([*CHANNELS, "app"], [CHANNELS] * 10, allowed=["web", "shop", "app"]) == set()


def test_in_a_long_tail_only_a_frequent_new_value_warns():
    past = [[*CHANNELS, f"rare {nth}"] for nth in range(20)]
    assert [warned(CHANNELS + ["new"] * rows, past) for rows in (1, 30)] == [set(), {"drift"}]


def test_an_earlier_fault_does_not_hide_the_next():
    past = [CHANNELS] * 15 + [CHANNELS + ["odd"] * 20] + [CHANNELS] * 5
    assert warned([*CHANNELS, "new"], past) == {"drift"}
    assert warned([*AGES, 10**6], [AGES] * 15 + [[*AGES, 10**6]], "int") == {"outliers"}


def test_labels_and_columns_that_advance_are_left_alone():
    assert warned(["batch 12"] * 50, [[f"batch {nth}"] * 50 for nth in range(12)]) == set()
    assert warned(range(10**6, 10**6 + 50), [range(nth * 50, nth * 50 + 50) for nth in range(12)], "int") == set()
    assert warned([age * 100 for age in AGES], [AGES] * 12, "int", name="branch_id") == set()
    assert warned([age * 100 for age in AGES], [AGES] * 12, "int") == {"drift", "outliers"}
    days = [np.array([nth] * 50, "datetime64[D]") for nth in (*[1] * 12, 900)]
    assert warned(days[-1], days[:-1], "date") == set()


def test_a_slow_rise_is_not_taken_for_a_serial_number():
    past = [np.linspace(1, 100, 200) * 1.002**nth for nth in range(30)]
    assert warned(past[-1] * 100, past, "float") == {"drift", "outliers"}


@pytest.mark.parametrize("rows", [3, 20, 500])
def test_chance_and_heavy_tails_seldom_warn(rows):
    chance, contract = np.random.default_rng(rows), manifest([col("x", "float")])
    draws = (pa.array(chance.pareto(1.1, rows), mask=chance.random(rows) < 0.2) for _ in range(330))
    measures = [measure(contract, values) for values in draws]
    facts = [fact for nth in range(30, 330) for fact in column_facts(contract, measures[nth], measures[nth - 30 : nth])]
    assert sum(fact.status == "warn" for fact in facts) <= 3
