"""A manifest that changes after deliveries were accepted."""

import shutil
from datetime import date

import pytest

from landing.errors import ManifestError, UsageError
from tests.manifests import col
from tests.projects import failed

WHO = {"by": "data-owner", "reason": "Confirmed."}


def test_a_breaking_change_lands_the_files_and_loads_none(site):
    site.load([col("id")], "id\n1\n")
    site.put("id\n2\n", "b.csv")
    site.manifest([col("id", "int")], version="1.1.0")
    with pytest.raises(ManifestError, match=r"line 4, version: .*need version 2\.0\.0: column id changes its type"):
        site.run()
    assert (len(site.files("raw")), site.values("id")) == (2, ["1"])


def test_a_new_major_is_filled_from_raw_and_a_withdrawal_covers_both_folders(site):
    site.put("id\n1\n", "copy.csv")
    site.put("id\nx\n", "text.csv")
    site.load([col("id")], "id\n1\n")
    site.project.accept("feed", "feed/copy.csv", **WHO)
    old = [path.read_bytes() for path in site.files("bronze/feed/v1")]
    site.manifest([col("id", "int", unique=True)], version="2.0.0", control="_SUCCESS")
    site.run()
    assert site.statuses() == [("a.csv", 1, "accepted"), ("copy.csv", 1, "accepted"), ("text.csv", 1, "rejected")]
    assert (site.values("id", folder="bronze/feed/v2"), site.values("_source_file", folder="exceptions")) == (
        [1, 1],
        ["feed/copy.csv"],
    )
    assert [path.read_bytes() for path in site.files("bronze/feed/v1")] == old
    site.project.withdraw("feed", "feed/[ct]*", **WHO)
    assert (
        site.values("id"),
        site.run().ok,
        site.project.rebuild().ok,
        site.project.verify(depth="deep").problems,
    ) == (["1", 1], True, True, [])
    site.manifest([col("id")], version="1.0.1")
    with pytest.raises(ManifestError, match="cannot go back"):
        site.run()


def test_reload_counts_rows_that_change_come_or_go(site):
    columns = [col("n", "int"), col("x", "float"), col("note", optional=True)]
    site.load(columns[:2], "n,x\n1,NaN\n0,1\nn/a,2\n3,\n", max_bad_rows=1)
    site.manifest([col("n", "int", null_markers={"0": "None.", "n/a": "None."}), *columns[1:]], version="1.1.0")
    before = {path: path.read_bytes() for path in site.files(".")}
    assert site.project.reload("feed", dry_run=True, **WHO).rows_changed == 2
    assert {path: path.read_bytes() for path in site.files(".")} == before
    assert [site.project.reload("feed", **WHO).rows_changed for _ in range(2)] == [2, 0]
    assert (site.values("n"), site.rows("quarantine"), len(site.files("bronze"))) == ([1, None, None, 3], [], 1)


def test_reload_leaves_what_it_would_reject_and_what_is_before_its_day(site):
    day, keys = col("day", "date", **{"from": "path"}), {"files": "feed/{day}.csv", "business_date": "day"}
    for name, cell in (("01", "2026-01-01"), ("02", "2026-01-02"), ("03", "3 Jan 2026")):
        site.load([day, col("v", "date")], f"v\n{cell}\n", f"2026-03-{name}.csv", **keys)
    site.manifest([day, col("v", "date", formats=["%Y-%d-%m"])], **keys)
    outcome = site.project.reload("feed", since=date(2026, 3, 2), **WHO)
    assert (outcome.exit_status, outcome.rows_changed, len(outcome.refusals)) == (1, 1, 1)
    assert (site.values("v"), site.run().ok) == ([date(2026, 1, 1), date(2026, 2, 1), date(2026, 1, 3)], True)


def test_a_decision_covers_no_more_bad_rows_than_it_saw(site):
    site.load([col("v", "date")], "v\nx\n2026-01-01\n")
    site.project.accept("feed", "feed/a.csv", **WHO)
    site.manifest([col("v", "date", description="The day.")])
    assert site.project.reload("feed", **WHO).ok
    site.manifest([col("v", "date", formats=["%d.%m.%Y"])])
    assert (site.project.reload("feed", **WHO).ok, len(site.rows())) == (False, 1)
    site.manifest([col("v")], version="2.0.0")
    with pytest.raises(UsageError, match="landing run"):
        site.project.reload("feed", **WHO)


def test_going_back_from_a_major_version_that_took_nothing_forgets_no_acceptance(site):
    site.load([col("v", "date")], "v\nx\n2026-01-01\n")
    site.project.accept("feed", "feed/a.csv", **WHO)
    site.manifest([col("renamed")], version="2.0.0")
    assert not site.run().ok
    assert [row.line for row in site.project.trace("feed", {"v": "2026-01-01"}).rows] == [3]
    assert site.project.trace("feed", {"renamed": "x"}).unsearched
    site.load([col("v", "date")], "v\n2026-02-02\n")
    assert site.statuses() == [("a.csv", 1, "accepted"), ("a.csv", 2, "rejected")]


def test_a_parents_new_major_is_filled_before_a_child_looks_into_it(site):
    site.manifest([col("id")], source="users")
    site.put("id\nu1\n", source="users")
    site.load([col("user", references="users.id")], "user\nu1\nu2\n")
    before = site.rows("exceptions")
    site.manifest([col("key", aliases=["id"])], source="users", version="2.0.0")
    site.manifest([col("user", references="users.key")])
    site.put("user\nu1\n", "b.csv")
    assert site.run("feed").deliveries[0].fact("references").status == "pass"
    shutil.rmtree(site.lake / "exceptions")
    assert (site.project.rebuild().ok, site.rows("exceptions")) == (True, before)


def test_reload_does_not_blame_a_keys_first_row(site):
    site.put("id\n1\n2\n", "b.csv")
    site.load([col("id", "int")], "id\n1\n")
    site.manifest([col("id", "int", unique=True)])
    site.project.reload("feed", **WHO)
    assert site.values("_source_file", "_source_line", folder="exceptions") == [("feed/b.csv", 2)]


def test_a_delivery_that_a_new_major_version_kept_out_does_not_return_beside_its_copy(site):
    site.load([col("id")], "id\n1\n2\nx\n")
    site.manifest([col("id", "int")], version="2.0.0")
    site.run()
    site.put("id\n1\n2\nx\n3\n", "b.csv")
    site.project.land()
    assert site.project.accept("feed", "feed/b.csv", by="desk", reason="Complete.").deliveries[0].status == "accepted"
    site.manifest([col("id", "int")], version="2.0.0", max_bad_rows=1)
    assert [*failed(site.run().deliveries[0])] == ["duplicate"]
    assert site.values("id", folder="bronze/feed/v2") == [1, 2, 3]
    assert site.project.verify(depth="deep").problems == []
