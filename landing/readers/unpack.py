"""The bytes inside a delivery, streamed. Compression goes by the name's ending."""

import copy
import zlib
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from itertools import accumulate
from typing import IO, TYPE_CHECKING, Protocol

from landing.readers.base import OpenFile, Unacceptable
from landing.readers.names import listed

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_PIECE_BYTES = 128 << 10
_PACKED_BYTES = 16 << 10
_ZIP_END_BYTES = 22
_LZMA_MEMORY_BYTES = 300 << 20


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


def unpacked(file: OpenFile) -> Iterator[bytes]:
    """The file's content in chunks of about `block_bytes`, none empty. Damage anywhere fails `readable`."""
    _, dot, ending = file.name.lower().rpartition(".")
    if dot and ending in _UNPACKERS:
        return _gathered(_UNPACKERS[ending](file), file.block_bytes)
    return iter(partial(file.stream.read, file.block_bytes), b"")


def _gathered(pieces: Iterator[bytes], block_bytes: int) -> Iterator[bytes]:
    held: list[bytes] = []
    size_bytes = given_bytes = 0
    try:
        for piece in filter(None, pieces):
            size_bytes += len(piece)
            held.append(piece)
            if size_bytes - given_bytes >= block_bytes:
                yield b"".join(held)
                held, given_bytes = [], size_bytes
    except (OSError, EOFError, ValueError, zlib.error):
        raise _damaged() from None
    if held:
        yield b"".join(held)


def _within_limit(unpack: Callable[[OpenFile], Iterator[bytes]], file: OpenFile) -> Iterator[bytes]:
    """An archive that starts to swell is measured to its end at once, since parsing up to the limit takes minutes."""
    size_bytes, measured = 0, False
    for piece in unpack(file):
        size_bytes += len(piece)
        if not measured and size_bytes > file.manifest.limits.expansion * (position := file.stream.tell()):
            file.stream.seek(0)
            for total_bytes in accumulate(map(len, unpack(file))):
                _check_expansion(total_bytes, file)
            file.stream.seek(position)
            measured = True
        yield piece


def _check_expansion(size_bytes: int, file: OpenFile) -> None:
    limits = file.manifest.limits
    if size_bytes > max(limits.expansion_after, limits.expansion * file.size_bytes):
        raise Unacceptable(
            "readable",
            f"The archive expands more than {limits.expansion:,}-fold. If that is expected, raise `limits.expansion`.",
        )


def _damaged() -> Unacceptable:
    return Unacceptable(
        "readable",
        "The archive is cut short, damaged, followed by other bytes, or not of the kind that its name's ending says. "
        "Ask the supplier to send it again.",
    )


def _gzip(file: OpenFile) -> Iterator[bytes]:
    import gzip

    with gzip.GzipFile(fileobj=file.stream, mode="rb") as content:
        yield from iter(partial(content.read, _PIECE_BYTES), b"")


def _bzip2(file: OpenFile) -> Iterator[bytes]:
    import bz2

    return _frames(file.stream, bz2.BZ2Decompressor)


def _zstandard(file: OpenFile) -> Iterator[bytes]:
    from landing.zstandard import zstd

    try:
        yield from _frames(file.stream, zstd.ZstdDecompressor)
    except zstd.ZstdError:
        raise _damaged() from None


def _frames(stream: IO[bytes], new: Callable[[], _Decompressor], opening: bytes = b"") -> Iterator[bytes]:
    """Every frame. These libraries' file objects would pass silently over a damaged frame after the first."""
    read = partial(stream.read, _PACKED_BYTES)
    packed = opening + read()
    while packed:
        frame = new()
        yield frame.decompress(packed, _PIECE_BYTES)
        while not frame.eof:
            packed = read() if frame.needs_input else b""
            if frame.needs_input and not packed:
                raise _damaged()
            yield frame.decompress(packed, _PIECE_BYTES)
        packed = frame.unused_data or read()


