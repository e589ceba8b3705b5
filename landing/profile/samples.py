"""Detects the format and encoding of sample files, and reads them with the real readers."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from landing import readers, shown
from landing.bronze.wide import over_blocks
from landing.errors import Refused
from landing.manifest import Manifest
from landing.profile.foreign import binary_kind, record_kind, text_kind
from landing.raw.discover import as_text
from landing.readers import Block, OpenFile, Unacceptable
from landing.readers.containers import CONTAINERS, SHORT_ENDINGS, Unpacked, containers_around, seekable, unpacked
from landing.readers.containers.kinds import PGP
from landing.readers.decode import decoded
from landing.readers.json.records import is_json
from landing.readers.workbook.kinds import type_of

Keys = dict[str, Any]
"""Part of a manifest, as it will be written."""

T = TypeVar("T")

_MAGIC = {b"PAR1": "parquet", b"PARE": "parquet", b"Obj\x01": "avro"}
_MAY_BE_A_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x09\x00", b"\x09\x02", b"\x09\x04", b"\x09\x08")
_ENDING = re.compile(rf"(?:\.[a-z][a-z0-9]{{0,7}})?(?:{'|'.join(map(re.escape, [*CONTAINERS, *SHORT_ENDINGS]))})*$")
_XML = re.compile(rb"<\?xml|<!--|<!DOCTYPE|<[\w:.-]+(?:\s[^<>]*)?>\s*<|<[\w:.-]+\s+xmlns")
_GLUED = re.compile(rb'\}\s*\{\s*"|^\{\s*"[^"]*"\s*:\s*\[\s*$')
_LINES_LOOKED_AT = 50
_DETECTION_BYTES = 256 << 10
# What exports are written in. Among all its code pages, the library often finds an odd one that fits a short text too.
_ENCODINGS = (
    "cp1252 cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 cp932 cp949 euc_jp gb18030 big5 koi8_r "
    "utf_16 utf_16_le utf_16_be utf_32"
)
# Short texts mislead the library. These are the signs of cp1252 for euro, pound and yen, and its ³, ¹, ¿ and the like.
_CURRENCY_ONLY = re.compile(rb"(?:[\x01-\x7f]|(?<![A-Za-z\x80-\xff])[\x80\xa3\xa5](?![A-Za-z\x80-\xff]))++")
_SIGN_IN_A_WORD = re.compile(rb"[a-z][\xb3\xb9\xbe\xbf][a-z]")


def reading_manifest(
    format: Keys, columns: Iterable[Keys] = ({"name": "_", "optional": True},), **keys: Any
) -> Manifest:
    """Return a temporary manifest that serves only to read the samples."""
    return Manifest.model_validate({"source": "s", "files": "*", "format": format, "columns": [*columns], **keys})


def ending_of(name: str) -> str:
    return next(_ENDING.finditer(name.lower()))[0]


class Known(NamedTuple):
    """What the user has said of the samples. The rest is worked out."""

    encoding: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    copybook: Path | None = None


class Stub(NamedTuple):
    """The start of a manifest, which names a source and says how to reach it."""

    manifest: Manifest
    """With stand-ins for the keys that are still to be drafted."""
    keys: Keys
    """As they are written. The draft keeps them all."""
    columns: dict[str, Keys]
    """Those that the server gives beside the samples' own."""


