"""Which records of a block are a person's, which may be, and a digest of all the others."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from landing.bronze.search import matching, matching_cells
from landing.facts.measures.hashing import offsets
from landing.manifest import Column, Manifest, fold
from landing.privacy.sought import Sought, folded
from landing.readers import Block

Mask = NDArray[np.bool_]

_IMAGES = ("before", "after")
"""What a change event calls the two states of one row."""
_WHOLE = ""
"""The name under which `Cells.texts` has the whole record, if some of it is nested."""


class Matches(NamedTuple):
    """Each is a list of indices in the block, and no index is in two."""

    certain: list[int]
    likely: list[int]
    """The column nearly has the value, or something like the column has it."""
    mentions: list[int]
    """The value is somewhere else in the record."""


class Cells:
    """A block's cells as text."""

    def __init__(self, block: Block) -> None:
        self.block = block

    @cached_property
    def texts(self) -> dict[tuple[bool, str], pa.Array]:
        """By whether the manifest has the column, and its name."""
        block, found = self.block, {(False, name): cells for name, cells in self.block.extras.items()}
        for name, cells in block.cells.items():
            try:
                found[True, name] = cells.cast(pa.string())
            except pa.ArrowException:  # A `native` value that is nested or binary.
                if (True, _WHOLE) not in found:
                    found[True, _WHOLE] = pa.array(block.texts(range(len(block.lines))), pa.string())
        return found

    def row(self, at: int) -> str:
        """Return one record's cells as lines, with the names of its extra ones, which are the file's own text."""
        cells = ((is_declared, name, cells[at].as_py()) for (is_declared, name), cells in self.texts.items())
        return "\n".join(text if is_declared else f"{name}\n{text}" for is_declared, name, text in cells if text)


def match(cells: Cells, sought: Sequence[Sought], manifest: Manifest) -> Matches:
    conditions = [_condition(cells, each, manifest) for each in sought]
    certain = np.logical_and.reduce([exact for exact, _ in conditions])
    likely = np.logical_and.reduce([exact | near for exact, near in conditions])
    mentions: list[int] = []
    if telling := next((each for each in sought if each.is_distinctive), None):
        rows = {row for column in cells.texts.values() for row in _containing(column, telling)}
        for name in filter(telling.is_a_word_of, cells.block.extras):
            rows.update(np.flatnonzero(cells.block.extras[name].is_valid()).tolist())
        others = ((at, cells.row(at)) for at in sorted(rows) if not likely[at])
        mentions = [at for at, text in others if all(s.is_a_word_of(text) for s in sought if s.has_one_spelling)]
    return Matches(np.flatnonzero(certain).tolist(), np.flatnonzero(likely & ~certain).tolist(), mentions)


def _condition(cells: Cells, sought: Sought, manifest: Manifest) -> tuple[Mask, Mask]:
    """Mark the records that meet one condition, and those that nearly do."""
    block, declared = cells.block, {column.name: column for column in manifest.columns}
    exact, near = np.zeros((2, len(block.lines)), np.bool_)
    for (is_declared, name), texts in cells.texts.items():
        column = declared.get(name) if is_declared else None
        *parents, key = map(fold, ((column and column.path) or name).split("."))
        is_own = fold(name) in sought.names
        if is_own or (parents and key in sought.keys):
            found = _equal(block, column, texts, sought, manifest)
            (exact if is_own or parents[-1] in _IMAGES else near)[found] = True
            near[_nearly_equal(texts, sought)] = True
        if column is None or column.kind in ("json", "native"):
            rows, depths, values = _under_its_key(texts, sought)
            found = _equal(block, None, values, sought, manifest)
            # Deep in a cell, a short value under a key such as `id` is more likely a thing's than a person's.
            exact[rows[found & ((depths == 1) | sought.is_distinctive)]] = True
            near[rows[found]] = near[rows[_nearly_equal(values, sought)]] = True
    return exact, near


def _equal(block: Block, column: Column | None, texts: pa.Array, sought: Sought, manifest: Manifest) -> Mask:
    if column and column.kind != "json":
        return matching(block, column, sought.value, manifest.format)
    texts = pc.utf8_trim(texts, '"') if column else texts
    return matching_cells(texts, sought.column, sought.value, manifest.format)


