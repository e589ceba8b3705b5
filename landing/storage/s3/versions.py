"""List and delete the versions of a bucket's objects, and say which ones Object Lock keeps."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from landing.errors import StorageError
from landing.storage.base import Missing
from landing.storage.s3.bucket import Bucket, Reply
from landing.storage.s3.failures import Declined

_NULL = "null"
"""The id of the one version of a key that was written while versioning was off or suspended."""


class Version(NamedTuple):
    key: str
    version_id: str
    is_latest: bool
    is_marker: bool
    modified_at: datetime


def list_versions(bucket: Bucket, prefix: str) -> Iterator[Version]:
    """Yield every version and delete marker. In a store that knows no versions, each object is its only one."""
    try:
        for page in bucket.pages("list_object_versions", ("KeyMarker", "VersionIdMarker"), Prefix=prefix):
            for kind in ("Versions", "DeleteMarkers"):
                for found in page.get(kind, ()):
                    version_id = found.get("VersionId") or _NULL
                    yield Version(
                        found["Key"], version_id, found["IsLatest"], kind != "Versions", found["LastModified"]
                    )
    except Declined as declined:
        if declined.status != 501:
            raise
        for page in bucket.pages("list_objects_v2", ("ContinuationToken",), Prefix=prefix):
            yield from (
                Version(found["Key"], "", True, False, found["LastModified"]) for found in page.get("Contents", ())
            )


def delete_versions(bucket: Bucket, versions: Iterable[Version]) -> list[str]:
    """Delete these versions by their ids, which adds no delete marker. Return a sentence for each that is locked.

    The latest go last, and a delete marker stays over a locked version, so that no older bytes come back into sight.
    """
    sentences: list[str] = []
    locked_keys: set[str] = set()
    for version in sorted(versions, key=lambda version: version.is_latest):
        if version.is_latest and version.is_marker and version.key in locked_keys:
            continue
        try:
            with suppress(Missing):
                named = {"VersionId": version.version_id} if version.version_id else {}
                bucket.call("delete_object", Key=version.key, **named)
        except Declined as declined:
            if declined.code == "NoSuchVersion":
                continue
            # S3 refuses a locked version as it does a missing permission, with 403. MinIO answers 400.
            if declined.status not in (400, 403) or not (sentence := lock_of(bucket, version)):
                raise
            sentences.append(sentence)
            locked_keys.add(version.key)
    return sentences


def older_versions(bucket: Bucket, versions: Iterable[Version]) -> list[Version]:
    """Return all but the latest. Raise if a write could meanwhile make one of their ids that of the latest."""
    older = [version for version in versions if not version.is_latest]
    for version in older:
        if version.version_id == _NULL and bucket.call("get_bucket_versioning").get("Status") == "Suspended":
            raise StorageError(
                f"Cannot remove the oldest version of {bucket.url(version.key)}: while versioning is suspended, a new "
                "write would take its id and be removed in its place. Enable versioning, and run again."
            )
    return older


def lock_of(bucket: Bucket, version: Version) -> str | None:
    """Return a sentence on what keeps this version from being deleted, or None if nothing shows."""
    if version.is_marker or not version.version_id:
        return None
    head: Reply = {}
    try:
        with suppress(Missing):
            head = bucket.call("head_object", Key=version.key, VersionId=version.version_id)
    except Declined as declined:
        if declined.status != 404:
            raise
    causes = []
    if (until := head.get("ObjectLockRetainUntilDate")) and until > datetime.now(UTC):
        mode = head["ObjectLockMode"].lower()
        causes.append(f"Object Lock retains it until {until.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC in {mode} mode")
    if head.get("ObjectLockLegalHoldStatus") == "ON":
        causes.append("it is under an S3 legal hold of Object Lock")
    place = f"{bucket.url(version.key)} (version {version.version_id})"
    return f"{place} has to stay: {', and '.join(causes)}." if causes else None


def may_have_locks(bucket: Bucket, absent_key: str) -> bool:
    """Return False if the bucket has no Object Lock. Otherwise raise unless this role may see locks.

    S3 leaves a lock out of a HEAD's reply, silently, for a role that may not see it. So the permissions are tried on a
    key that does not exist.
    """
    try:
        bucket.call("get_object_lock_configuration")
    except Declined as declined:
        if declined.status in (404, 501):
            return False
    for operation in ("get_object_retention", "get_object_legal_hold"):
        try_permission(bucket, operation, Key=absent_key)
    return True


def try_permission(bucket: Bucket, operation: str, **parameters: str) -> None:
    """Make a request about something that does not exist, and raise only if it is denied or the store is down."""
    try:
        with suppress(Missing):
            bucket.call(operation, **parameters)
    except Declined as declined:
        if declined.status not in (400, 404, 501):
            raise
