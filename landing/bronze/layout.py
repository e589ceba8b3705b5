"""Where a delivery's rows go in the lake."""

import re
from pathlib import PurePosixPath

from landing.ledger import DeliveryId
from landing.manifest import Manifest
from landing.storage import sha256


def bronze_folder(manifest: Manifest) -> str:
    return f"bronze/{manifest.source}/v{manifest.major}/"


def quarantine_key(delivery: DeliveryId) -> str:
    return f"quarantine/{delivery.source}/{file_name(delivery)}"


def exceptions_key(delivery: DeliveryId) -> str:
    return f"exceptions/{delivery.source}/{file_name(delivery)}"


def file_name(delivery: DeliveryId) -> str:
    """Readable, unique, and free of the characters that query engines take for partitions, globs or hidden files."""
    stem = "-".join(re.findall("[A-Za-z0-9]+", PurePosixPath(delivery.file).stem))[:60] or "file"
    return f"{stem}-{sha256(f'{delivery.file}/{delivery.version}'.encode())[:20]}.parquet"
