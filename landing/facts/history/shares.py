"""Whether a share of a delivery's rows is unusual."""

from collections.abc import Sequence
from math import asin, sqrt

from landing.facts.history.robust import has_precedent, median, spread

_DEVIATIONS = 4.5


def is_unusual(share: float, rows: int, past: Sequence[float], least_gap: float) -> bool:
    """`least_gap` is an angle, as `_angle` gives them."""
    angle, centre = _angle(share), _angle(median(past))
    gap = max(least_gap, _DEVIATIONS * sqrt(1.1 / rows))  # A tenth more, for the error of the centre itself.
    if abs(angle - centre) <= gap:
        return False
    angles = [*map(_angle, past)]
    gap = max(gap, _DEVIATIONS * spread(angles, centre))
    return abs(angle - centre) > gap and not has_precedent(angle, angles, gap / 2)


def _angle(share: float) -> float:
    """On this scale the sampling error is one over the root of the rows, whatever the share."""
    return 2 * asin(sqrt(share))


def percent(share: float) -> str:
    return f"{share:.0%}" if share in (0, 1) or 0.1 <= share <= 0.99 else f"{share:.1%}"
