"""Searching one delivery for a person: what goes, what someone has to look at, and what cannot be searched."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import BinaryIO

from landing.bronze.convert import open_blocks
from landing.bronze.opening import first_records, opening_of
from landing.bronze.threads import in_threads
from landing.bronze.validate import RowValidator
from landing.ledger import Delivery
from landing.manifest import Manifest, fold
from landing.privacy.proof import RecordDigest, digest_records
from landing.privacy.records import Cells, match
from landing.privacy.sought import Sought, may_hold
from landing.privacy.unsplit import MOST_PIECES, could_be_several, pieces_beside
from landing.privacy.wrappings import search_wrappings
from landing.progress import Advance
from landing.raw.store import RawDamaged, verified_raw
from landing.readers import Block, OpenFile, Parse, Unacceptable
from landing.readers.containers import unpacked
from landing.readers.containers.member import as_stream
from landing.readers.lines import too_long
from landing.storage import Store

_LINE_END = re.compile("\r\n?|\n")
_ANY_BYTE = "surrogateescape"
_UNSPLIT = "cannot be split into cells, and may hold the value"
_NOT_A_RECORD = "is not a record, and may hold the value"


@dataclass(frozen=True)
class Search:
    delivery: Delivery
    manifests: tuple[Manifest, ...] = field(hash=False)
    """The one that reads most of it, and then each that has read it in another way for rows that are in the lake."""
    sought: tuple[Sought, ...]
    is_declared: bool
    """The source has the columns. Otherwise only its extra columns and its JSON can have them."""
    also: frozenset[int] = frozenset()
    """Lines that a person has said are to go."""


@dataclass
class Found:
    going: dict[int, int] = field(default_factory=dict)
    """By its first line, how many lines each thing that goes takes up."""
    notes: set[int] = field(default_factory=set)
    """Those that are no records, such as a title."""
    footer: set[int] = field(default_factory=set)
    """Those notes that are counted from the end of the file, where a blank line would not be."""
    unsure: dict[int, str] = field(default_factory=dict)
    """By line, why it may be the person's."""
    pieces: set[int] = field(default_factory=set)
    """Those of them that only a line which goes points to, so that it has to wait for them."""
    mentions: list[int] = field(default_factory=list)
    """Sound records of others that have the value in another column."""
    obstacle: str = ""
    """Why the delivery may hold the value in a place that no line stands for."""
    others: str = ""
    """The `RecordDigest` of the records that stay. Empty if the file cannot be read to its end."""
    opening: str = ""
    has_the_columns: bool = False

    @property
    def records(self) -> int:
        return len(self.going) - len(self.notes)

    @property
    def lines(self) -> tuple[int, ...]:
        """Every line that goes, in order."""
        return tuple(sorted({line + step for line, span in self.going.items() for step in range(span)}))

    def add(self, other: "Found") -> None:
        self.going |= other.going
        self.unsure |= other.unsure
        self.pieces |= other.pieces
        self.mentions += other.mentions
        self.obstacle = self.obstacle or other.obstacle


def find(lake: Store, search: Search, advance: Advance) -> Found:
    """This runs in a worker."""
    try:
        with verified_raw(lake, search.delivery.raw) as stream:
            found = _find(stream, search) if search.delivery.size_bytes else Found()
    except RawDamaged as damage:
        found = Found(obstacle=f"its raw copy {damage.cause}. Restore that from a backup")
    advance(search.delivery.size_bytes)
    return found


def _find(stream: BinaryIO, search: Search) -> Found:
    found, *others = (_Searcher(stream, search, manifest).find() for manifest in search.manifests)
    going = {**found.going}
    for other in others:
        found.add(other)
    if found.others and found.going != going:
        digest = digest_records(stream, search.delivery.parts[0], search.manifests[0], found.going)
        assert digest
        found.others, found.notes = digest.result(), found.going.keys() - digest.left_out
    gone = {*found.lines}
    found.unsure = {line: why for line, why in found.unsure.items() if line not in gone}
    found.mentions = sorted({*found.mentions} - gone - found.unsure.keys())
    return found


