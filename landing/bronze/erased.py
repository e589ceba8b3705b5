"""Reading a raw copy that an erasure has rewritten, so that each record keeps the place that it arrived in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from landing.readers import Block, Parse


def as_first_numbered(parse: Parse, erased: Sequence[int]) -> Block:
    """In a format with no lines the records have moved up, and get back the numbers that they had."""
    block, followers = parse(), np.array(erased) - np.arange(len(erased))
    broken = [row._replace(line=row.line + int(followers.searchsorted(row.line, "right"))) for row in block.broken]
    return replace(block, lines=block.lines + followers.searchsorted(block.lines, "right"), broken=broken)


def without_blanked(parse: Parse, erased: Sequence[int]) -> Block:
    """In a file of lines the erased ones are blank. Where there is only one column, those would pass for records."""
    block = parse()
    suspects = np.flatnonzero(np.isin(block.lines, erased)).tolist()
    if not (blanked := [at for at, text in zip(suspects, block.texts(suspects), strict=True) if not text]):
        return block
    kept = np.delete(np.arange(len(block.lines)), blanked)
    cells, extras, plain = (
        {n: a.take(kept) for n, a in each.items()} for each in (block.cells, block.extras, block.plain)
    )
    return replace(
        block,
        lines=block.lines[kept],
        cells=cells,
        texts=lambda indices: block.texts(kept[[*indices]].tolist()),
        extras=extras,
        plain=plain,
        record_lines=block.record_lines - len(blanked),
        blank_lines=block.blank_lines + len(blanked),
    )
