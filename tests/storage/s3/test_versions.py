from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from landing.errors import StorageError
from landing.storage import open_store, read, replace
from tests.s3.proxy import error

DENIED = error(403, "AccessDenied")


def left(s3, bucket):
    """Return how many versions and how many delete markers the bucket has."""
    found = s3.client.list_object_versions(Bucket=bucket)
    return len(found.get("Versions", ())), len(found.get("DeleteMarkers", ()))


def set_versioning(s3, bucket, status):
    s3.client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": status})


def test_bytes_behind_a_delete_marker_are_found_and_destroyed(s3, store, bucket):
    replace(store, "meta/a", b"x")
    for key in ("meta/a", "meta/only-a-marker"):
        store.remove(key)
    assert [*store.versioned_keys("meta/")] == ["meta/a"]
    assert (store.destroy("meta/a"), store.destroy("meta/only-a-marker"), left(s3, bucket)) == ([], [], (0, 0))


def test_a_suspended_bucket_whose_oldest_version_has_no_id(s3):
    store = open_store(f"s3://{(bucket := s3.new_bucket())}")
    for status in ("Enabled", "Suspended"):
        replace(store, "raw/a", b"x")
        set_versioning(s3, bucket, status)
    with pytest.raises(StorageError, match="Enable versioning"):
        store.destroy("raw/a", keep_current=True)
    assert (store.destroy("raw/a"), left(s3, bucket)) == ([], (0, 0))


@pytest.mark.parametrize(
    ("lock", "cause"),
    [
        ({"ObjectLockMode": "GOVERNANCE", "ObjectLockRetainUntilDate": datetime(2099, 1, 2, tzinfo=UTC)}, "2099-01-02"),
        ({"ObjectLockLegalHoldStatus": "ON"}, "S3 legal hold"),
    ],
)
def test_a_locked_version_is_named_and_stays_in_sight(s3, lock, cause):
    store = open_store(f"s3://{(bucket := s3.new_bucket(locked=True))}")
    replace(store, "raw/a", b"free")
    s3.client.put_object(Bucket=bucket, Key="raw/a", Body=b"locked", ChecksumAlgorithm="CRC32", **lock)
    [sentence] = store.locked("raw/a")
    assert (cause in sentence, left(s3, bucket)) == (True, (2, 0))
    assert (store.destroy("raw/a"), left(s3, bucket), read(store, "raw/a")) == ([sentence], (1, 0), b"locked")
    s3.client.delete_object(Bucket=bucket, Key="raw/a")
    assert (store.destroy("raw/a"), store.stat("raw/a")) == ([sentence], None)


def test_a_denial_names_the_permission(store, proxy):
    replace(store, "staging/a", b"x")
    proxy.inject(DENIED, "delete", times=None)
    for delete in (lambda: store.destroy("staging/a"), lambda: store.sweep(datetime.now(UTC))):
        with pytest.raises(StorageError, match="s3:DeleteObjectVersion"):
            delete()


def test_a_role_that_may_not_see_locks_is_not_told_that_there_are_none(s3, proxy):
    store = open_store(f"s3://{s3.new_bucket(locked=True)}")
    proxy.choose = lambda request: DENIED if "?retention" in request.target else None
    with pytest.raises(StorageError, match="s3:GetObjectRetention"):
        store.locked("raw/a")


def test_a_store_that_knows_no_versions(s3, proxy):
    store = open_store(f"s3://{s3.new_bucket()}")
    replace(store, "raw/a", b"x")
    proxy.choose = lambda request: error(501, "NotImplemented") if "version" in request.target else None
    assert ([*store.versioned_keys("")], store.destroy("raw/a"), [*store.list()]) == (["raw/a"], [], [])


def test_an_upload_without_parts_is_swept_and_its_writer_is_told(s3, store, bucket):
    with closing(store.begin("a")) as upload:
        upload.in_parts()
        store.sweep(datetime.now(UTC) - timedelta(seconds=1))
        assert "Uploads" not in s3.client.list_multipart_uploads(Bucket=bucket)
        upload.write(b"x")
        with pytest.raises(StorageError):
            upload.create()
    assert store.stat("a") is None
