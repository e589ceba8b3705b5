"""Joins the blocks of a file that has very many columns.

Each column of each block has a fixed cost. Blocks of a fixed size have fewer rows the wider the file is, so that cost
would grow with the square of the width.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from landing.bronze.threads import in_threads
from landing.manifest import Manifest
from landing.readers import Block, Parse, Unacceptable
from landing.readers.encoded import has_narrow_dictionary

WIDE_COLUMNS = 500
_JOINED_BYTES = 48 << 20
_MOST_BLOCKS = 10

T = TypeVar("T")


def over_blocks(work: Callable[[Parse], T], parses: Iterator[Parse], manifest: Manifest) -> Generator[T, None, None]:
    """Yield the results in file order. Joined blocks are large, so only one is worked on at a time."""
    if len(manifest.columns) < WIDE_COLUMNS:
        return in_threads(work, parses)
    return (work(partial(_join, blocks)) for blocks in _runs(parses))


def _runs(parses: Iterator[Parse]) -> Iterator[list[Block]]:
    """Yield the blocks in runs that can be joined. Those before a fault of the file are still yielded."""
    run: list[Block] = []
    size_bytes = 0
    try:
        for parse in parses:
            block = parse()
            if run and (size_bytes >= _JOINED_BYTES or len(run) == _MOST_BLOCKS or not _can_join(run[0], block)):
                yield run
                run, size_bytes = [], 0
            run.append(block)
            size_bytes += sum(cells.nbytes for cells in (*block.cells.values(), *block.extras.values()))
    except Unacceptable:
        if run:
            yield run
        raise
    if run:
        yield run


def _can_join(first: Block, block: Block) -> bool:
    return _kind(first) == _kind(block) and not any(has_narrow_dictionary(each.type) for each in block.cells.values())


def _kind(block: Block) -> object:
    types = [{name: cells.type for name, cells in each.items()} for each in (block.cells, block.extras, block.added)]
    return block.table, block.member, block.parent_lines is None, types


def _join(blocks: list[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    unmarked = [pa.repeat(False, len(block.lines)) for block in blocks]
    parent_lines = [block.parent_lines for block in blocks if block.parent_lines is not None]
    return replace(
        blocks[0],
        lines=np.concatenate([block.lines for block in blocks]),
        cells=_columns([block.cells for block in blocks]),
        texts=partial(_texts, blocks),
        extras=_columns([block.extras for block in blocks]),
        plain={
            name: pa.concat_arrays([block.plain.get(name, none) for block, none in zip(blocks, unmarked, strict=True)])
            for name in {name: None for block in blocks for name in block.plain}
        },
        broken=[row for block in blocks for row in block.broken],
        doubts=[doubt for block in blocks for doubt in block.doubts],
        record_lines=sum(block.record_lines for block in blocks),
        blank_lines=sum(block.blank_lines for block in blocks),
        parent_lines=np.concatenate(parent_lines) if parent_lines else None,
        added=_columns([block.added for block in blocks]),
    )


def _columns(parts: list[dict[str, pa.Array]]) -> dict[str, pa.Array]:
    return {name: pa.concat_arrays([part[name] for part in parts]) for name in parts[0]}


def _texts(blocks: list[Block], rows: Sequence[int]) -> list[str]:
    texts: dict[int, str] = {}
    start = 0
    for block in blocks:
        if own := [row for row in rows if start <= row < start + len(block.lines)]:
            texts.update(zip(own, block.texts([row - start for row in own]), strict=True))
        start += len(block.lines)
    return [texts[row] for row in rows]
