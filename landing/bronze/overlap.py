"""Whether one delivery starts with all the records of another, whatever the files' format or compression."""

from collections.abc import Generator
from contextlib import closing, suppress
from itertools import zip_longest
from typing import Literal

from landing.bronze.convert import open_blocks
from landing.bronze.eras import in_its_era
from landing.ledger import Delivery
from landing.manifest import Manifest
from landing.raw.store import RawDamaged, open_raw
from landing.readers import Layout, Unacceptable
from landing.storage import Store

Overlap = Literal["same", "longer", "shorter", "cut"]
"""A `cut` delivery is shorter, and stops within a record."""

_FIRST_ROWS, _MOST_ROWS = 4, 4096


def overlap(lake: Store, manifest: Manifest, new: Delivery, old: Delivery) -> Overlap | None:
    """Return how `new` compares in length if one is the start of the other, and else None.

    Both are read only as far as their first difference, which as a rule is within the first few records. A line
    that has been erased from either is left out of both.
    """
    erased = {*new.erased_lines, *old.erased_lines}
    layouts: list[Layout] = []
    with (
        suppress(Unacceptable, RawDamaged),  # The facts of its own judgement report that.
        closing(_records(lake, manifest, new, erased, layouts)) as new_records,
        closing(_records(lake, manifest, old, erased, [])) as old_records,
    ):
        for ours, theirs in zip_longest(new_records, old_records):
            if ours is None or theirs is None:
                return "shorter" if ours is None else "longer"
            if ours != theirs:
                is_last = theirs.startswith(ours) and next(new_records, None) is None
                return "cut" if is_last and layouts[0].stops_in_mid_line else None
        return "same"
    return None


def _records(
    lake: Store, manifest: Manifest, delivery: Delivery, erased: set[int], layouts: list[Layout]
) -> Generator[str, None, None]:
    """Yield each record's text, and put the layout of the part that is being read first in `layouts`."""
    for part in delivery.parts:
        with open_raw(lake, part.raw) as stream:
            layout, parses = open_blocks(stream, part, in_its_era(manifest, delivery.id.file, delivery.landed_at))
            layouts.insert(0, layout)
            for parse in parses:
                block, start, step = parse(), 0, _FIRST_ROWS
                while start < len(block.lines):
                    lines = block.lines[start : start + step].tolist()
                    yield from block.texts([at for at, line in enumerate(lines, start) if line not in erased])
                    start, step = start + step, min(step * 8, _MOST_ROWS)
