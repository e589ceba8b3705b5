"""Large deliveries are narrowed down by their hashes. Here every delivery counts as large."""

import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from landing.bronze import existing, key_index, scratch
from landing.facts.soft import keys, repeated
from landing.facts.soft.sql import Database
from tests.manifests import col
from tests.projects import Site

SPELLINGS = {
    "string": ["a", "A", "é", "a ", "b" * 200, "b" * 201],
    "int": ["1", "01", "-1", "9007199254740993", "9007199254740992"],
    "float": ["0", "-0.0", "nan", "-nan", "NaN", "1e0", "1"],
    "bool": ["true", "y", "false"],
    "date": ["2026-03-01", "1969-12-31"],
    "decimal(9,2)": ["1.5", "1.50", "-1.5", "-0", "0"],
    "decimal(60,1)": ["10", "10.0", "1" * 59],
    "time(9)": ["10:00", "10:00:00", "10:00:00.000000001"],
    "timestamp": ["2026-03-01T00:00Z", "2026-03-01T01:00+01:00", "2026-03-01T01:00Z"],
    "timestamp(9)": ["2026-03-01T00:00Z", "2026-03-01T01:00+01:00", "2026-03-01T00:00:00.000000001Z"],
}


@pytest.mark.parametrize("at_once", [1, 7, 50, 1000])
def test_the_hashes_that_repeat_are_found_in_one_run_or_many(monkeypatch, at_once):
    monkeypatch.setattr(repeated, "SORTED_AT_ONCE", at_once)
    monkeypatch.setattr("landing.spill.IN_MEMORY_BYTES", 100)
    chance = random.Random(at_once)
    pieces = [pa.table([pa.array(chance.choices(range(80), k=n), pa.int64())], ["k"]) for n in (0, 20, 1, 0, 29)]
    counts = Counter(np.concatenate([repeated.row_hashes(piece, ["k"]) for piece in pieces]).tolist())
    expected = sorted((counts - Counter(set(counts))).elements())
    assert len(counts) == len(pa.concat_tables(pieces)["k"].unique())
    assert repeated.repeated_hashes(iter(pieces), ["k"]).tolist() == expected
    monkeypatch.setattr(repeated, "MOST_REPEATS", len(expected) - 1)
    with pytest.raises(repeated.TooManyRepeats):
        repeated.repeated_hashes(iter(pieces), ["k"])


def findings(root, columns, runs, declared):
    site = Site(root)
    site.manifest(columns, duplicates="load", redelivery="replace", shrinks=True, **declared)
    said = []
    for files in runs:
        for name, text in files.items():
            site.put(text, name)
        said += [(delivery.status, delivery.facts) for delivery in site.run().deliveries]
    return said, site.values("_source_file", "_source_line", "_fact", "_message", folder="exceptions")


@pytest.mark.parametrize(
    ("types", "declared", "most_repeats"),
    [
        (["string", "float", "bool", "date"], {"key": ["a", "b"], "sequence": {"column": "n", "per": ["c", "d"]}}, 99),
        (["int", "decimal(9,2)", "decimal(60,1)", "time(9)"], {"key": ["a", "b", "c", "d"]}, 99),
        (["timestamp", "timestamp(9)", "string"], {"near_duplicates": {"same": ["a", "b"], "similar": ["c"]}}, 99),
        (["float", "int"], {"key": ["a", "b"], "kind": "snapshot"}, 99),
        (["float"], {"key": ["a"]}, 2),
    ],
)
def test_narrowing_changes_no_finding(tmp_path, monkeypatch, types, declared, most_repeats):
    chance = random.Random(1)
    columns = [*(col(name, type) for name, type in zip("abcd", types, strict=False)), col("n", "int")]

    def file():
        rows = ([*(chance.choice([*SPELLINGS[type] * 3, ""]) for type in types), str(n)] for n in range(12))
        return "".join(",".join(row) + "\n" for row in [[column["name"] for column in columns], *rows])

    runs = [{name: file() for name in names} for names in (["1.csv", "2.csv"], ["3.csv"], ["1.csv"])]
    plain = findings(tmp_path / "plain", columns, runs, declared)
    monkeypatch.setattr(keys, "LARGE_ROWS", 0)
    monkeypatch.setattr(repeated, "MOST_REPEATS", most_repeats)
    monkeypatch.setattr(scratch, "GROUP_BYTES", 1)
    monkeypatch.setattr(existing, "_SAMPLE_KEYS", 3)
    monkeypatch.setattr(key_index, "_LEAST_GROUP_ROWS", 4)
    assert (findings(tmp_path / "narrowed", columns, runs, declared), bool(plain[1])) == (plain, True)


def test_keys_that_do_not_repeat_never_reach_a_table_and_a_damaged_index_hides_none(site, monkeypatch):
    monkeypatch.setattr(keys, "LARGE_ROWS", 0)
    queries, run = [], Database.run
    monkeypatch.setattr(Database, "run", lambda self, sql, *given: queries.append(sql) or run(self, sql, *given))
    columns = [col("id", "int", unique=True)]
    assert (site.load(columns, "id\n1\n3\n").fact("unique").status, queries) == ("pass", [])
    assert site.load(columns, "id\n2\n", "b.csv").fact("unique").status == "pass"
    assert not any("key0" in sql for sql in queries)
    [segment] = site.files("meta/keys")
    data = segment.read_bytes()
    segment.unlink()
    segment.write_bytes(data[:4] + bytes(40) + data[44:])
    assert "is also on line 3 of feed/a.csv" in site.load(columns, "id\n3\n", "c.csv").fact("unique").message
