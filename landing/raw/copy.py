"""One inbox file into raw: as a rule it is read once to learn what it is, and again to copy it."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

import xxhash

from landing.errors import StorageError
from landing.ledger import RawCopy
from landing.storage import Changed, Content, Digester, Entry, KeyTaken, Missing, Store, Unavailable

_CHUNK_BYTES = 4 << 20
_LONGEST_NAME_BYTES = 255


class CopyJob(NamedTuple):
    source: str
    file: str
    entry: Entry
    known: Content | None
    """Bytes that are no news under this name."""
    now: datetime
    is_steady: bool
    """Any write to it from now on would change its fingerprint."""


class Copied(NamedTuple):
    content: Content
    raw: RawCopy | None
    """None if the bytes were no news."""


class Left(NamedTuple):
    """Why a file was left for the next run. The others still land."""

    message: str
    is_failure: bool = False


class _Unreadable(StorageError):
    """A failure of one inbox file, as against one of the lake."""


def copy_if_new(inbox: Store, lake: Store, job: CopyJob, advance: Callable[[int], None]) -> Copied | Left:
    try:
        if job.known is None and job.is_steady and (copied := _copy_in_one_pass(inbox, lake, job, advance)):
            return copied
        content = _survey(inbox, job.entry, advance)
        path = raw_path(job.source, job.file, content, job.now)
        return Copied(content, None if content == job.known else _copy(inbox, job.entry, content, lake, path, advance))
    except Changed:
        return Left(f"{job.file} is still being written. The next run takes it.")
    except Missing:
        return Left(f"{job.file} vanished from the inbox before it could be copied.")
    except _Unreadable as error:
        return Left(str(error), is_failure=True)


def _copy_in_one_pass(inbox: Store, lake: Store, job: CopyJob, advance: Callable[[int], None]) -> Copied | None:
    """A new name is news whatever its bytes, and a steady file needs no second reading to show that it held still."""
    if (upload := lake.begin_unnamed(f"raw/{job.source}/")) is None:
        return None
    with closing(upload):
        digester = Digester()
        _feed(inbox, job.entry, lambda size_bytes: advance(2 * size_bytes), upload.write, digester.update)
        content = digester.content()
        with suppress(KeyTaken):
            upload.create_as(path := raw_path(job.source, job.file, content, job.now))
    return Copied(content, RawCopy(path, content))


def _survey(inbox: Store, entry: Entry, advance: Callable[[int], None]) -> Content:
    digester = Digester()
    _feed(inbox, entry, advance, digester.update)
    return digester.content()


def raw_path(source: str, file: str, content: Content, at: datetime) -> str:
    return f"raw/{source}/{at:%Y/%m/%d}/{content.sha256[:32]}/{_storable(PurePosixPath(file).name)}"


def _storable(name: str) -> str:
    """A key in a bucket can be what no file's name can, and a lake must stay fit to copy to a disk."""
    data = name.replace("\0", "_").encode()
    return data[-_LONGEST_NAME_BYTES:].decode(errors="ignore")  # The ending tells the format.


def _copy(
    inbox: Store, entry: Entry, content: Content, lake: Store, path: str, advance: Callable[[int], None]
) -> RawCopy:
    """Raises Changed, and leaves nothing in raw, unless the bytes are the surveyed ones."""
    with closing(lake.begin(path)) as upload:
        checksum = xxhash.xxh3_128()
        _feed(inbox, entry, advance, upload.write, checksum.update)
        if checksum.hexdigest() != content.xxh128:
            raise Changed(f"{entry.key} changed while it was being copied.")
        try:
            return RawCopy(path, content, upload.create())
        except KeyTaken:  # The path holds the digest, so these are the same bytes. Loading checks that.
            return RawCopy(path, content, lake.version_id(path))


def _feed(
    inbox: Store,
    entry: Entry,
    advance: Callable[[int], None],
    take: Callable[[bytes], None],
    glance: Callable[[bytes], None] = lambda chunk: None,
) -> None:
    """Gives each chunk to both. `take` works in a thread of its own, while the next chunk is read."""
    taking: Future[None] | None = None
    with ThreadPoolExecutor(1) as thread:
        for chunk in _chunks(inbox, entry, advance):
            glance(chunk)
            if taking:
                taking.result()
            if entry.size_bytes > _CHUNK_BYTES:
                taking = thread.submit(take, chunk)
            else:
                take(chunk)
    if taking:
        taking.result()


def _chunks(inbox: Store, entry: Entry, advance: Callable[[int], None]) -> Iterator[bytes]:
    """The listed file's bytes. Raises Missing or Changed unless it is the same from before to after."""
    try:
        with inbox.open(entry.key, fingerprint=entry.fingerprint) as stream:
            left = entry.size_bytes
            while left and (chunk := stream.read(min(_CHUNK_BYTES, left))):
                left -= len(chunk)
                advance(len(chunk) // 2)  # For one of two readings.
                yield chunk
        if entry.written_at is not None:
            inbox.open(entry.key, fingerprint=entry.fingerprint).close()
    except (Missing, Changed, Unavailable):
        raise
    except StorageError as error:
        raise _Unreadable(str(error)) from None
    if left:
        raise Changed(f"{entry.key} is shorter than when it was listed.")
