"""Temporary files, for formats that cannot be read from start to end."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO

from landing.errors import StorageError
from landing.readers.base import OpenFile
from landing.readers.unpack import unpacked

IN_MEMORY_BYTES = 32 << 20
_ARCHIVES = (".gz", ".bz2", ".zst", ".zip")


@contextmanager
def spill() -> Iterator[IO[bytes]]:
    """Memory at first, then a file that only its owner can read and that has no name, so not even a crash leaves it."""
    spilled = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
    try:
        yield spilled
    finally:
        with suppress(OSError):  # On a full disk, closing would fail again and hide the first error.
            spilled.close()


def append(spilled: IO[bytes], data: bytes) -> None:
    """A full disk is not the delivery's fault, so it must not look like damage."""
    try:
        spilled.write(data)
        spilled.flush()
    except OSError as error:
        raise StorageError(f"{gettempdir()}: {error.strerror}. Make room there, or set TMPDIR.") from None


@contextmanager
def seekable(file: OpenFile) -> Iterator[IO[bytes]]:
    """The file's content: the delivery itself, or what its archive holds."""
    if not file.name.lower().endswith(_ARCHIVES):
        yield file.stream
        return
    with spill() as spilled:
        for chunk in unpacked(file):
            append(spilled, chunk)
        spilled.seek(0)
        yield spilled
