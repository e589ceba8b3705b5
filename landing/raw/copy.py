"""Copying one inbox file to raw. As a rule it is read once for its digests, and again to copy it."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from typing import IO, NamedTuple

import xxhash

from landing import layout
from landing.errors import StorageError
from landing.ledger import Part, RawCopy, SourceIndex
from landing.progress import Advance
from landing.spill import append, spill
from landing.storage import Changed, Content, Digester, Entry, Inbox, KeyTaken, Missing, Store, Unavailable, Upload

_CHUNK_BYTES = 8 << 20
_CHUNKS_AHEAD = 4
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class CopyJob(NamedTuple):
    source: str
    file: str
    entry: Entry
    known: Content | None
    """The latest version of this name. The same bytes are not copied again."""
    now: datetime
    is_steady: bool
    """Any write to it from now on would change its fingerprint."""
    suffix: str = ""
    """See `layout.raw_key`."""


class Copied(NamedTuple):
    content: Content
    raw: RawCopy | None
    """None if the bytes are those of the latest version."""
    parts: tuple[Part, ...] = ()
    """Of a set, whose own copy is the list of them."""
    is_remains: bool = False
    """A set has only lost parts of its latest version, and nothing says that this is meant."""
    was_written: bool = False
    """The raw copy is known to have been written just now, from the very bytes that were digested."""


class Postponed(NamedTuple):
    """Why a file was left for the next run. The others still land."""

    message: str
    is_failure: bool = False


def raw_suffix(index: SourceIndex, now: datetime) -> str:
    """Return what keeps a new copy apart from any of the same bytes that a purge or an erasure has deleted today."""
    return f"after-{index.summary.last_removal}" if any(index.deleted(layout.raw_day_folder(index.source, now))) else ""


def modified_at(entry: Entry) -> datetime:
    return datetime.fromtimestamp(min(max(entry.modified_at, 0), _LAST_SECOND), UTC)


class _Unreadable(StorageError):
    """A failure of one inbox file, as against one of the lake."""


def copy_if_new(inbox: Inbox, lake: Store, job: CopyJob, advance: Advance) -> Copied | Postponed:
    try:
        if job.known is None and job.is_steady and (copied := _copy_in_one_pass(inbox, lake, job, advance)):
            return copied
        if job.entry.is_read_once:
            return _copy_by_way_of_a_spill(inbox, lake, job, advance)
        content = _digest(inbox, job.entry, advance)
        path = layout.raw_key(job.source, job.file, content.sha256, job.now, job.suffix)
        return Copied(content, None if content == job.known else _copy(inbox, job.entry, content, lake, path, advance))
    except Changed:
        return Postponed(f"{job.file} is still being written. The next run takes it.")
    except Missing:
        return Postponed(
            f"{job.file} vanished from the inbox before it could be copied. Put it back if it should be loaded."
        )
    except _Unreadable as error:
        return Postponed(str(error), is_failure=True)


def _copy_in_one_pass(inbox: Inbox, lake: Store, job: CopyJob, advance: Advance) -> Copied | None:
    """Copy and digest at once. A new name lands whatever its bytes are, and a steady file cannot change unseen."""
    if (upload := lake.begin_unnamed(layout.raw_folder(job.source))) is None:
        return None
    with closing(upload):
        digester = Digester()
        _feed(inbox, job.entry, lambda size_bytes: advance(2 * size_bytes), upload.write, digester.update)
        content = digester.content()
        with suppress(KeyTaken):
            upload.create_as(path := layout.raw_key(job.source, job.file, content.sha256, job.now, job.suffix))
            return Copied(content, RawCopy(path, content), was_written=True)
    return Copied(content, RawCopy(path, content))


def _copy_by_way_of_a_spill(inbox: Inbox, lake: Store, job: CopyJob, advance: Advance) -> Copied:
    with spill() as spilled:
        digester = Digester()
        _feed(inbox, job.entry, lambda size_bytes: advance(2 * size_bytes), partial(append, spilled), digester.update)
        if (content := digester.content()) == job.known:
            return Copied(content, None)
        spilled.seek(0)
        path = layout.raw_key(job.source, job.file, content.sha256, job.now, job.suffix)
        return Copied(content, write_raw(lake, path, content, spilled))


def write_raw(lake: Store, path: str, content: Content, stream: IO[bytes]) -> RawCopy:
    """Put in raw the next bytes of a stream, which have these digests."""
    with closing(lake.begin(path)) as upload:
        for start in range(0, content.size_bytes, _CHUNK_BYTES):
            upload.write(stream.read(min(_CHUNK_BYTES, content.size_bytes - start)))
        return create_raw(upload, lake, path, content)


def _digest(inbox: Inbox, entry: Entry, advance: Advance) -> Content:
    digester = Digester()
    _feed(inbox, entry, advance, digester.update)
    return digester.content()


def _copy(inbox: Inbox, entry: Entry, content: Content, lake: Store, path: str, advance: Advance) -> RawCopy:
    """Raises, and leaves nothing in raw, unless the bytes are the ones that were digested before."""
    with closing(lake.begin(path)) as upload:
        checksum = xxhash.xxh3_128()
        _feed(inbox, entry, advance, upload.write, checksum.update)
        if checksum.hexdigest() != content.xxh128:
            if entry.written_at is None:  # Such a store has vouched that both readings are of one version.
                raise _Unreadable(f"{entry.key} was damaged on its way: two readings differ. The next run tries again.")
            raise Changed(f"{entry.key} changed while it was being copied.")
        return create_raw(upload, lake, path, content)


def create_raw(upload: Upload, lake: Store, path: str, content: Content) -> RawCopy:
    """Put an upload in raw. The path holds the digest, so a file that is there already has the same bytes."""
    try:
        return RawCopy(path, content, upload.create())
    except KeyTaken:
        return RawCopy(path, content, lake.version_id(path))


def _feed(
    inbox: Inbox,
    entry: Entry,
    advance: Advance,
    take: Callable[[bytes], None],
    inspect: Callable[[bytes], None] = lambda chunk: None,
) -> None:
    """Give each chunk of the file to both functions. They work in other threads, while the next chunks are read."""
    if entry.size_bytes <= _CHUNK_BYTES:
        for chunk in _chunks(inbox, entry, advance):
            inspect(chunk)
            take(chunk)
        return
    busy: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as inspector, ThreadPoolExecutor(1) as taker:
        for chunk in _chunks(inbox, entry, advance):
            busy += inspector.submit(inspect, chunk), taker.submit(take, chunk)
            while len(busy) > 2 * _CHUNKS_AHEAD:
                busy.popleft().result()
    for work in busy:
        work.result()


def _chunks(inbox: Inbox, entry: Entry, advance: Advance) -> Iterator[bytes]:
    """Yield the listed file's bytes. Raise Missing or Changed unless it is the same from before to after."""
    try:
        with inbox.open(entry.key, fingerprint=entry.fingerprint) as stream:
            left = entry.size_bytes
            while left and (chunk := stream.read(min(_CHUNK_BYTES, left))):
                left -= len(chunk)
                advance(len(chunk) // 2)  # For one of two readings.
                yield chunk
        if entry.written_at is not None and not entry.is_read_once:
            inbox.open(entry.key, fingerprint=entry.fingerprint).close()
    except (Missing, Changed, Unavailable):
        raise
    except StorageError as error:
        raise _Unreadable(str(error)) from None
    if left:
        raise Changed(f"{entry.key} is shorter than when it was listed.")