def _nearly_equal(texts: pa.Array, sought: Sought) -> list[int]:
    """Return the cells that have the value in another letter case or Unicode form, or among other text."""
    if not sought.has_one_spelling or sought.column.kind == "int":
        return []
    found = ((at, texts[at].as_py() or "") for at in _containing(texts, sought))
    is_near = sought.is_a_word_of if sought.is_distinctive else lambda text: folded(text.strip()) == sought.text
    return [at for at, text in found if is_near(text)]


def _containing(texts: pa.Array, sought: Sought) -> list[int]:
    """Return, quickly, at least the cells that have the value in any letter case, or have it escaped."""
    if not len(texts) or texts.null_count == len(texts):
        return []
    if not sought.text.isascii():
        texts = pc.utf8_normalize(pc.utf8_lower(texts), "NFD")
    wanted = pc.utf8_normalize(pc.utf8_lower(pa.scalar(sought.text)), "NFD").as_py().encode()
    edges = offsets(texts)
    data, starts = texts.buffers()[2][edges[0] : edges[-1]].to_pybytes().lower(), []
    for needle in (wanted, b"\\"):
        start = -1
        while (start := data.find(needle, start + 1)) >= 0:
            starts.append(start)
    return [*np.unique(edges.searchsorted(np.array(starts, np.int64) + edges[0], "right") - 1).tolist()]


def _under_its_key(texts: pa.Array, sought: Sought) -> tuple[NDArray[np.intp], NDArray[np.intp], pa.Array]:
    """Return each value that stands under the column's key in a cell of JSON, with its row and its depth."""
    found: list[tuple[int, int, str]] = []
    for at in _containing(texts, sought) if sought.has_one_spelling else range(len(texts)):
        found += ((at, depth, value) for depth, value in _values(texts[at].as_py(), sought.keys, 0, is_sought=False))
    rows, depths, values = zip(*found, strict=True) if found else ((), (), ())
    return np.array(rows, np.intp), np.array(depths, np.intp), pa.array(values, pa.string())


def _values(value: Any, keys: Collection[str], depth: int, *, is_sought: bool) -> Iterator[tuple[int, str]]:
    """An object is a tuple of pairs here, so that a repeated key hides nothing. JSON within a string is read too."""
    if isinstance(value, tuple):
        for key, child in value:
            yield from _values(child, keys, depth + 1, is_sought=fold(key) in keys)
    elif isinstance(value, list):
        for child in value:
            yield from _values(child, keys, depth + (not is_sought), is_sought=is_sought)
    elif isinstance(value, str) and is_sought:
        yield depth, value.encode(errors="replace").decode()
    elif isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            parsed = json.loads(value, object_pairs_hook=tuple, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            return
        yield from _values(parsed, keys, depth, is_sought=False)


class RecordDigest:
    """A digest of records, with their places and their cells, that does not depend on how they are cut into blocks."""

    def __init__(self) -> None:
        self._streams: dict[object, Any] = defaultdict(xxhash.xxh3_128)

    def add(self, cells: Cells, but: Collection[int] = ()) -> None:
        """Take in a block, without the records on these lines."""
        block = cells.block
        is_kept = ~np.isin(block.lines, [*but])
        self._streams["rows"].update(block.lines[is_kept].astype(np.int64))
        for row in (row for row in block.broken if row.line not in but):
            self._streams["broken"].update(repr((row.line, row.text)).encode())
        for name, texts in cells.texts.items():
            wanted = is_kept & texts.is_valid().to_numpy(zero_copy_only=False) if texts.null_count else is_kept
            if len(kept := texts if wanted.all() else texts.filter(wanted)):
                edges = offsets(kept)
                self._streams[name, "lines"].update(block.lines[wanted].astype(np.int64))
                self._streams[name, "sizes"].update(np.diff(edges))
                self._streams[name, "text"].update(kept.buffers()[2][edges[0] : edges[-1]])

    def result(self) -> str:
        empty = xxhash.xxh3_128_hexdigest(b"")
        digests = sorted((repr(name), stream.hexdigest()) for name, stream in self._streams.items())
        return xxhash.xxh3_128_hexdigest(repr([each for each in digests if each[1] != empty]).encode())
