import json

import pytest
from click.testing import CliRunner

from landing.cli.doctor import doctor
from landing.doctor.erasing import judge_copies
from landing.doctor.lifecycle import judge_lifecycle
from landing.storage import open_store, replace
from tests.s3.proxy import error, without
from tests.test_docs import blocks

WORKS = dict.fromkeys(["reach", "write", "conditional_writes", "publish", "tidy"], "pass")


def examine(inbox, lake):
    done = CliRunner().invoke(doctor, ["--inbox", str(inbox), "--lake", str(lake), "--json"], catch_exceptions=False)
    found = json.loads(done.stdout)
    assert done.exit_code == (0 if found["ok"] else 3)
    return found["ok"], {c["name"]: c["status"] for c in found["checks"]}, done.stdout


def test_folders(site):
    site.put("id\n")
    ok, statuses, _ = examine(site.inbox, site.lake)
    assert statuses.pop("space") in ("pass", "warn")
    assert (ok, statuses) == (True, {"list": "pass", "read": "pass", **WORKS, "private": "pass"})
    assert site.files("") == []
    site.lake.chmod(0o775)
    assert examine(site.inbox, site.lake)[1]["private"] == "warn"


def test_a_missing_inbox_and_a_file_in_place_of_the_lake(tmp_path):
    (tmp_path / "lake").touch()
    assert examine(tmp_path / "absent", tmp_path / "lake")[:2] == (False, {"list": "fail", "reach": "fail"})


def test_people_get_a_line_for_each_check(site):
    done = CliRunner().invoke(doctor, ["--inbox", str(site.inbox), "--lake", str(site.lake)])
    assert f"Inbox: {site.inbox}\n  warn  list                It holds no files." in done.stdout


def test_a_plain_bucket_works_and_its_gaps_are_warnings(s3):
    bucket = s3.new_bucket()
    ok, statuses, _ = examine(f"s3://{bucket}/inbox", f"s3://{bucket}/lake")
    gaps = {"versioning": "warn", "object_lock": "skip", "encryption": "warn", "lifecycle": "warn"}
    gaps |= {"list_versions": "skip", "tidy_meta": "pass", "erasing": "pass", "kept_copies": "pass"}
    checksums = "pass" if s3.kind == "minio" else "warn"
    assert (ok, statuses) == (True, {"list": "warn", "read": "skip", **WORKS, "checksums": checksums, **gaps})
    assert s3.keys(bucket) == []


def test_a_bucket_set_up_as_documented(s3, monkeypatch):
    bucket = s3.new_bucket(locked=True)
    for name, text in {"LOCK_MODE": "GOVERNANCE", "LOCK_DAYS": "7", "SSE": "AES256"}.items():
        monkeypatch.setenv(f"LANDING_S3_{name}", text)
    rules = json.loads(blocks("docs/s3.md", "Lifecycle rules", "json")[0])
    if s3.kind == "minio":  # It clears abandoned uploads by itself, and takes no rule for that.
        del rules["Rules"][0]
    s3.client.put_bucket_lifecycle_configuration(Bucket=bucket, LifecycleConfiguration=rules)
    replace(open_store(f"s3://{bucket}/inbox"), "a.csv", b"x")
    ok, statuses, message = examine(f"s3://{bucket}/inbox", f"s3://{bucket}/lake")
    unmet = {name for name, status in statuses.items() if status != "pass"}
    assert (ok, unmet, "The rule" in message) == (True, {"lifecycle" if s3.kind == "minio" else "checksums"}, False)


def test_a_rule_that_would_delete_raw_and_a_lock_that_the_bucket_lacks(s3, tmp_path, monkeypatch):
    monkeypatch.setenv("LANDING_S3_LOCK_MODE", "GOVERNANCE")
    monkeypatch.setenv("LANDING_S3_LOCK_DAYS", "7")
    bucket = s3.new_bucket()
    rule = {"ID": "thrift", "Status": "Enabled", "Filter": {"Prefix": "lake/raw/feed/"}, "Expiration": {"Days": 30}}
    s3.client.put_bucket_lifecycle_configuration(Bucket=bucket, LifecycleConfiguration={"Rules": [rule]})
    ok, statuses, message = examine(tmp_path, f"s3://{bucket}/lake")
    assert (ok, statuses["object_lock"], statuses["lifecycle"]) == (False, "fail", "fail")
    assert "The rule thrift deletes files of raw/." in message


def moved_to(storage_class):
    return {"Transitions": [{"Days": 30, "StorageClass": "STANDARD_IA"}, {"Days": 90, "StorageClass": storage_class}]}


