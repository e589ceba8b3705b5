"""Searching one delivery for a person: what goes, what a person has to look at, and what cannot be searched."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO

from landing.bronze.convert import open_blocks
from landing.bronze.threads import in_threads
from landing.bronze.validate import RowValidator
from landing.ledger import Delivery, Part
from landing.manifest import Manifest, fold
from landing.privacy.records import Cells, RecordDigest, match
from landing.privacy.sought import Sought, may_hold
from landing.progress import Advance
from landing.raw.store import RawDamaged, verified_raw
from landing.readers import Block, OpenFile, Parse, Unacceptable
from landing.readers.containers import CONTAINERS, containers_around, seekable, unpacked
from landing.readers.containers.archives import choose_members, is_folder_or_metadata, read_zip_entry
from landing.readers.containers.member import as_stream, refusing_damage
from landing.readers.lines import too_long
from landing.storage import Store

_LINE_END = re.compile("\r\n?|\n")
_ANY_BYTE = "surrogateescape"
_UNSPLIT = "cannot be split into cells, and may hold the value"
_NOT_A_RECORD = "is not a record, and may hold the value"


@dataclass(frozen=True)
class Search:
    delivery: Delivery
    manifest: Manifest = field(hash=False)
    sought: tuple[Sought, ...]
    also: frozenset[int] = frozenset()
    """Lines that a person has said are to go."""


@dataclass
class Found:
    going: dict[int, int] = field(default_factory=dict)
    """By its first line, how many lines each thing that goes takes up."""
    records: int = 0
    """How many of those are records."""
    footer: set[int] = field(default_factory=set)
    """Those that are counted from the end of the file, where a blank line would not be."""
    unsure: dict[int, str] = field(default_factory=dict)
    """By line, why it may be the person's."""
    mentions: list[int] = field(default_factory=list)
    """Sound records of others that have the value in another column."""
    obstacle: str = ""
    """Why the delivery may hold the value in a place that no line stands for."""
    others: str = ""
    """The `RecordDigest` of the records that stay. Empty if the file cannot be read to its end."""

    @property
    def lines(self) -> tuple[int, ...]:
        """Every line that goes, in order."""
        return tuple(sorted({line + step for line, span in self.going.items() for step in range(span)}))

    def add(self, other: "Found") -> None:
        self.going |= other.going
        self.records += other.records
        self.unsure |= other.unsure
        self.mentions += other.mentions


def find(lake: Store, search: Search, advance: Advance) -> Found:
    """This runs in a worker."""
    try:
        with verified_raw(lake, search.delivery.raw) as stream:
            found = _Searcher(stream, search).find() if search.delivery.size_bytes else Found()
    except RawDamaged as damage:
        found = Found(obstacle=f"its raw copy {damage.cause}. Restore that from a backup")
    advance(search.delivery.size_bytes)
    return found


def digest_records(stream: BinaryIO, part: Part, manifest: Manifest, but: Collection[int] = ()) -> str:
    """Return the `RecordDigest` of a file without the records on these lines, or nothing if it cannot be read."""
    digest, parses = RecordDigest(), open_blocks(stream, part, manifest)[1]
    with suppress(Unacceptable), closing(in_threads(lambda parse: Cells(parse()), parses)) as blocks:
        for cells in blocks:
            digest.add(cells, but)
        return digest.result()
    return ""


