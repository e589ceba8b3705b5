"""Records as files: where each lies, and how it is sealed and chained to the one before."""

import re

import msgspec

from landing.errors import StorageError
from landing.ledger.records import Record
from landing.storage import Store, read, sha256

RECORDS = "ledger/records/"
MANIFESTS = "ledger/manifests/"


class Damaged(StorageError):
    """A file in the lake is not what the ledger says."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key} {cause}. Restore it from a backup; `landing verify` lists all damage.")
        self.key, self.cause = key, cause


def record_key(number: int) -> str:
    return f"{RECORDS}{number:012}.jsonl"


def record_numbers(store: Store) -> list[int]:
    found = (re.fullmatch(RECORDS + r"([0-9]{12})\.jsonl", entry.key) for entry in store.list(RECORDS))
    return sorted(int(match[1]) for match in found if match)


def manifest_key(source: str, digest: str) -> str:
    return f"{MANIFESTS}{source}/{digest}.yaml"


def seal(value: msgspec.Struct) -> tuple[bytes, str]:
    """Two lines of JSON, and the digest that the second holds: what `head -n 1 FILE | sha256sum` prints."""
    line = msgspec.json.encode(value) + b"\n"
    digest = sha256(line)
    return line + _seal_line(digest), digest


def unseal(key: str, data: bytes) -> tuple[memoryview, str]:
    line = memoryview(data)[: data.find(b"\n") + 1]
    digest = sha256(line)
    if data[len(line) :] != _seal_line(digest):
        raise Damaged(key, "does not match its own seal")
    return line, digest


def _seal_line(digest: str) -> bytes:
    return b'{"sha256":"%s"}\n' % digest.encode()


def read_record(store: Store, number: int) -> tuple[Record, str]:
    """The record and its digest. Raises Missing past the end of the ledger."""
    key = record_key(number)
    line, digest = unseal(key, read(store, key))
    try:
        record = msgspec.json.decode(line, type=Record)
    except msgspec.DecodeError:
        raise Damaged(key, "is not a ledger record") from None
    if record.number != number:
        raise Damaged(key, f"holds record {record.number}")
    return record, digest
