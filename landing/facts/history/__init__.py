"""The warnings that need no thresholds: whether a delivery looks like those before it."""

from collections.abc import Sequence

from landing.facts.history.columns import Columns, trails
from landing.facts.history.drift import drift
from landing.facts.history.outliers import outliers
from landing.facts.history.robust import WINDOW
from landing.facts.history.volume import Size, volume
from landing.ledger import Fact
from landing.manifest import Manifest

__all__ = ["WINDOW", "Columns", "Size", "column_facts", "volume"]


def column_facts(manifest: Manifest, now: Columns, past: Sequence[Columns]) -> list[Fact]:
    """`past` is oldest first."""
    found = trails(manifest, now, past)
    return [drift(found), outliers(found)]
