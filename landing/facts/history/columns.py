"""Each column's measures now and in the deliveries before."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from landing.facts.history.robust import ENOUGH
from landing.facts.measures import ColumnMeasures
from landing.manifest import Column, Manifest

Columns = Mapping[str, ColumnMeasures]

TOO_LITTLE = f"Nothing to compare: a column needs rows here and in {ENOUGH} earlier deliveries."

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid))$|[a-z](Id|ID)$")


class Trail(NamedTuple):
    column: Column
    now: ColumnMeasures
    past: list[ColumnMeasures]
    """Oldest first."""
    is_label: bool
    """Its values identify a row or the delivery, so new ones are to be expected."""


def trails(manifest: Manifest, now: Columns, past: Sequence[Columns]) -> list[Trail]:
    """Of the columns that have enough history under their present name and type."""
    found = []
    for column in manifest.columns:
        name = column.name
        if (measures := now.get(name)) and measures.rows:
            earlier = [m for then in past if (m := then.get(name)) and m.type == measures.type and m.rows]
            if len(earlier) >= ENOUGH:
                found.append(Trail(column, measures, earlier, _is_label(column, manifest)))
    return found


def _is_label(column: Column, manifest: Manifest) -> bool:
    declared = column.unique or column.references or column.origin or manifest.key == (column.name,)
    return bool(declared or _ID_NAME.search(column.name))
