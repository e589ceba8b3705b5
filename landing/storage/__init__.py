"""The inbox and the lake, behind one narrow interface."""

from pathlib import Path

from landing.errors import UsageError
from landing.storage.base import SCRATCH, Changed, Entry, KeyTaken, Missing, Store, Upload, create, read, replace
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
    if "://" in str(location):
        raise UsageError(f"{location} is not a folder's path.")
    return LocalStore(Path(location))
