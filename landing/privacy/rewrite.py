"""Making what takes one delivery's place after an erasure: a raw copy that is proved equal, and its files of rows."""

from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import IO, BinaryIO, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from landing import layout
from landing.bronze.lineage import LINEAGE, Lineage
from landing.bronze.writer import RowWriter
from landing.digests import CHUNK_BYTES
from landing.errors import StorageError
from landing.ledger import Delivery, Part, RawCopy, StagedFile
from landing.manifest import Manifest
from landing.privacy.find import Found
from landing.privacy.formats import Cut, only_rows, write_without
from landing.privacy.proof import digest_records
from landing.progress import Advance
from landing.raw.store import RawDamaged, is_intact, verified_raw
from landing.readers import OpenFile, Unacceptable
from landing.readers.spill import spill
from landing.storage import Content, KeyTaken, Store, digest


class RowsFile(NamedTuple):
    """A published file that has rows of the delivery, with the load columns of their judgement."""

    key: str
    content: Content
    new_key: str
    batch_id: str
    loaded_at: datetime
    schema_version: str


@dataclass(frozen=True)
class Rewrite:
    delivery: Delivery
    manifests: tuple[Manifest, ...] = field(hash=False)
    """Those that it was searched under."""
    found: Found = field(hash=False)
    files: tuple[RowsFile, ...]
    suffix: str
    """Makes the new copy's key this job's own."""


@dataclass
class Replacement:
    raw: RawCopy | None = None
    """None if the other records could not be kept as they are."""
    files: dict[str, StagedFile] = field(default_factory=dict)
    """By the key of the file whose place each takes."""


def rewrite(lake: Store, job: Rewrite, advance: Advance) -> Replacement:
    """This runs in a worker. The new copy goes to raw only once it has been proved, and the other files are staged."""
    delivery, done = job.delivery, Replacement()
    erased = tuple(sorted({*delivery.erased_lines, *job.found.lines}))
    with spill() as new:
        if _write(lake, job, new):
            content = digest(_rewound(new))
            key = layout.raw_key(delivery.id.source, delivery.id.file, content.sha256, delivery.landed_at, job.suffix)
            part = Part(delivery.id.file, RawCopy(key, content), erased)
            if _has_the_same_records(lake, job, part, new):
                done.files = {file.key: _without_lines(lake, file, delivery.id.source, part) for file in job.files}
                done.raw = _copy_to_raw(lake, part.raw, new)
    advance(delivery.size_bytes)
    return done


def _rewound(stream: IO[bytes]) -> BinaryIO:
    stream.seek(0)
    return cast(BinaryIO, stream)


def _write(lake: Store, job: Rewrite, new: IO[bytes]) -> bool:
    delivery, cut = job.delivery, Cut(job.found.lines, job.found.footer, job.delivery.erased_lines)
    unwritable = (Unacceptable, UnicodeError, pa.ArrowNotImplementedError, pa.ArrowInvalid)
    with suppress(*unwritable), verified_raw(lake, delivery.raw) as old:
        write_without(OpenFile(old, delivery.id.file, delivery.size_bytes, job.manifests[0]), cut, new)
        return True
    return False


def _has_the_same_records(lake: Store, job: Rewrite, part: Part, new: IO[bytes]) -> bool:
    """Return whether every other record has its line and its cells, under each manifest that reads the file.

    Of a file that none can read there are only lines, and those are copied as they are.
    """

    def digest_of(stream: IO[bytes], part: Part, manifest: Manifest, but: Collection[int] = ()) -> str:
        found = digest_records(cast(BinaryIO, stream), part, manifest, but)
        return found.result() if found else ""

    first, *others = job.manifests
    expected = [(first, job.found.others)]
    for manifest in others:
        with verified_raw(lake, job.delivery.raw) as old:
            expected.append((manifest, digest_of(old, job.delivery.parts[0], manifest, job.found.going)))
    return all(not before or digest_of(new, part, manifest) == before for manifest, before in expected)


def _copy_to_raw(lake: Store, raw: RawCopy, new: IO[bytes]) -> RawCopy:
    with closing(lake.begin(raw.path)) as upload:
        for chunk in iter(partial(_rewound(new).read, CHUNK_BYTES), b""):
            upload.write(chunk)
        try:
            copy = RawCopy(raw.path, raw.content, upload.create())
        except KeyTaken:  # This command has made it before, and then lost a race.
            copy = RawCopy(raw.path, raw.content, lake.version_id(raw.path))
    if not is_intact(lake, copy):
        raise StorageError(f"{copy.path} does not read back as it was written. Nothing was erased.")
    return copy


def _without_lines(lake: Store, file: RowsFile, source: str, part: Part) -> StagedFile:
    """Stage the file's other rows, unchanged but for the raw copy that they name."""
    lineage = Lineage(source, part, file.batch_id, file.loaded_at, file.schema_version)
    with closing(RowWriter(partial(lake.begin, file.new_key), file.new_key, lineage)) as writer:
        try:
            with verified_raw(lake, RawCopy(file.key, file.content)) as stream:
                old = pq.ParquetFile(stream, pre_buffer=False)
                names = [name for name in old.schema_arrow.names if name == "_source_line" or name not in LINEAGE.names]
                writer.write(old.schema_arrow.empty_table().select(names))
                for group in range(old.num_row_groups):
                    rows = old.read_row_group(group, names, use_threads=False).select(names)
                    writer.write(only_rows(rows, ~np.isin(rows["_source_line"].to_numpy(), part.erased_lines)))
        except RawDamaged as damage:
            remedy = f"Run `landing rebuild {source}` first. Nothing was erased."
            raise StorageError(f"{file.key} {damage.cause}. {remedy}") from None
        return writer.stage()
