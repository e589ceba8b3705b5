"""What every reader hands to typing: blocks of text cells, each row with its place in the file.

A reader is one function, `read(file: OpenFile) -> Iterator[Parse]`. Its iterator is advanced by one thread, and
should do there only what must be done in order, such as cutting bytes at record ends. Each `Parse` that it yields
may be called in any thread, at any later time, and gives the next block of the file.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import TYPE_CHECKING, BinaryIO, Literal, NamedTuple

from landing.digests import Content
from landing.manifest import Manifest

if TYPE_CHECKING:  # An idle run imports this module, and should not pay for these.
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

    from landing.readers.encoded import Encoded

BLOCK_BYTES = 4 << 20
LONG_BLOCK_ROWS = 1024
"""In a block of fewer rows, each call costs more than the cells do."""

PassedOver = Literal["above", "ignored", "footer"]
"""Where a line that is not a record stands: before the records, among them, or after them."""


class Unacceptable(Exception):
    """Raised when the file's own content stops the reading. The pipeline turns it into a failed fact.

    Never raise it for a fault of the machine or the program: those pass through, so that the delivery is tried again.

    The message gives the place, the cause and the manifest key that settles it. Text from the file gets into it only
    through `landing.shown`, and a library's error text never does.
    """

    def __init__(self, fact: Literal["readable", "header", "structure", "types", "row_count"], message: str) -> None:
        super().__init__(message)
        self.fact = fact


class Doubt(NamedTuple):
    """A second way to read a file, which would give other rows. It holds the delivery, and changes no reading."""

    kind: str
    """Of one kind in a file, only the first is reported."""
    message: str
    """The place, both readings and the key that settles it. A cell gets here only through `Column.show`."""
    can_be_accepted: bool = True
    """False where the plain reading is known to be wrong, so that only the manifest can settle it."""


class BrokenRow(NamedTuple):
    """A record that could not be split into the manifest's columns."""

    line: int
    text: str
    """The exact record, without its line end."""
    cause: str
    """Cause and remedy, as sentences, with no place and nothing from the record."""


@dataclass
class Block:
    """Some consecutive records of a file, split into columns of text but not yet typed."""

    lines: NDArray[np.int64]
    """For each row, the line (from 1) on which it starts; the sheet row or record number in other formats."""
    cells: dict[str, pa.Array]
    """A `pa.string()` array for each of `manifest.file_columns` that the file has; `native` ones in their own type.

    A null is a value that the file itself says is absent. A column that is left out is all null.
    """
    texts: Callable[[Sequence[int]], list[str]]
    """The exact text, without line end, of the rows at these indices. Called only for bad or traced rows."""
    extras: dict[str, pa.Array] = field(default_factory=dict)
    """Under `extra_columns: keep`, the other columns as text, by the name in the file."""
    plain: dict[str, pa.Array] = field(default_factory=dict)
    """For each column, a boolean array without nulls that marks the cells which the file itself had typed.

    The reader writes such a cell (a workbook's date in a date column, a JSON number in a decimal column) in the
    built-in spelling, so `formats`, `format.decimal`, `format.thousands` and `true_values` do not apply to it.
    """
    broken: list[BrokenRow] = field(default_factory=list)
    """The records that could not be split, in line order. They are not among the rows."""
    doubts: list[Doubt] = field(default_factory=list)
    record_lines: int = 0
    """How many lines the rows and the broken rows take up. It is 0 in a format that has no lines."""
    blank_lines: int = 0
    """How many lines hold no value, or match `format.ignore`. It is 0 in a format that has no lines."""
    table: str = ""
    """The table of the source that its rows belong to. It is empty for a source of one table."""
    member: str = ""
    """Under `format.members`, the file that its rows come from. Readers need not set it."""
    parent_lines: NDArray[np.int64] | None = None
    """For each row of a table that has a `parent`, the line of the record that it belongs to."""

    added: dict[str, pa.Array] = field(default_factory=dict)
    """For a table's changes, the typed columns that bronze adds."""
    _encoded: dict[str, Encoded | None] = field(default_factory=dict, init=False, repr=False, compare=False)

    def encoded(self, name: str) -> Encoded | None:
        """Return a column as its distinct cells, if they are few. Call it only once the cells are final."""
        if len(self.lines) < LONG_BLOCK_ROWS:
            return None
        if name not in self._encoded:
            from landing.readers.encoded import encode

            self._encoded[name] = encode(self.cells[name])
        return self._encoded[name]

    def without(self, rows: Sequence[int], cause: str = "") -> Block:
        """Return the block without the rows at these indices. With a `cause`, they become broken rows."""
        import numpy as np

        kept = np.delete(np.arange(len(self.lines)), rows)
        cells, extras, plain = ({n: a.take(kept) for n, a in d.items()} for d in (self.cells, self.extras, self.plain))
        broken = map(BrokenRow, self.lines[rows].tolist(), self.texts(rows), repeat(cause)) if cause else ()
        return replace(
            self,
            lines=self.lines[kept],
            cells=cells,
            texts=lambda indices: self.texts(kept[[*indices]].tolist()),
            extras=extras,
            plain=plain,
            added={name: values.take(kept) for name, values in self.added.items()},
            broken=sorted([*self.broken, *broken]),
            parent_lines=None if self.parent_lines is None else self.parent_lines[kept],
        )


