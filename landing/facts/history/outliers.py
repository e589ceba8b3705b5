"""Whether a number lies far outside what its column has held."""

from collections.abc import Iterator, Sequence

from landing.facts import wording
from landing.facts.history.columns import TOO_LITTLE, Trail
from landing.facts.history.numbers import advances, figure, quantiles_of
from landing.facts.history.robust import ENOUGH, median
from landing.facts.measures.column import STEPS
from landing.ledger import Fact

_LIGHT_TAIL = 3
_UNKNOWN_TAIL = 30


def outliers(trails: Sequence[Trail]) -> Fact:
    if not trails:
        return Fact.skipped("outliers", TOO_LITTLE)
    judged = [t for t in trails if t.now.quantiles and not t.is_label and len(quantiles_of(t)) >= ENOUGH]
    if not judged:
        return Fact.skipped("outliers", "No column of quantities has enough history.")
    if found := [f"{trail.column.name}: {message}." for trail in judged for message in _far_out(trail)]:
        remedy = "Sort the delivery by that column to find the rows, and ask the supplier whether they are right."
        return Fact.warned("outliers", f"{wording.lines(found)}\n{remedy}")
    return Fact.passed("outliers", f"No value is far out in {wording.count(len(judged), 'column')} of numbers.")


def _far_out(trail: Trail) -> Iterator[str]:
    past = quantiles_of(trail)
    centre = median(quantiles[STEPS // 2] for quantiles in past)
    lows, highs = [centre - q[0] for q in past], [q[-1] - centre for q in past]
    widest = max(*lows, *highs) or abs(centre)
    sides = (("below", centre - trail.now.quantiles[0], lows), ("above", trail.now.quantiles[-1] - centre, highs))
    for side, reach, reaches in sides:
        if widest and reach > _limit(reaches, widest) and not advances(past):
            value = str(trail.now.min if side == "below" else trail.now.max)
            low, high = figure(centre - median(lows)), figure(centre + median(highs))
            usual = f" of {low} to {high}" if trail.column.may_show(low, high) else ""
            yield f"{value if trail.column.may_show(value) else 'a value'} lies far {side} the usual range{usual}"


def _limit(reaches: list[float], widest: float) -> float:
    """How far from the centre a value may lie, given how far each earlier delivery reached on that side.

    The more their reaches differ, the heavier the tail. The farthest is left out, as it may be an outlier itself.
    """
    ordered = sorted(reach for reach in reaches if reach > 0)
    if not ordered:
        return _LIGHT_TAIL * widest
    if len(ordered) < ENOUGH / 2:
        return _UNKNOWN_TAIL * widest
    heaviness = ordered[-1 - len(ordered) // 4] / ordered[len(ordered) // 4]
    return _LIGHT_TAIL * ordered[-2] * heaviness * heaviness
