"""The inbox and the lake, each behind a narrow interface."""

import os
import re
from pathlib import Path

from landing.digests import Content, Digester, DigestingReader, digest, sha256
from landing.errors import UsageError
from landing.storage.base import (
    Changed,
    Entry,
    Inbox,
    KeyTaken,
    Missing,
    Nowhere,
    Store,
    Swept,
    Unavailable,
    Upload,
    create,
    holds,
    read,
    read_json,
    replace,
)
from landing.storage.local import LocalStore

__all__ = [
    "Changed",
    "Content",
    "Digester",
    "DigestingReader",
    "Entry",
    "Inbox",
    "KeyTaken",
    "LocalStore",
    "Missing",
    "Nowhere",
    "Store",
    "Swept",
    "Unavailable",
    "Upload",
    "create",
    "digest",
    "holds",
    "open_store",
    "read",
    "read_json",
    "replace",
    "sha256",
]


def open_store(location: str | Path) -> Store:
    """Touches nothing until the store is used."""
    text = str(location)
    if text.lower().startswith("s3://"):
        from landing.storage.s3 import Bucket, S3Store, Settings, parse_url  # boto3 is slow to import.

        bucket, prefix = parse_url(text)
        return S3Store(Bucket(bucket), prefix, Settings.from_environment(os.environ))
    if "://" in text or re.match("(?i)s3:/", text):  # A Path drops the second slash.
        raise UsageError("The inbox and the lake are each a folder's path or an s3://BUCKET/PREFIX URL.")
    return LocalStore(Path(location))