def _zip(file: OpenFile) -> Iterator[bytes]:
    import lzma
    import zipfile

    try:
        with zipfile.ZipFile(file.stream) as archive:
            _check_zip_end(archive, file)
            member = _member(archive, file.manifest.format.member)
            if member.flag_bits & 1:
                raise Unacceptable("readable", "The zip is encrypted. Ask the supplier to send it without a password.")
            _check_expansion(member.file_size, file)
            if member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
                yield from _dense_member(archive, member)
            else:
                with archive.open(member) as content:
                    yield from iter(partial(content.read, _PIECE_BYTES), b"")
    except (zipfile.BadZipFile, lzma.LZMAError, OverflowError):
        raise _damaged() from None
    except NotImplementedError:
        message = "The zip is packed by a method that cannot be read. Ask the supplier to use Deflate."
        raise Unacceptable("readable", message) from None


def _dense_member(archive: "ZipFile", member: "ZipInfo") -> Iterator[bytes]:
    """`zipfile` unpacks all that it has read of a bzip2 or LZMA member at once, which can be gigabytes."""
    import bz2
    import lzma
    import zipfile

    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC  # It is of the content, so it is checked below.
    size_bytes = crc = 0
    with archive.open(stored) as packed:
        if member.compress_type == zipfile.ZIP_BZIP2:
            pieces = _frames(packed, bz2.BZ2Decompressor)
        else:
            # An .lzma file starts with the same five bytes of settings, then the size unless an end mark follows.
            size = b"\xff" * 8 if member.flag_bits & 2 else member.file_size.to_bytes(8, "little")
            new = partial(lzma.LZMADecompressor, lzma.FORMAT_ALONE, _LZMA_MEMORY_BYTES)
            pieces = _frames(packed, new, packed.read(9)[4:] + size)
        for piece in pieces:
            size_bytes, crc = size_bytes + len(piece), zlib.crc32(piece, crc)
            if size_bytes > member.file_size:
                break
            yield piece
    if (size_bytes, crc) != (member.file_size, member.CRC):
        raise _damaged()


def _check_zip_end(archive: "ZipFile", file: OpenFile) -> None:
    """`zipfile` searches backwards for the end record, so it overlooks bytes after it and archives before it."""
    file.stream.seek(-_ZIP_END_BYTES - len(archive.comment), 2)
    end = file.stream.read(_ZIP_END_BYTES)
    ends_the_file = end.startswith(b"PK\5\6") and int.from_bytes(end[-2:], "little") == len(archive.comment)
    first_offset = min((member.header_offset for member in archive.infolist()), default=0)
    # Some tools start an archive with a four-byte mark.
    if not ends_the_file or not 0 <= first_offset <= 4:
        raise _damaged()


def _member(archive: "ZipFile", wanted: str | None) -> "ZipInfo":
    files = [member for member in archive.infolist() if not _is_litter(member.filename)]
    chosen = files
    if wanted:
        chosen = [member for member in files if member.filename == wanted]
        chosen = chosen or [member for member in files if fnmatchcase(member.filename.lower(), wanted.lower())]
    if len(chosen) == 1:
        return chosen[0]
    if not files:
        raise Unacceptable("readable", "The zip holds no file. Ask the supplier to send it again.")
    remedy = f"`format.member` matches {len(chosen)} of them, and must match one."
    names = listed([member.filename for member in files])
    raise Unacceptable("readable", f"The zip holds {names}. {remedy if wanted else 'Name one in `format.member`.'}")


def _is_litter(path: str) -> bool:
    parts = path.replace("\\", "/").split("/")
    return parts[0] == "__MACOSX" or parts[-1] in ("", ".DS_Store")


_UNPACKERS: dict[str, Callable[[OpenFile], Iterator[bytes]]] = {
    "gz": partial(_within_limit, _gzip),
    "bz2": partial(_within_limit, _bzip2),
    "zst": partial(_within_limit, _zstandard),
    "zip": _zip,  # It states its size, and is held to that.
}
