"""A lake that a release wrote opens, whole, in every later one. The lakes in tests/lakes are never made anew."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from tests.manifests import col

HEAD = "ad92bc29c3351c770698517b2a75a606f848b667c0aed65e7ffc300658986961"


@pytest.mark.parametrize("without", [(), ("meta",)])
def test_format_1_verifies_rebuilds_and_takes_new_deliveries(site, without):
    shutil.copytree(Path(__file__).parent / "lakes/format-1", site.lake, ignore=shutil.ignore_patterns(*without))
    verified = site.project.verify(depth="deep")
    assert (verified.problems, verified.head, verified.rows_compared) == ([], HEAD, 3)
    site.manifest([col("id")], source="new")
    site.put("id\na\n", source="new")
    assert site.run().ok
    assert site.statuses() == [
        ("2026-03-01.csv", 1, "replaced"),
        ("2026-03-01.csv", 2, "accepted"),
        ("2026-03-02.csv", 1, "withdrawn"),
        ("2026-03-03.csv", 1, "rejected"),
        ("a.csv", 1, "accepted"),
        ("a.csv", 1, "accepted"),
    ]
    assert site.values("id", "amount", folder="bronze/feed") == [(1, Decimal("1.50")), (1, None)]
    folders = ("bronze/feed", "quarantine", "exceptions")
    before = [site.rows(folder) for folder in folders]
    for folder in ("bronze", "quarantine", "exceptions"):
        shutil.rmtree(site.lake / folder)
    assert site.project.rebuild().ok
    assert [site.rows(folder) for folder in folders] == before
    assert site.project.verify(depth="deep", head=HEAD).problems == []
    assert [row.text for row in site.project.trace("feed", {"id": "9"}).rows] == ["9,9.00"]
    assert "Sent in error." in site.project.render_report("html")
