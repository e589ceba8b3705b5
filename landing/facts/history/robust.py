"""Statistics that a few bad deliveries in the history do not move. On 30 numbers, plain Python is faster than numpy."""

from collections.abc import Iterable, Sequence

WINDOW = 30
ENOUGH = 10


def median(values: Iterable[float]) -> float:
    ordered = sorted(values)
    return ordered[len(ordered) // 2] / 2 + ordered[(len(ordered) - 1) // 2] / 2


def spread(values: Sequence[float], centre: float) -> float:
    """The median absolute deviation, scaled to stand for a standard deviation."""
    return 1.4826 * median([abs(value - centre) for value in values])


def precedents_needed(past: Sequence[object]) -> int:
    """What has come this often is a habit of the source: its weekends, say, or a lasting change."""
    return 2 if len(past) < 2 * ENOUGH else 3


def has_precedent(value: float, past: Sequence[float], within: float) -> bool:
    return sum(abs(value - earlier) <= within for earlier in past) >= precedents_needed(past)
