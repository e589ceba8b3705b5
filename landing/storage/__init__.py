"""The inbox and the lake, behind one narrow interface."""

import os
import re
from pathlib import Path

from landing.errors import UsageError
from landing.storage.base import (
    SCRATCH,
    Changed,
    Entry,
    KeyTaken,
    Missing,
    Store,
    Unavailable,
    Upload,
    create,
    read,
    replace,
)
from landing.storage.digests import Content, Digester, DigestingReader, digest, sha256
from landing.storage.local import LocalStore

__all__ = [
    "SCRATCH",
    "Changed",
    "Content",
    "Digester",
    "DigestingReader",
    "Entry",
    "KeyTaken",
    "LocalStore",
    "Missing",
    "Store",
    "Unavailable",
    "Upload",
    "create",
    "digest",
    "open_store",
    "read",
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
