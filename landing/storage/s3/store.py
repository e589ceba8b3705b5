"""The `Store` interface on a bucket and a prefix."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import BinaryIO

from landing import layout
from landing.errors import StorageError
from landing.storage.base import Entry, KeyTaken, Locks, create, is_present, require_destroyable, require_disposable
from landing.storage.s3.bucket import Bucket, Reply
from landing.storage.s3.download import download, version_of
from landing.storage.s3.failures import Declined
from landing.storage.s3.parts import Multipart
from landing.storage.s3.settings import Settings
from landing.storage.s3.upload import S3Upload, Ticket, has_mark
from landing.storage.s3.versions import Version, delete_versions, list_versions, lock_of, may_have_locks, older_versions

_FOLDER_MARKERS = ("/", "_$folder$")
_VERSIONS_PER_SWEEP = 1000


@dataclass(frozen=True)
class S3Store:
    bucket: Bucket
    prefix: str
    settings: Settings = field(default_factory=Settings)

    @property
    def location(self) -> str:
        return self.bucket.url(self.prefix).rstrip("/")

    def list(self, folder: str = "") -> Iterator[Entry]:
        for page in self.bucket.pages("list_objects_v2", ("ContinuationToken",), Prefix=self._key(folder)):
            for found in page.get("Contents", ()):
                if not found["Key"].endswith(_FOLDER_MARKERS):
                    yield _entry(found["Key"].removeprefix(self.prefix), found["Size"], found)

    def names(self, folder: str) -> Iterator[str]:
        prefix = self._key(folder)
        for page in self.bucket.pages("list_objects_v2", ("ContinuationToken",), Prefix=prefix, Delimiter="/"):
            keys = [found["Key"] for found in page.get("Contents", ())]
            keys += [found["Prefix"].removesuffix("/") for found in page.get("CommonPrefixes", ())]
            yield from filter(None, (key.removeprefix(prefix) for key in keys))

    def sizes(self, folder: str) -> dict[str, int]:
        return {entry.key: entry.size_bytes for entry in self.list(folder)}

    def rewritten(self, folder: str) -> Iterator[str]:
        writes: Counter[str] = Counter()
        for version in list_versions(self.bucket, self._key(folder)):
            writes[version.key] += 2 if version.is_marker else 1
        keys = (key for key, count in writes.items() if count > 1 and not key.endswith(_FOLDER_MARKERS))
        return (key.removeprefix(self.prefix) for key in keys)

    def stat(self, key: str) -> Entry | None:
        head = self.bucket.head(self._key(key))
        return _entry(key, head["ContentLength"], head) if head else None

    def version_id(self, key: str) -> str | None:
        return version_of(self.bucket.head(self._key(key)) or {})

    def open(self, key: str, *, fingerprint: str | None = None, version_id: str | None = None) -> BinaryIO:
        etag = None if fingerprint is None else f'"{fingerprint.split("-", 2)[-1]}"'
        return download(self.bucket, self._key(key), etag, version_id, self.settings.etags_are_md5)

    def begin(self, key: str) -> S3Upload:
        return S3Upload(self.bucket, self._key(key), self.settings.for_new_object(key))

    def begin_unnamed(self, folder: str) -> None:
        return None

    def publish(self, key: str, ticket: str) -> bool:
        if not (staged := Ticket.parse(ticket)):
            return False
        multipart = self._multipart(key, staged)
        if not staged.is_whole(parts := multipart.parts()):
            return False
        try:
            multipart.complete(parts)
        except Declined:
            if self.is_staged(key, ticket):
                raise
        # A 200 proves nothing. S3 also gives it to a repeated completion, and to an upload that stays hidden behind
        # one that started later. And an error may follow a lost reply. So look at what the key holds.
        return has_mark(self.bucket.head(self._key(key)), staged.mark)

    def is_staged(self, key: str, ticket: str) -> bool:
        staged = Ticket.parse(ticket)
        return staged is not None and staged.is_whole(self._multipart(key, staged).parts())

    def discard(self, key: str, ticket: str) -> None:
        if staged := Ticket.parse(ticket):
            self._multipart(key, staged).abort()

    def remove(self, key: str) -> None:
        require_disposable(key)
        self.bucket.call("delete_object", Key=self._key(key))

    def destroy(self, key: str, *, keep_current: bool = False) -> Locks:
        require_destroyable(key)
        versions = self._versions(key)
        return delete_versions(self.bucket, older_versions(self.bucket, versions) if keep_current else versions)

    def locked(self, key: str) -> Locks:
        versions = self._versions(key) if self._may_have_locks else ()
        return [sentence for version in versions if (sentence := lock_of(self.bucket, version))]

    @cached_property
    def _may_have_locks(self) -> bool:
        return may_have_locks(self.bucket, self._key(layout.never_written(layout.RAW)))

    def _versions(self, key: str) -> Iterator[Version]:
        return (version for version in list_versions(self.bucket, self._key(key)) if version.key == self._key(key))

    def versioned_keys(self, folder: str) -> Iterator[str]:
        keys = {version.key: None for version in list_versions(self.bucket, self._key(folder)) if not version.is_marker}
        return (key.removeprefix(self.prefix) for key in keys if not key.endswith(_FOLDER_MARKERS))

    def sweep(self, before: datetime) -> Locks:
        scratch = list_versions(self.bucket, self._key(layout.STAGING))
        if is_present(before):
            for upload in [*self._uploads()]:
                if upload["Key"].startswith(self.prefix):
                    Multipart(self.bucket, upload["Key"], upload["UploadId"]).abort()
            return delete_versions(self.bucket, scratch)
        self._sweep_idle(before)
        with suppress(Declined):  # A role that only loads may not delete versions, and leaves them to a lifecycle rule.
            some = islice(scratch, _VERSIONS_PER_SWEEP)
            return delete_versions(self.bucket, (version for version in some if version.modified_at < before))
        return []

    def _sweep_idle(self, before: datetime) -> None:
        for entry in self.list(layout.STAGING):
            if entry.modified_at < before.timestamp():
                self.remove(entry.key)
        for upload in self._uploads():
            if upload["Key"].startswith(self.prefix) and upload["Initiated"] < before:
                multipart = Multipart(self.bucket, upload["Key"], upload["UploadId"])
                # One with no parts holds no bytes, and nothing shows whether it is still in use.
                if (parts := multipart.parts()) and all(part["LastModified"] < before for part in parts):
                    multipart.abort()

    def _uploads(self, *, everywhere: bool = False) -> Iterator[Reply]:
        prefix = "" if everywhere else self.prefix
        for page in self.bucket.pages("list_multipart_uploads", ("KeyMarker", "UploadIdMarker"), Prefix=prefix):
            yield from page.get("Uploads", ())
        # MinIO takes a prefix for an exact key, but does list the whole bucket.
        if prefix and page["ResponseMetadata"]["HTTPHeaders"].get("server", "").startswith("MinIO"):
            with suppress(Declined):
                yield from self._uploads(everywhere=True)

    def prove_create_only(self) -> None:
        key = layout.scratch_key()
        create(self, key, b"first")
        try:
            for request, in_parts in (("a PUT", False), ("completing a multipart upload", True)):
                if not self._refuses(key, in_parts=in_parts):
                    raise self._untrustworthy(f"ignores If-None-Match on {request}")
        finally:
            with suppress(StorageError):
                self.remove(key)

    def _refuses(self, taken_key: str, *, in_parts: bool) -> bool:
        before = self.stat(taken_key)
        with closing(self.begin(taken_key)) as upload:
            upload.write(b"second")
            if in_parts:
                upload.in_parts()
            try:
                upload.create()
            except KeyTaken:
                return self.stat(taken_key) == before
        return False

    def _untrustworthy(self, cause: str) -> StorageError:
        return StorageError(
            f"{self.location} cannot hold a lake: {self.bucket.endpoint} {cause}, so two runs could overwrite each "
            "other's records. Use a store that honours conditional writes. This one can still be the inbox."
        )

    def _multipart(self, key: str, ticket: Ticket) -> Multipart:
        return Multipart(self.bucket, self._key(key), ticket.upload_id)

    def _key(self, key: str) -> str:
        if ".." in key.split("/"):  # Some stores and proxies resolve it.
            raise StorageError(f"{key} is not inside {self.location}.")
        return self.prefix + key


def _entry(key: str, size_bytes: int, found: Reply) -> Entry:
    """In whole seconds, since a listing may give milliseconds and a HEAD never does."""
    seconds, etag = max(int(found["LastModified"].timestamp()), 0), found["ETag"].strip('"')
    return Entry(key, size_bytes, seconds, f"{size_bytes}-{seconds}-{etag}")