class _Searcher:
    def __init__(self, stream: BinaryIO, search: Search) -> None:
        self._stream, self._search, self._found = stream, search, Found()
        self._delivery, self._manifest, self._sought = search.delivery, search.manifest, search.sought
        self._is_telling = any(each.is_distinctive for each in search.sought)
        self._first_record: int | None = None

    def find(self) -> Found:
        found, form = self._found, self._manifest.format
        if cause := self._read_records():
            self._search_unread(cause)
        elif form.type == "csv" and self._manifest.extra_columns == "keep":
            self._search_the_header()
        with suppress(Unacceptable):  # The file has been called unreadable then.
            found.obstacle = found.obstacle or self._search_the_archive()
        found.unsure = {line: why for line, why in found.unsure.items() if line not in found.going}
        found.mentions = [line for line in found.mentions if line not in found.unsure]
        return found

    def _read_records(self) -> str:
        """Search the records and the lines that are passed over. Return why that has not covered the file, if so."""
        found, digest, passed_over, extras = self._found, RecordDigest(), dict[int, str](), set[str]()

        def pass_over(number: int, text: str) -> None:
            if number in self._search.also or self._may_be_in_a_note(text):
                passed_over[number] = text

        part, last_record = self._delivery.parts[0], 0
        layout, parses = open_blocks(self._stream, part, self._manifest, on_passed_over=pass_over)
        try:
            with closing(in_threads(self._search_block, parses)) as blocks:
                for cells, in_block in blocks:
                    found.add(in_block)
                    digest.add(cells, in_block.going)
                    extras.update(map(fold, cells.block.extras))
                    if lines := _first_and_last(cells.block):
                        self._first_record, last_record = self._first_record or min(lines), max(lines)
        except Unacceptable:
            return "it cannot be read to its end"
        for number in passed_over:
            if number in self._search.also:
                found.going[number] = 1
                found.footer |= {number} if number > last_record and self._manifest.format.footer_rows else set()
            else:
                found.unsure[number] = _NOT_A_RECORD
        found.others = digest.result()
        present = extras | {fold(c.name) for c in self._manifest.columns if c.name not in layout.absent}
        is_lacking = "header" in self._delivery.failed and not all(each.names & present for each in self._sought)
        return "its header lacks the column" if is_lacking and not self._is_telling else ""

    def _may_be_in_a_note(self, text: str) -> bool:
        """A title or a trailer is full of dates and counts, so a short value has to be a whole word of it."""
        spelled = [each for each in self._sought if each.has_one_spelling]
        tests = (each.is_in(text) if each.is_distinctive else each.is_a_word_of(text) for each in spelled)
        return all(tests) if spelled else all(each.value in text for each in self._sought)

    def _search_block(self, parse: Parse) -> tuple[Cells, Found]:  # This runs in several threads.
        cells, found, also = Cells(block := parse()), Found(), self._search.also
        certain, likely, mentions = match(cells, self._sought, self._manifest)
        named = [at for line in also if line in block.lines[(at := int(block.lines.searchsorted(line))) : at + 1]]
        for at, text in zip(rows := sorted({*certain, *named}), block.texts(rows), strict=True):
            line, span = int(block.lines[at]), self._span(text)
            if span > 1 and "unambiguous" in self._delivery.failed and line not in also:
                found.unsure[line] = "has the value, but a stray quote may have joined other records to it"
            else:
                found.going[line] = span
        for row in block.broken:
            span = self._span(row.text)
            is_alone = self._is_telling and span == 1 and all(each.stands_alone_in(row.text) for each in self._sought)
            if is_alone or row.line in also:
                found.going[row.line] = span
            elif all(each.is_in(row.text) for each in self._sought):
                found.unsure[row.line] = _UNSPLIT
        found.records = len(found.going)
        for line in {*block.lines[likely].tolist()} - also:
            found.unsure[line] = "has the value in another letter case, among other text, or under a key of that name"
        unsound = self._unsound_lines(block) if mentions else set()
        for line in sorted({*block.lines[mentions].tolist()} - also):
            if line in unsound:
                found.unsure[line] = "has the value in another column, and its cells may have slipped"
            else:
                found.mentions.append(line)
        return cells, found

    def _span(self, text: str) -> int:
        return 1 + len(_LINE_END.findall(text)) if self._manifest.format.has_lines else 1

    def _unsound_lines(self, block: Block) -> set[int]:
        """Return the lines whose cells are not known to be in their columns: bad ones, or all of a rejected file."""
        if self._delivery.failed or not self._delivery.judged_in:
            return {*block.lines.tolist()}
        bad = RowValidator(self._manifest).validate(block).bad
        return set() if bad is None else {*bad["_source_line"].to_pylist()}

    def _open(self) -> OpenFile:
        self._stream.seek(0)
        return OpenFile(self._stream, self._delivery.id.file, self._delivery.size_bytes, self._manifest)

    def _search_unread(self, cause: str) -> None:
        """Search as plain text what could not be searched as records."""
        form = self._manifest.format
        holds = partial(may_hold, sought=self._sought, encoding=form.encoding)
        with suppress(Unacceptable, UnicodeError):
            if form.type not in ("parquet", "avro", "xlsx"):
                if not (self._search.also or holds(unpacked(self._open()))):
                    return
                # What is left once the lines are named may have the value in another encoding, or not be text at all.
                if form.has_lines and not holds(line.encode(form.encoding, _ANY_BYTE) for line in self._note_lines()):
                    return
        self._found.obstacle = f"{cause}, and may hold the value"

    def _note_lines(self) -> Iterator[str]:
        """Note each line that may hold the values and is not yet known, and yield the others."""
        found, known = self._found, {*self._found.lines}
        for number, line in (each for each in self._lines() if each[0] not in known):
            if number in self._search.also:
                found.going[number], found.records = 1, found.records + 1
            elif line.strip() and all(each.is_in(line.rstrip("\r\n")) for each in self._sought):
                found.unsure.setdefault(number, _UNSPLIT)
            else:
                yield line

    def _search_the_header(self) -> None:
        """Any text passes for the name of an extra column, such as a first record that was glued to the header."""
        for number, line in self._lines():
            if number == self._first_record:
                break
            if number not in self._found.going and self._may_be_in_a_note(line.rstrip("\r\n")):
                self._found.unsure[number] = _NOT_A_RECORD
                if number in self._search.also:
                    self._found.going[number] = 1

    def _lines(self) -> Iterator[tuple[int, str]]:
        limit = self._manifest.limits.record_size + len("\r\n")
        text = io.TextIOWrapper(as_stream(unpacked(self._open())), self._manifest.format.encoding, _ANY_BYTE, "")
        for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), 1):
            if len(line) > limit:
                raise too_long("A line", limit)
            yield number, line

    def _search_the_archive(self) -> str:
        """Return how the parts of a zip or a workbook that are not read may hold the value, if they may."""
        file, found, form = self._open(), self._found, self._manifest.format
        is_zip = containers_around(file) == [CONTAINERS[".zip"]]
        with suppress(zipfile.BadZipFile, NotImplementedError, RuntimeError):
            if is_zip:
                with zipfile.ZipFile(self._stream) as archive:
                    read = archive.infolist()[choose_members(archive.namelist(), form, "zip")[0]]
                    rest = [e for e in archive.infolist() if e is not read and not is_folder_or_metadata(e.filename)]
                    if self._any_may_hold(archive, rest):
                        return "another file in the zip may hold the value"
            if form.type == "xlsx" and self._is_telling and not (found.going or found.unsure or found.mentions):
                with seekable(self._open()) as stream, zipfile.ZipFile(stream) as book:
                    if self._any_may_hold(book, [e for e in book.infolist() if e.filename.endswith((".xml", ".rels"))]):
                        return "the workbook has the value outside the records that are read"
            return ""
        return "a part of the zip cannot be read, and may hold the value"

    def _any_may_hold(self, archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo]) -> bool:
        contents = (refusing_damage(read_zip_entry(archive, entry)) for entry in entries)
        try:
            return any(may_hold(pieces, self._sought, self._manifest.format.encoding) for pieces in contents)
        except Unacceptable:
            return True


def _first_and_last(block: Block) -> list[int]:
    return [*block.lines[:1].tolist(), *block.lines[-1:].tolist(), *(row.line for row in block.broken)]