@dataclass
class Layout:
    """What a reader found around the records. It is complete when the reader's iterator ends."""

    description: str = ""
    """How the file was read, for the `header` fact: `header on line 3, delimiter ";"`."""
    lines: int | None = None
    """How many lines the file has, or None if its format has none.

    They are counted apart from parsing, so that a line which the parser loses shows in the row count.
    """
    header_footer_lines: int = 0
    """How many lines are preamble, header or footer, or are blank and not counted by any block."""
    passed_over: Counter[PassedOver] = field(default_factory=Counter)
    """How many lines or sheet rows were given to `OpenFile.pass_over`."""
    absent: list[str] = field(default_factory=list)
    """Optional columns that the file does not have."""
    warnings: list[str] = field(default_factory=list)
    """Sentences that make `structure` warn, such as a last line with no line end."""
    units_line: int | None = None
    """The first record's line, if it looks like a row of units. That explains why the row is bad."""
    doubts: list[Doubt] = field(default_factory=list)
    """Those about the file as a whole."""
    stops_in_mid_line: bool = False
    """The text's last line has no line end, whatever else shows that the file is whole."""
    ends_in_line_end: bool | None = None
    """Whether the last line has a line end. None if a cut could not pass for a whole last record."""
    preamble: dict[str, str] = field(default_factory=dict)
    """The named groups of `format.preamble`. Set before the first block is yielded."""
    trailer: dict[str, str] = field(default_factory=dict)
    """The named groups of `format.trailer`."""
    plaintext: Content | None = None
    """For an encrypted file that has been read to its end, the digests of what it decrypts to."""


@dataclass
class Expansion:
    """How far the members of one archive have expanded, such as Parquet files into their values."""

    delivered_bytes: int
    earlier_bytes: int = 0
    """What the members before this one gave."""
    latest_bytes: int = 0


@dataclass
class OpenFile:
    """A delivery to read, with its manifest and the `layout` that the reader fills in."""

    stream: BinaryIO
    """The bytes as delivered, seekable. A `StorageError` from it must pass through unchanged."""
    name: str
    size_bytes: int
    manifest: Manifest
    block_bytes: int = BLOCK_BYTES
    is_from_format_1: bool = False
    """The rows of a format 1 judgement are being made again, so a rule that came later must not make one bad."""
    layout: Layout = field(default_factory=Layout)
    fits: Callable[[dict[str, str]], bool] = lambda cells: True
    """Returns whether these cells, by column name, all fit their types. That tells a record from a title or a total."""
    on_passed_over: Callable[[int, str], None] | None = None
    """Is told the number and the text of each line that is passed over, so that `trace` can search it."""
    was_accepted: bool = False
    """The delivery is in bronze and is being read again, so a key that has been revoked since does not refuse it."""
    expansion: Expansion | None = None
    """For a member of an archive, what all the members may expand to together."""

    def pass_over(self, place: PassedOver, number: int, text: str) -> None:
        """Count a line or sheet row that is neither a record nor the header. Call it from the reader's own thread."""
        self.layout.passed_over[place] += 1
        if self.on_passed_over:
            self.on_passed_over(number, text)


Parse = Callable[[], Block]
Reader = Callable[[OpenFile], Iterator[Parse]]
