"""Archives, which hold named files, and the choice of the members to read."""

import copy
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from typing import IO, TYPE_CHECKING

from landing import shown
from landing.manifest import Format
from landing.readers.base import OpenFile, Unacceptable
from landing.readers.containers.compression import decompress_frames, decompress_zstandard
from landing.readers.containers.member import Member, check_expansion, damaged_archive, pieces_of
from landing.readers.spill import seekable_copy

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_ZIP_END_BYTES = 22
_LZMA_MEMORY_BYTES = 300 << 20


def choose_members(paths: Sequence[str], format: Format, kind: str) -> list[int]:
    """Return the indices of the paths to read: the archive's only file, or the one that `format.member` names.

    `kind` is what messages call the archive, such as "zip".
    """
    chosen = files = [index for index, path in enumerate(paths) if not is_folder_or_metadata(path)]
    if wanted := format.member:
        chosen = [index for index in files if paths[index] == wanted]
        chosen = chosen or [index for index in files if fnmatchcase(paths[index].lower(), wanted.lower())]
    if len(chosen) == 1:
        return chosen
    if not files:
        raise Unacceptable("readable", f"The {kind} holds no file. Ask the supplier to send it again.")
    remedy = f"`format.member` matches {len(chosen)} of them, and must match one."
    names = shown.names([paths[index] for index in files])
    raise Unacceptable("readable", f"The {kind} holds {names}. {remedy if wanted else 'Name one in `format.member`.'}")


def is_folder_or_metadata(path: str) -> bool:
    parts = path.replace("\\", "/").split("/")
    return parts[0] == "__MACOSX" or parts[-1] in ("", ".DS_Store")


def open_zip(stream: IO[bytes], file: OpenFile) -> Iterator[Member]:
    import zipfile

    with seekable_copy(stream) as whole, _refusing_zip_errors(), zipfile.ZipFile(whole) as archive:
        _check_zip_end(archive, whole)
        chosen = [archive.infolist()[at] for at in choose_members(archive.namelist(), file.manifest.format, "zip")]
        if any(entry.flag_bits & 1 for entry in chosen):
            raise Unacceptable("readable", "The zip is encrypted. Ask the supplier to send it without a password.")
        check_expansion(sum(entry.file_size for entry in chosen), file)  # No entry may give more than it states.
        for entry in chosen:
            yield Member(entry.filename, _refusing_entry(archive, entry))


@contextmanager
def _refusing_zip_errors() -> Iterator[None]:
    import lzma
    import zipfile

    try:
        yield
    except (zipfile.BadZipFile, lzma.LZMAError):
        raise damaged_archive() from None
    except NotImplementedError:
        message = "The zip is packed by a method that cannot be read. Ask the supplier to use Deflate."
        raise Unacceptable("readable", message) from None


def _refusing_entry(archive: "ZipFile", entry: "ZipInfo") -> Iterator[bytes]:
    with _refusing_zip_errors():
        yield from read_zip_entry(archive, entry)


def read_zip_entry(archive: "ZipFile", entry: "ZipInfo") -> Iterator[bytes]:
    """Yield an entry's content in bounded pieces. Damage raises `Unacceptable`, or the errors that `zipfile` would."""
    import zipfile

    if entry.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, getattr(zipfile, "ZIP_ZSTANDARD", None)):
        yield from _decompress_entry(archive, entry)
    else:
        with archive.open(entry) as content:
            yield from pieces_of(content)


def _decompress_entry(archive: "ZipFile", entry: "ZipInfo") -> Iterator[bytes]:
    """Yield a bzip2, LZMA or Zstandard entry in bounded pieces, and check its size and CRC.

    `zipfile` would unpack all that it has read of such an entry at once, which can be gigabytes.
    """
    import bz2
    import lzma
    import zipfile

    stored = copy.copy(entry)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, entry.compress_size
    del stored.CRC  # It is the CRC of the unpacked content, so it is checked below.
    size_bytes = crc = 0
    with archive.open(stored) as packed:
        if entry.compress_type == zipfile.ZIP_BZIP2:
            pieces = decompress_frames(packed, bz2.BZ2Decompressor)
        elif entry.compress_type == zipfile.ZIP_LZMA:
            # An .lzma file starts with the same five bytes of settings, then the size unless an end mark follows.
            size = b"\xff" * 8 if entry.flag_bits & 2 else entry.file_size.to_bytes(8, "little")
            new = partial(lzma.LZMADecompressor, lzma.FORMAT_ALONE, _LZMA_MEMORY_BYTES)
            pieces = decompress_frames(packed, new, packed.read(9)[4:] + size)
        else:
            pieces = decompress_zstandard(packed)
        for piece in pieces:
            size_bytes, crc = size_bytes + len(piece), zlib.crc32(piece, crc)
            if size_bytes > entry.file_size:
                break
            yield piece
    if (size_bytes, crc) != (entry.file_size, entry.CRC):
        raise zipfile.BadZipFile


def _check_zip_end(archive: "ZipFile", stream: IO[bytes]) -> None:
    """Refuse bytes after the zip's end record, and another archive before the zip.

    `zipfile` searches backwards for the end record, so it overlooks both.
    """
    stream.seek(-_ZIP_END_BYTES - len(archive.comment), 2)
    end = stream.read(_ZIP_END_BYTES)
    ends_the_file = end.startswith(b"PK\5\6") and int.from_bytes(end[-2:], "little") == len(archive.comment)
    first_offset = min((entry.header_offset for entry in archive.infolist()), default=0)
    # Some tools start an archive with a four-byte mark.
    if not ends_the_file or not 0 <= first_offset <= 4:
        raise damaged_archive()
