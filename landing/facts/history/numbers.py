"""Whether a column's numbers have moved as a whole."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

from landing.facts.history.columns import Trail
from landing.facts.history.robust import ENOUGH, median, precedents_needed, spread
from landing.facts.measures.column import STEPS

Quantiles = Sequence[float]

_LEAST_SHIFT = 0.25
_BY_CHANCE = 2.3
"""Over the root of the number of values: the shift that chance passes once in 20,000 (Kolmogorov)."""


def moved(trail: Trail) -> str | None:
    now, past = trail.now.quantiles, quantiles_of(trail)
    if not now or len(past) < ENOUGH:
        return None
    usual = _usual(past)
    values_before = sum(measures.present for measures in trail.past)
    limit = max(_LEAST_SHIFT, _BY_CHANCE * sqrt(1 / trail.now.present + 2 / values_before))
    if (shift := _shift(now, usual)) <= limit or advances(past):
        return None
    shifts = [_shift(earlier, usual) for earlier in past]
    if shift <= median(shifts) + 4 * spread(shifts, median(shifts)):
        return None
    if sum(_shift(now, earlier) <= limit * 2 / 3 for earlier in past) >= precedents_needed(past):
        return None
    return _said(trail, usual)


def quantiles_of(trail: Trail) -> list[Quantiles]:
    return [measures.quantiles for measures in trail.past if measures.quantiles]


def advances(past: Sequence[Quantiles]) -> bool:
    """Whether deliveries keep leaving the earlier ones' values behind, as serial numbers and offsets do."""
    rises = sum(later[STEPS // 2] > earlier[STEPS // 2] for earlier, later in pairwise(past))
    usual = _usual(past)
    return rises >= 0.8 * (len(past) - 1) and median(_shift(earlier, usual) for earlier in past) > _LEAST_SHIFT


def _usual(past: Sequence[Quantiles]) -> Quantiles:
    return [sorted(level)[len(past) // 2] for level in zip(*past, strict=True)]


def _shift(one: Quantiles, other: Quantiles) -> float:
    """The share of values that must have crossed some point, at the least: a Kolmogorov distance that bears ties."""
    return max(_lead(one, other), _lead(other, one))


def _lead(higher: Quantiles, lower: Quantiles) -> float:
    return max(0, *(bisect_left(lower, value) - 1 - step for step, value in enumerate(higher))) / STEPS


def _said(trail: Trail, usual: Quantiles) -> str:
    now = trail.now.quantiles
    is_higher, is_lower = _lead(now, usual) > 2 * _lead(usual, now), _lead(usual, now) > 2 * _lead(now, usual)
    message = f"the values are {'higher than' if is_higher else 'lower than' if is_lower else 'not spread as'} usual"
    ends = [figure(each[step]) for each in (now, usual) for step in (STEPS // 10, -1 - STEPS // 10)]
    if trail.column.may_show(*ends):
        return f"{message}: most are {ends[0]} to {ends[1]}, where {ends[2]} to {ends[3]} is usual"
    return message


def figure(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:,.6g}"