EXPIRES = {"Expiration": {"Days": 30}}
OLD_VERSIONS_EXPIRE = {"NoncurrentVersionExpiration": {"NoncurrentDays": 1}}


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ({"Filter": {}, **moved_to("GLACIER")}, "fail"),
        ({"Prefix": "lake/raw/feed/2026/", **moved_to("DEEP_ARCHIVE")}, "fail"),
        ({"Filter": {"Prefix": "lake/meta/"}, **moved_to("GLACIER")}, "fail"),
        ({"Filter": {"And": {"Prefix": "la", "ObjectSizeGreaterThan": 9}}, **EXPIRES}, "fail"),
        ({"Filter": {"Tag": {"Key": "k", "Value": "v"}}, **EXPIRES}, "warn"),
        ({"Filter": {"Prefix": "lake/ledger/"}, **OLD_VERSIONS_EXPIRE}, "warn"),
        ({"Filter": {}, "NoncurrentVersionTransitions": [{"NoncurrentDays": 1, "StorageClass": "GLACIER"}]}, "warn"),
        ({"Filter": {}, **moved_to("GLACIER_IR")}, "pass"),
        ({"Filter": {}, **moved_to("GLACIER"), "Status": "Disabled"}, "pass"),
        ({"Filter": {"Prefix": "lake2/"}, **moved_to("GLACIER"), **EXPIRES}, "pass"),
        ({"Filter": {"Prefix": "lake/staging/"}, **EXPIRES}, "pass"),
    ],
)
def test_a_rule_fails_if_it_takes_the_lakes_files_out_of_reach(rule, status):
    documented = json.loads(blocks("docs/s3.md", "Lifecycle rules", "json")[0])["Rules"]
    assert judge_lifecycle([*documented, {"Status": "Enabled", **rule}], "lake/")[0] == status


def test_an_earlier_warning_does_not_hide_a_rule_that_fails():
    rules = [{"Status": "Enabled", "Filter": {}, **rule} for rule in (OLD_VERSIONS_EXPIRE, moved_to("GLACIER"))]
    status, message = judge_lifecycle(rules, "")
    assert (status, "archives files of lake.json, raw/, ledger/" in message) == ("fail", True)


@pytest.mark.parametrize(
    ("versioned", "denied", "status"),
    [(True, ["versions"], "fail"), (False, ["versions"], "skip"), (True, ["versions", "versioning"], "warn")],
)
def test_versions_must_be_listable_where_there_are_any(s3, proxy, tmp_path, versioned, denied, status):
    denial = error(403, "AccessDenied")
    proxy.choose = lambda request: denial if any(f"?{query}" in request.target for query in denied) else None
    ok, statuses, text = examine(tmp_path, f"s3://{s3.new_bucket(versioned=versioned)}/lake")
    assert (ok, statuses["list_versions"], statuses["erasing"]) == (status != "fail", status, "warn")
    assert "s3:ListBucketVersions" in text


@pytest.mark.parametrize(("folder", "failed"), [("staging/", "tidy"), ("meta/", "tidy_meta")])
def test_deleting_must_be_allowed_under_staging_and_meta(s3, proxy, tmp_path, folder, failed):
    proxy.inject(error(403, "AccessDenied"), "delete", key=f"lake/{folder}", times=None)
    _, statuses, text = examine(tmp_path, f"s3://{s3.new_bucket()}/lake")
    assert ([name for name, status in statuses.items() if status == "fail"], "s3:DeleteObject" in text) == (
        [failed],
        True,
    )


@pytest.mark.parametrize(
    ("fault", "operation", "failed", "message"),
    [
        (without("if-none-match"), "complete", "conditional_writes", "ignores If-None-Match"),
        (error(403, "AccessDenied"), "put", "write", "s3:PutObject"),
        (error(403, "AccessDenied"), "list_uploads", "tidy", "s3:ListBucketMultipartUploads"),
    ],
)
def test_each_defect_fails_its_own_check(s3, proxy, tmp_path, fault, operation, failed, message):
    proxy.inject(fault, operation, times=None)
    ok, statuses, text = examine(tmp_path, f"s3://{s3.new_bucket()}")
    assert (ok, [name for name, status in statuses.items() if status == "fail"], message in text) == (
        False,
        [failed],
        True,
    )


@pytest.mark.parametrize(
    ("request_part", "permission"),
    [("quarantine/doctor-probe?versionId", "s3:DeleteObjectVersion"), ("?legal-hold", "s3:GetObjectLegalHold")],
)
def test_a_role_that_cannot_erase_is_only_warned(s3, proxy, tmp_path, request_part, permission):
    proxy.choose = lambda request: error(403, "AccessDenied") if request_part in request.target else None
    bucket = s3.new_bucket(locked=True)
    ok, statuses, text = examine(tmp_path, f"s3://{bucket}/lake")
    assert (ok, statuses["erasing"], permission in text) == (True, "warn", True)
    assert [*open_store(f"s3://{bucket}/lake").rewritten("raw/")] == []


@pytest.mark.parametrize(("prefix", "is_copied"), [("lake/raw/", True), ("lake/ledger/", False), ("other/", False)])
def test_settings_that_keep_erased_data_are_named(prefix, is_copied):
    rule = {"Status": "Enabled", "Filter": {"Prefix": prefix}, "Destination": {"Bucket": "arn:aws:s3:::replica"}}
    lock = {"ObjectLockConfiguration": {"Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Years": 7}}}}
    lake, replication = open_store("s3://bank/lake"), {"ReplicationConfiguration": {"Rules": [rule]}}
    status, message = judge_copies(lake, {}, lock, replication)
    assert (status, "7 years" in message, "raw/ to replica" in message) == ("warn", True, is_copied)


def test_a_wrong_bucket(s3):
    ok, statuses, message = examine("s3://no-such-bucket/a", "s3://no-such-bucket/b")
    assert (ok, statuses, message.count("no such bucket")) == (False, {"list": "fail", "reach": "fail"}, 2)
