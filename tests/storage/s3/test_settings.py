import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from landing.errors import StorageError, UsageError
from landing.storage import create, open_store
from landing.storage.s3 import Settings


@pytest.mark.parametrize(
    ("url", "location"),
    [("s3://bank", "s3://bank"), ("S3://bank/", "s3://bank"), ("s3://bank/a b/c@d+é/", "s3://bank/a b/c@d+é")],
)
def test_urls(url, location):
    assert open_store(url).location == location


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:hunter2@bank/lake",
        "s3://key:hunter2/x@bank/lake",
        "s3://hunter2@bank",
        "s3://bank/lake?secret=hunter2",
        "https://key:hunter2@127.0.0.1/bank",
        Path("s3://key:hunter2@bank"),
        "s3://",
        "s3://bank/a/../b",
        "s3://bank//a",
    ],
)
def test_a_wrong_url_is_refused_and_not_quoted(url):
    with pytest.raises(UsageError, match="s3://BUCKET/PREFIX") as refusal:
        open_store(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"LOCK_DAY": "7"}, "no setting LANDING_S3_LOCK_DAY"),
        ({"LOCK_DAYS": "7"}, "LOCK_MODE"),
        ({"LOCK_MODE": "governance"}, "LOCK_DAYS"),
        ({"LOCK_MODE": "governance", "LOCK_DAYS": "0"}, "LOCK_DAYS"),
        ({"SSE": "yes"}, "LANDING_S3_SSE must"),
        ({"KMS_KEY_ID": "a"}, "needs LANDING_S3_SSE"),
    ],
)
def test_a_wrong_setting_is_named(given, named):
    with pytest.raises(UsageError, match=named):
        Settings.from_environment({f"LANDING_S3_{name}": text for name, text in given.items()})


def test_a_local_lake_never_imports_boto3(tmp_path):
    code = "import sys, landing; landing.Project().lake.stat('a'); print('botocore' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "False\n"


def test_raw_and_the_ledger_are_locked_and_nothing_else(s3, new_s3_world, monkeypatch):
    monkeypatch.setenv("LANDING_S3_LOCK_MODE", "governance")
    monkeypatch.setenv("LANDING_S3_LOCK_DAYS", "7")
    world = new_s3_world(bucket := s3.new_bucket(locked=True))
    world.put("a.csv", 1)
    assert world.project.run().ok
    heads = {key: s3.client.head_object(Bucket=bucket, Key=key) for key in s3.keys(bucket, "lake/")}
    locked = {key: head for key, head in heads.items() if head.get("ObjectLockMode") == "GOVERNANCE"}
    assert locked.keys() == {key for key in heads if key.startswith(("lake/raw/", "lake/ledger/"))} != set()
    for key, head in locked.items():
        assert (head["ObjectLockRetainUntilDate"] - datetime.now(UTC)).days == 6
        with pytest.raises(s3.client.exceptions.ClientError):
            s3.client.delete_object(Bucket=bucket, Key=key, VersionId=head["VersionId"])


def test_a_file_in_parts_is_locked_too(s3, proxy, monkeypatch):
    monkeypatch.setenv("LANDING_S3_LOCK_MODE", "COMPLIANCE")
    monkeypatch.setenv("LANDING_S3_LOCK_DAYS", "1")
    create(open_store(f"s3://{s3.new_bucket(locked=True)}"), "raw/a", bytes(9 << 20))
    assert (proxy.requests[0].operation, proxy.requests[0].headers["x-amz-object-lock-mode"]) == ("start", "COMPLIANCE")


def test_a_lock_on_a_bucket_without_one_names_the_setting(s3, monkeypatch):
    monkeypatch.setenv("LANDING_S3_LOCK_MODE", "GOVERNANCE")
    monkeypatch.setenv("LANDING_S3_LOCK_DAYS", "1")
    with pytest.raises(StorageError, match="LANDING_S3_LOCK_MODE needs a bucket with Object Lock"):
        create(open_store(f"s3://{s3.new_bucket()}"), "raw/a", b"x")


@pytest.mark.parametrize("settings", [{"SSE": "AES256"}, {"SSE": "aws:kms", "KMS_KEY_ID": "test-key"}])
def test_every_object_is_encrypted(s3, new_s3_world, monkeypatch, settings):
    for name, text in settings.items():
        monkeypatch.setenv(f"LANDING_S3_{name}", text)
    world = new_s3_world(bucket := s3.new_bucket())
    world.put("a.csv", 1)
    assert (world.project.run().ok, world.project.verify().ok, world.bronze()) == (True, True, {"a.csv": [[1]]})
    heads = [s3.client.head_object(Bucket=bucket, Key=key) for key in s3.keys(bucket, "lake/")]
    assert {head.get("ServerSideEncryption") for head in heads} == {settings["SSE"]}
    assert all(head.get("SSEKMSKeyId", "").endswith(settings.get("KMS_KEY_ID", "")) for head in heads)
