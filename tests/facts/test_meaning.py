import pytest

from landing.ledger import Gap
from tests.manifests import col


def judge(site, fact, column, *cells, **keys):
    data = "k,v\n" + "".join(f"{k},{cell}\n" for k, cell in enumerate(cells))
    return site.load([col("k", "int"), column], data, **keys).fact(fact)


@pytest.mark.parametrize(
    ("column", "cell", "status"),
    [
        (col("v"), "", "warn"),
        (col("v", empty_means="Not asked."), "", "pass"),
        (col("v", "int"), " ", "warn"),
        (col("v", empty_means="Not asked."), "NULL", "warn"),
        (col("v", null_markers={"n/a": "Not asked."}), "n/a", "pass"),
        (col("v", null_markers={"n/a": "Not asked."}), "N/A", "warn"),
        (col("v", description="NA is Namibia."), "NA", "pass"),
        (col("v", description="NATO member - or not?"), "NA", "warn"),
        (col("v", description="NATO member - or not?"), "-", "warn"),
        (col("v", allowed=["NA"]), "NA", "pass"),
        (col("v"), "nullable", "pass"),
        (col("v", "date"), "1900-01-01", "warn"),
        (col("v", "date"), "1970-01-01", "pass"),
        (col("v", "date", description="9999-12-31 is open-ended."), "9999-12-31", "pass"),
        (col("v", "timestamp"), "9999-12-31T23:59:59Z", "warn"),
        (col("v", "timestamp(9)"), "1970-01-01T00:00:00Z", "warn"),
    ],
)
def test_a_gap_needs_a_stated_meaning(site, column, cell, status):
    assert judge(site, "null_semantics", column, cell).status == status


def test_gaps_are_counted_and_a_sensitive_lookalike_shows_only_its_shape(site):
    column = col("v", null_markers={"n/a": "Not asked."})
    delivery = site.load([col("k"), column], "k,v\na,\na,n/a\na,Null\na,Null\n")
    shaped = Gap("v", 'a value shaped "aaaa"', 2, described=False)
    assert delivery.gaps == (Gap("v", "", 1, described=False), Gap("v", "n/a", 1, described=True), shaped)
    assert "line 4, v" in delivery.fact("null_semantics").message


@pytest.mark.parametrize(
    ("keys", "cells", "status"),
    [
        ({"pii": True}, ["****1234", "", "XXXX-XXXX-XXXX-1111", "j***@x.example", "[REDACTED]"], "fail"),
        ({"pii": True}, ["****1234"] * 40 + ["4111111111111111"], "pass"),
        ({"pii": True}, ["", ""], "pass"),
        ({"pii": True}, ["DEUTDEFFXXX"], "pass"),
        ({"pii": True, "masked": True}, ["****1234"], "pass"),
        ({}, ["****1234"], "skip"),
    ],
)
def test_a_personal_column_must_not_be_all_masked(site, keys, cells, status):
    assert judge(site, "pii_intact", col("v", **keys), *cells).status == status


@pytest.mark.parametrize("keys", [{}, {"pii": False}, {"type": "int"}])
def test_one_clear_value_among_masked_ones_fails_without_being_quoted(site, keys):
    hidden = ["1234", ""] if "type" in keys else ["****1234", "", "N/A", "withheld by law"]
    column = col("v", masked=True, null_markers={"withheld by law": "Not sent."}, **keys)
    cells = [*hidden * 1000, "9999000000000004", *hidden]
    fact = judge(site, "pii_intact", column, *cells)
    assert (fact.status, "9999" in fact.message) == ("fail", False)
    assert fact.message.startswith(f"line {len(hidden) * 1000 + 2}, v: ")
    assert "(1 cell)" in fact.message
