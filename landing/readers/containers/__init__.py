"""Takes a delivery's content out of its containers: compression and archives. Every format gets its bytes here.

The name's endings say which containers a file is in, from the outside in. To add one, write a function that gives the
`Member`s of a stream, and list it in `CONTAINERS`. To let one container hold another, list that ending in its `holds`.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain
from typing import IO, NamedTuple

from landing.readers.base import OpenFile
from landing.readers.containers.archives import open_zip
from landing.readers.containers.compression import open_bzip2, open_gzip, open_zstandard
from landing.readers.containers.member import Member, as_stream, check_expansion, refusing_damage
from landing.readers.spill import seekable_copy

__all__ = ["CONTAINERS", "Container", "Member", "containers_around", "is_packed", "members", "seekable", "unpacked"]


class Container(NamedTuple):
    open: Callable[[IO[bytes], OpenFile], Iterator[Member]]
    """Gives the members to read. The stream is seekable only if this is the outermost container."""
    holds: tuple[str, ...] = ()
    """The endings of the containers that are opened in turn when they come before this one's in the name."""
    checks_its_size: bool = False
    """Whether `open` applies `limits.expansion` itself, from a size that the container states."""


CONTAINERS = {
    ".gz": Container(open_gzip),
    ".bz2": Container(open_bzip2),
    ".zst": Container(open_zstandard),
    ".zip": Container(open_zip, checks_its_size=True),
}
_SELF_COMPRESSING = {"parquet": b"PAR1", "avro": b"Obj\x01"}


def members(file: OpenFile) -> Iterator[Member]:
    """Yield the files to read in a delivery. Each must be read to its end before the next is taken.

    Their pieces are of about `block_bytes`, and none is empty. Damage anywhere fails `readable`.
    """
    containers = containers_around(file)
    if not containers:
        yield Member("", iter(partial(file.stream.read, file.block_bytes), b""))
        return
    limit = _ExpansionLimit(file, containers)
    for name, pieces in _open(file.stream, containers, file):
        yield Member(name, _in_blocks(limit.checked(pieces), file.block_bytes))


def unpacked(file: OpenFile) -> Iterator[bytes]:
    """Yield the content of the delivery's one member, in chunks of about `block_bytes`."""
    for index, member in enumerate(members(file)):
        assert not index, "Several members must be read one by one, through `members`."
        yield from member.pieces


@contextmanager
def seekable(file: OpenFile) -> Iterator[IO[bytes]]:
    """Open the same content as a seekable stream, for formats that cannot be read from start to end."""
    with seekable_copy(as_stream(unpacked(file)) if containers_around(file) else file.stream) as stream:
        yield stream


def is_packed(file: OpenFile) -> bool:
    """Return whether the delivery is in a container. Each of them shows when a file has been cut."""
    return bool(_containers_of(file.name))


def containers_around(file: OpenFile) -> list[Container]:
    """Return the containers that the name stands for, unless it only names the codec within a Parquet or Avro file."""
    containers = _containers_of(file.name)
    for type, magic in _SELF_COMPRESSING.items():
        if containers and (file.manifest.format.type == type or f".{type}." in file.name.lower()):
            position, opening = file.stream.tell(), file.stream.read(len(magic))
            file.stream.seek(position)
            if opening == magic:
                return []
    return containers


def _containers_of(name: str) -> list[Container]:
    """Return the containers that the name's endings stand for, outermost first."""
    found: list[Container] = []
    for part in reversed(name.lower().split(".")[1:]):
        if f".{part}" not in (found[-1].holds if found else CONTAINERS):
            break
        found.append(CONTAINERS[f".{part}"])
    return found


def _open(stream: IO[bytes], containers: Sequence[Container], file: OpenFile) -> Iterator[Member]:
    """Yield the members of the innermost container, streaming each container's content into the next."""
    outer, *inner = containers
    for name, content in refusing_damage(outer.open(stream, file)):
        pieces = refusing_damage(content)
        if inner:
            yield from _open(as_stream(pieces), inner, file)
            deque(pieces, 0)  # The inner container may end early, but the outer one's checksum is at its very end.
        else:
            yield Member(name, pieces)


def _in_blocks(pieces: Iterator[bytes], block_bytes: int) -> Iterator[bytes]:
    held: list[bytes] = []
    held_bytes = 0
    for piece in filter(None, pieces):
        held.append(piece)
        held_bytes += len(piece)
        if held_bytes >= block_bytes:
            yield b"".join(held)
            held, held_bytes = [], 0
    if held:
        yield b"".join(held)


class _ExpansionLimit:
    """Applies `limits.expansion` to all the members of a delivery together.

    Parsing up to the limit would take minutes. So as soon as the content outgrows the bytes read so far, the whole
    delivery is unpacked once without being parsed, to measure it.
    """

    def __init__(self, file: OpenFile, containers: Sequence[Container]) -> None:
        self._file, self._containers = file, containers
        self._size_bytes = 0
        self._is_checked = all(container.checks_its_size for container in containers)

    def checked(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        expansion = self._file.manifest.limits.expansion
        for piece in pieces:
            self._size_bytes += len(piece)
            if not self._is_checked and self._size_bytes > expansion * self._file.stream.tell():
                self._measure()
            yield piece

    def _measure(self) -> None:
        stream = self._file.stream
        position = stream.tell()
        stream.seek(0)
        pieces = chain.from_iterable(member.pieces for member in _open(stream, self._containers, self._file))
        for total_bytes in accumulate(map(len, pieces)):
            check_expansion(total_bytes, self._file)
        stream.seek(position)
        self._is_checked = True