@dataclass(frozen=True)
class Sample:
    path: Path
    member: str = ""
    """The file to read, if the sample is an archive of several."""
    copy: IO[bytes] | None = None
    """That member's content. Without it, a tar would be read from its start for each look at each member."""

    @property
    def name(self) -> str:
        """The path as text that can be shown, with any bytes that are not UTF-8 spelled out, and the member."""
        return as_text(str(self.path)) + (f", member {shown.names([self.member])}" if self.member else "")

    @property
    def ending(self) -> str:
        """The name's ending in lower case, with those of its containers, such as `.csv.gz`."""
        return ending_of(self.member or self.path.name)

    @contextmanager
    def open(self, manifest: Manifest) -> Iterator[OpenFile]:
        """Open the sample for a reader, and turn the reader's refusal into `Refused`.

        No title or footer is refused for being a valid record, since the columns have no types yet.
        """
        with Unpacked(self.copy) if self.copy else self.path.open("rb") as stream:
            size_bytes = stream.size_bytes if isinstance(stream, Unpacked) else self.path.stat().st_size
            name = self.member or as_text(str(self.path))
            try:
                yield OpenFile(stream, name, size_bytes, manifest, fits=lambda cells: False)
            except Unacceptable as error:
                raise Refused(f"{self.name}: {error}") from None

    def read(self, manifest: Manifest, work: Callable[[Block], T]) -> Iterator[T]:
        """Yield `work` of each block, as far as the file can be read. The draft's check reports any refusal later."""
        try:
            with self.open(manifest) as file:
                yield from over_blocks(lambda parse: work(parse()), readers.read(file), manifest)
        except Refused:
            return

    def opening(self) -> bytes:
        """Return the first bytes of the content, outside its containers."""
        with self.open(reading_manifest({})) as file:
            return next(unpacked(file), b"")

    def is_pgp(self) -> bool:
        with self.open(reading_manifest({})) as file:
            return PGP in containers_around(file)

    def text_opening(self, encoding: str) -> bytes:
        """Return the start of the text as UTF-8."""
        with self.open(reading_manifest({"encoding": encoding})) as file:
            return next(decoded(file), b"").lstrip()

    def binary_type(self, encoding: str | None) -> str | None:
        """Return the `format.type` that the first bytes show, or None for text. Refuse any other sample."""
        opening = self.opening()
        if not opening.strip():
            raise Refused(f"{self.name} is empty, so there is nothing to profile. Name a sample that has rows.")
        if opening.startswith(_MAY_BE_A_WORKBOOK):
            with self.open(reading_manifest({"type": "xlsx"})) as file, seekable(file) as stream:
                if type := type_of(stream):
                    return type
        if opening[:4] not in _MAGIC:
            self.refuse_as(binary_kind(opening) or (None if encoding else record_kind(opening)))
        return _MAGIC.get(opening[:4])

    def refuse_as(self, kind: str | None) -> None:
        """Refuse the sample if it was found to be of a kind that cannot be drafted."""
        if kind:
            raise Refused(f"{self.name} cannot be drafted. It is {kind}")

    def text_type(self, encoding: str) -> str:
        """Return the `format.type` of a text sample, going by its first characters and its name."""
        opening = self.text_opening(encoding)
        self.refuse_as(text_kind(opening.decode()))
        if _XML.match(opening):
            return "xml"
        if self.ending.startswith((".jsonl", ".ndjson")):
            return "jsonl"
        if re.match(rb'(?:null\s+)*\{\s*["}]', opening):
            return "jsonl" if _has_an_object_a_line(opening) else "json"
        return "json" if re.match(rb"\[\s*[]{]", opening) or self.ending.startswith(".json") else "csv"

    def is_utf8(self) -> bool:
        with self.open(reading_manifest({})) as file:
            try:
                return all(decoded(file))
            except Unacceptable:
                return False

    def is_ascii(self) -> bool:
        with self.open(reading_manifest({})) as file:
            return all(chunk.isascii() for chunk in unpacked(file))

    def has_a_byte_order_mark(self) -> bool:
        """Return whether the text starts with the mark of UTF-16, and has the NULs that bear it out."""
        with self.open(reading_manifest({})) as file:
            start = bytes(next(iter(unpacked(file)), b"")[:1024])
        return start.startswith((b"\xff\xfe", b"\xfe\xff")) and b"\0" in start

    def likely_encoding(self) -> str:
        from charset_normalizer import from_bytes

        usual, lines = _ENCODINGS.split(), self._non_ascii_lines()
        if b"\0" not in lines and _CURRENCY_ONLY.fullmatch(lines):
            return "cp1252"
        if _SIGN_IN_A_WORD.search(lines):
            usual.remove("cp1252")
        matches = from_bytes(lines, cp_isolation=usual)
        if (best := matches.best()) is None:
            raise Refused(
                f"{self.name} is not UTF-8, nor like text in another usual encoding. Name it with --encoding. If it "
                "has binary records, give their layout with --copybook."
            )
        # The library breaks a tie by the alphabet, which puts cp1250 before the far more usual cp1252.
        tied = [match for match in matches if (match.chaos, match.coherence) == (best.chaos, best.coherence)]
        names = {name for match in tied for name in match.could_be_from_charset}
        return next((name for name in usual if name in names), best.encoding).replace("_", "-")

    def _non_ascii_lines(self) -> bytes:
        """Return the bytes to detect the encoding from: the lines that are not ASCII, however far down they are.

        For UTF-16, which shows by its NULs, it is the start of the file.
        """
        lines = b""
        with self.open(reading_manifest({})) as file:
            for index, chunk in enumerate(unpacked(file)):
                if not index and b"\0" in chunk[:1024]:
                    return chunk[:_DETECTION_BYTES]
                if len(lines) < _DETECTION_BYTES and not chunk.isascii():
                    # A chunk may start or end inside a character.
                    whole = chunk.splitlines(keepends=True)[
                        bool(index) : -1 if len(chunk) >= file.block_bytes else None
                    ]
                    lines += b"".join(line for line in whole if not line.isascii())
        return lines[: lines.rfind(b"\n", 0, _DETECTION_BYTES) + 1 or None] if len(lines) > _DETECTION_BYTES else lines


def _has_an_object_a_line(opening: bytes) -> bool:
    """Return whether most of the first lines are each a whole JSON value, so that a broken one is only a bad row."""
    lines = [line for line in opening.split(b"\n", _LINES_LOOKED_AT)[:_LINES_LOOKED_AT] if line.strip()]
    whole = [line for line in lines if line.startswith((b"{", b"null")) and is_json(line)]
    if len(lines) > 1 and lines[1].lstrip().startswith(b'"'):
        return False
    return 2 * len(whole) >= len(lines) and not any(map(_GLUED.search, set(lines) - set(whole)))
