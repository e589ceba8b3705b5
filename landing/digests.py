"""Checksums of stored bytes. XXH3-128 is a delivery's checksum; SHA-256 is the seal that resists tampering."""

import io
from functools import partial
from typing import Any, BinaryIO

import xxhash
from cryptography.hazmat.primitives import hashes
from msgspec import Struct

CHUNK_BYTES = 1 << 20

_XXHASH: dict[str, Any] = {"xxh32": xxhash.xxh32, "xxh64": xxhash.xxh64, "xxh3": xxhash.xxh3_64}
_CRYPTOGRAPHIC: dict[str, Any] = {
    "md5": hashes.MD5,
    "sha1": hashes.SHA1,
    "sha224": hashes.SHA224,
    "sha384": hashes.SHA384,
    "sha512": hashes.SHA512,
    "sha512-224": hashes.SHA512_224,
    "sha512-256": hashes.SHA512_256,
    "sha3-224": hashes.SHA3_224,
    "sha3-256": hashes.SHA3_256,
    "sha3-384": hashes.SHA3_384,
    "sha3-512": hashes.SHA3_512,
    "sm3": hashes.SM3,
    "blake2b": partial(hashes.BLAKE2b, 64),
    "blake2s": partial(hashes.BLAKE2s, 32),
}


class Content(Struct, frozen=True, gc=False):
    """Two files are the same only if all three agree."""

    size_bytes: int
    xxh128: str
    sha256: str


class Digester:
    def __init__(self, known_sha256: str = "") -> None:
        """A SHA-256 that is known is not worked out again."""
        self.size_bytes, self._known_sha256 = 0, known_sha256
        self._xxh128 = xxhash.xxh3_128()
        self._sha256 = hashes.Hash(hashes.SHA256())

    def update(self, data: bytes) -> None:
        self.size_bytes += len(data)
        self._xxh128.update(data)
        if not self._known_sha256:
            self._sha256.update(data)

    def content(self) -> Content:
        """Of the bytes so far; more may follow."""
        seal = self._known_sha256 or self._sha256.copy().finalize().hex()
        return Content(self.size_bytes, self._xxh128.hexdigest(), seal)


def sha256(data: bytes | memoryview) -> str:
    state = hashes.Hash(hashes.SHA256())
    state.update(data)
    return state.finalize().hex()


def digest(stream: BinaryIO) -> Content:
    return DigestingReader(stream).content()


def other_digest(stream: BinaryIO, algorithm: str) -> str:
    """Return a sum that only suppliers use, by one of the algorithms named above."""
    state: Any = _XXHASH[algorithm]() if algorithm in _XXHASH else hashes.Hash(_CRYPTOGRAPHIC[algorithm]())
    while chunk := stream.read(CHUNK_BYTES):
        state.update(chunk)
    return str(state.hexdigest() if algorithm in _XXHASH else state.finalize().hex())


class DigestingReader(io.BufferedIOBase):
    """Digests a stream while someone else reads it, so that a file read from start to end is fetched only once."""

    def __init__(self, stream: BinaryIO, known_sha256: str = "") -> None:
        self._stream = stream
        self._digester = Digester(known_sha256)

    def content(self) -> Content:
        """Of the whole stream. Reads whatever has not yet been read in order."""
        self._stream.seek(self._digester.size_bytes)
        while self.read(CHUNK_BYTES):
            pass
        return self._digester.content()

    def read(self, size: int | None = -1, /) -> bytes:
        seen = self._digester.size_bytes - self._stream.tell()
        data = self._stream.read(-1 if size is None else size)
        if 0 <= seen < len(data):
            self._digester.update(data[seen:])
        return data

    def read1(self, size: int = -1, /) -> bytes:
        return self.read(CHUNK_BYTES if size < 0 else size)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