class _Searcher:
    """Searches a delivery as one manifest reads it."""

    def __init__(self, stream: BinaryIO, search: Search, manifest: Manifest) -> None:
        self._stream, self._search, self._manifest, self._found = stream, search, manifest, Found()
        self._delivery, self._sought = search.delivery, search.sought
        self._is_telling = any(each.is_distinctive for each in search.sought)
        self._is_in_doubt = "unambiguous" in search.delivery.failed
        self._first_record: int | None = None

    def find(self) -> Found:
        found, form = self._found, self._manifest.format
        if cause := self._read_records():
            self._search_unread(cause)
        elif self._is_in_doubt and form.has_lines:  # Read in the other way, any line may be the person's.
            for _ in self._note_lines(
                self._may_be_in_a_note, "may hold the value, if the file is read in its other way"
            ):
                pass
        elif self._is_in_doubt and form.type == "json" and not all(each.text.isascii() for each in self._sought):
            self._search_unread("its encoding is in doubt")
        elif form.type == "csv" and self._manifest.extra_columns == "keep":
            self._search_the_header()
        if found.others and not found.obstacle:
            is_in_records = bool(found.going or found.unsure or found.mentions)
            found.obstacle = search_wrappings(self._open(), self._sought, is_in_records=is_in_records)
        return found

    # As records

    def _read_records(self) -> str:
        """Search the records and the lines that are passed over. Return why that has not covered the file, if so."""
        found, digest, passed_over, extras = self._found, RecordDigest(), list[int](), set[str]()
        last_record, first_two, texts, broken = 0, list[int](), dict[int, str](), dict[int, str]()

        def pass_over(number: int, text: str) -> None:
            passed_over.extend([number] * (number in self._search.also or self._may_be_in_a_note(text)))

        self._stream.seek(0)
        layout, parses = open_blocks(self._stream, self._delivery.parts[0], self._manifest, on_passed_over=pass_over)
        try:
            with closing(in_threads(self._search_block, parses)) as blocks:
                for cells, in_block, going_texts in blocks:
                    found.add(in_block)
                    digest.add(cells, in_block.going)
                    extras.update(map(fold, (block := cells.block).extras))
                    first_two += first_records(block) if len(first_two) < 2 else ()
                    self._is_in_doubt |= bool(block.doubts)
                    texts, broken = texts | going_texts, broken | {row.line: row.text for row in block.broken}
                    self._note_pieces(texts, broken)
                    if lines := [*block.lines[:1].tolist(), *block.lines[-1:].tolist(), *broken]:
                        self._first_record, last_record = self._first_record or min(lines), max(lines)
                    texts, broken = (
                        {n: t for n, t in each.items() if n > last_record - MOST_PIECES} for each in (texts, broken)
                    )
        except Unacceptable:
            return "it cannot be read to its end"
        for number in passed_over:
            found.unsure[number] = _NOT_A_RECORD
            if number in self._search.also:
                found.going[number] = 1
                found.notes.add(number)
                found.footer |= {number} if number > last_record and self._manifest.format.footer_rows else set()
        self._is_in_doubt |= bool(layout.doubts)
        present = extras | {fold(c.name) for c in self._manifest.columns if c.name not in layout.absent}
        found.others, found.opening = digest.result(), opening_of(first_two)
        found.has_the_columns = all(each.names & present for each in self._sought)
        is_lacking = "header" in self._delivery.failed and self._search.is_declared and not found.has_the_columns
        return "its header lacks the column" if is_lacking and not self._is_telling else ""

    def _search_block(self, parse: Parse) -> tuple[Cells, Found, dict[int, str]]:
        """Return also the text of each record that goes. This runs in several threads."""
        cells, found, also, texts = Cells(block := parse(), self._manifest), Found(), self._search.also, {}
        certain, likely, mentions = match(cells, self._sought, self._manifest)
        named = [at for line in also if line in block.lines[(at := int(block.lines.searchsorted(line))) : at + 1]]
        for at, text in zip(rows := sorted({*certain, *named}), block.texts(rows), strict=True):
            line, span = int(block.lines[at]), self._span(text)
            if span > 1 and (block.doubts or "unambiguous" in self._delivery.failed) and line not in also:
                found.unsure[line] = "has the value, but a stray quote may have joined other records to it"
            else:
                found.going[line], texts[line] = span, text
        for line, text, _ in block.broken:
            is_alone = self._is_telling and all(each.stands_alone_in(text) for each in self._sought)
            is_one = is_alone and self._span(text) == 1 and not could_be_several(text, self._sought, self._manifest)
            if is_one or line in also:
                found.going[line], texts[line] = self._span(text), text
            elif is_alone:
                found.unsure[line] = "has the value, but cannot be split, and may hold other people's records too"
            elif all(each.is_in(text) for each in self._sought):
                found.unsure[line] = _UNSPLIT
        for line in block.lines[likely].tolist():
            found.unsure.setdefault(
                line, "has the value in another form, among other text, or under a key of that name"
            )
        unsound = self._unsound_lines(block) if mentions else set()
        for line in block.lines[mentions].tolist():
            if line in unsound:
                found.unsure[line] = "has the value in another column, and its cells may have slipped"
            else:
                found.mentions.append(line)
        return cells, found, texts

    def _note_pieces(self, going: dict[int, str], broken: dict[int, str]) -> None:
        for line, text in going.items() if broken and self._manifest.format.has_lines else ():
            for other in pieces_beside(line, text, broken, self._sought, self._manifest):
                self._found.unsure.setdefault(
                    other, f"cannot be split, and may be a piece of the record on line {line}"
                )
                self._found.pieces.add(other)

    def _span(self, text: str) -> int:
        return 1 + len(_LINE_END.findall(text)) if self._manifest.format.has_lines else 1

    def _unsound_lines(self, block: Block) -> set[int]:
        """Return the lines whose cells are not known to be in their columns: bad ones, or all of a rejected file."""
        if self._delivery.failed or not self._delivery.judged_in:
            return {*block.lines.tolist()}
        bad = RowValidator(self._manifest).validate(block).bad
        return set() if bad is None else {*bad["_source_line"].to_pylist()}

    # As plain text

    def _may_be_in_a_note(self, text: str) -> bool:
        """A title or a trailer is full of dates and counts, so a short value has to be a whole word of it."""
        spelled = [each for each in self._sought if each.has_one_spelling]
        tests = (each.is_in(text) if each.is_distinctive else each.is_a_word_of(text) for each in spelled)
        return all(tests) if spelled else all(each.value in text for each in self._sought)

    def _may_be_in_a_record(self, text: str) -> bool:
        return bool(text.strip()) and all(each.is_in(text) for each in self._sought)

    def _search_unread(self, cause: str) -> None:
        form = self._manifest.format
        holds = partial(may_hold, sought=self._sought, encoding=form.encoding)
        with suppress(Unacceptable, UnicodeError):
            if form.type not in ("parquet", "avro", "xlsx"):
                if not (self._search.also or holds(unpacked(self._open()))):
                    return
                # What is left once the lines are named may have the value in another encoding, or not be text at all.
                rest = self._note_lines(self._may_be_in_a_record, _UNSPLIT)
                if form.has_lines and not holds(line.encode(form.encoding, _ANY_BYTE) for line in rest):
                    return
        self._found.obstacle = f"{cause}, and may hold the value"

    def _note_lines(self, may_hold_it: Callable[[str], bool], why: str) -> Iterator[str]:
        """Note each line that may hold the values and does not go already, and yield the others."""
        found, known, encoding = self._found, {*self._found.lines}, self._manifest.format.encoding
        for number, line in (each for each in self._lines() if each[0] not in known):
            text = line.rstrip("\r\n")
            if number in self._search.also:
                found.going[number] = 1
            elif any(map(may_hold_it, {text, text.encode(encoding, _ANY_BYTE).decode(errors="replace")})):
                found.unsure.setdefault(number, why)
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
                    self._found.notes.add(number)

    def _lines(self) -> Iterator[tuple[int, str]]:
        limit = self._manifest.limits.record_size + len("\r\n")
        text = io.TextIOWrapper(as_stream(unpacked(self._open())), self._manifest.format.encoding, _ANY_BYTE, "")
        for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), 1):
            if len(line) > limit:
                raise too_long("A line", limit)
            yield number, line

    def _open(self) -> OpenFile:
        self._stream.seek(0)
        return OpenFile(self._stream, self._delivery.id.file, self._delivery.size_bytes, self._manifest)
