import hashlib
import json
import os
from datetime import UTC, datetime, timedelta

import pytest
import xxhash

from tests.manifests import col
from tests.projects import failed

COLUMNS = [col("id", "int"), col("amount", "decimal(38,2)")]
A, B = "id,amount\n1,1.10\n", "id,amount\n2,2.20\n"
WHO = {"by": "data-owner", "reason": "Confirmed."}


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    "digest",
    [
        hashlib.md5,
        hashlib.sha1,
        hashlib.sha256,
        hashlib.sha512,
        xxhash.xxh32,
        xxhash.xxh64,
        xxhash.xxh3_64,
        xxhash.xxh128,
    ],
)
def test_each_sum_is_really_checked(site, digest):
    site.put(digest(B.encode()).hexdigest(), "a.csv.sum")
    assert [*failed(site.load(COLUMNS, A, control="{name}.sum"))] == ["checksum"]
    assert site.project.accept("feed", "feed/a.csv", **WHO).refusals
    site.put(digest(A.encode()).hexdigest(), "a.csv.sum")
    assert (site.run().ok, site.values("id"), len(site.files("raw"))) == (True, [1], 3)


def test_waiting_ends_in_a_rejection_that_a_late_control_file_closes(site):
    assert site.load(COLUMNS, A, control="{name}.sha256", wait="1h").status == "waiting"
    records = site.files("ledger")
    assert (site.run().ok, site.files("ledger")) == (True, records)
    later = site.open(clock=lambda: datetime.now(UTC) + timedelta(minutes=61))
    assert "`wait`" in failed(later.run().deliveries[0])["checksum"]
    (site.inbox / "feed/a.csv").unlink()
    site.put(sha(A), "A.CSV.SHA256")
    assert (later.run().ok, site.values("id")) == (True, [1])


def test_a_file_can_be_accepted_without_its_control_file(site):
    site.load(COLUMNS, A, control="_SUCCESS")
    [delivery] = site.project.accept("feed", "feed/a.csv", **WHO).deliveries
    assert "has passed" not in delivery.fact("checksum").message
    assert (delivery.status, delivery.fact("checksum").status, site.values("id")) == ("accepted", "warn", [1])


def test_a_marker_releases_only_files_no_newer_than_itself(site):
    marker = site.put("", "_SUCCESS")
    os.utime(marker, (1e9, 1e9))
    assert site.load(COLUMNS, A, control="_SUCCESS").status == "waiting"
    marker.touch()
    assert (site.run().unclaimed, site.values("id")) == ([], [1])


def test_a_retry_goes_by_the_list_of_sums_that_named_the_file(site):
    site.put(f"{sha(A)}  a.csv\n", "SHA256SUMS")
    site.put(B, "b.csv")
    site.load([col("id", "int"), col("amount", "int")], A, control="SHA256SUMS")
    assert site.statuses() == [("a.csv", 1, "rejected"), ("b.csv", 1, "waiting")]
    site.put(f"{sha(B)}  b.csv\n", "SHA256SUMS")
    site.manifest(COLUMNS, control="SHA256SUMS")
    assert (site.run().ok, site.values("id")) == (True, [1, 2])


def test_each_version_is_held_against_its_own_control_file(site):
    site.manifest(COLUMNS, control="{name}.sha256", redelivery="append")
    for data in (A, B):
        site.put(data)
        site.put(sha(data), "a.csv.sha256")
        site.project.land()
    assert (site.project.load().ok, sorted(site.values("id"))) == (True, [1, 2])


def test_totals_are_exact_past_what_a_sum_can_hold_and_stay_private(site):
    big = "9" * 36 + ".99"
    data = f"id,amount\n{2**63 - 1},{big}\n{2**63 - 1},{big}\n"
    site.put(json.dumps({"totals": {"ID": 2**64 - 2, "amount": "1" + "9" * 36 + ".97"}}), "a.json")
    message = failed(site.load(COLUMNS, data, control="{stem}.json"))["row_count"]
    assert "for amount" in message
    assert "999" not in message
    site.put(json.dumps({"totals": {"ID": 2**64 - 2, "amount": "1" + "9" * 36 + ".98"}}), "a.json")
    assert site.run().ok


def test_check_uses_a_control_file_beside_the_file(site):
    site.manifest(COLUMNS, control="{name}.sha256")
    path = site.put(A)
    assert site.project.check("feed", path).ok
    site.put(sha(B), "a.csv.sha256")
    assert [*failed(site.project.check("feed", path).deliveries[0])] == ["checksum"]


def test_the_next_versions_sum_coming_early_does_not_condemn_this_one(site):
    site.put(sha(A), "a.csv.sha256")
    site.load([col("id", "int"), col("amount", "int")], A, control="{name}.sha256")
    site.put(sha(B), "a.csv.sha256")
    assert [*failed(site.run().deliveries[0])] == ["types"]
