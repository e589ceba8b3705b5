"""Whether a column of few values has new ones, or another mix of them."""

from collections import Counter
from math import sqrt

from landing.facts import wording
from landing.facts.history.columns import Trail
from landing.facts.history.robust import ENOUGH, median, precedents_needed
from landing.facts.history.shares import is_unusual, percent
from landing.facts.measures import ColumnMeasures
from landing.facts.wording import count

_RARE_ROWS = 3
_LEAST_GAP = 0.5
"""From 50% to 74%, from 10% to 29%, or from none to 6%."""
_LEAST_SHARE = 0.05


def changed(trail: Trail) -> str | None:
    if not trail.now.present or trail.column.kind not in ("string", "bool", "int"):
        return None
    past = [measures for measures in trail.past if measures.present and measures.lists_every_value]
    if len(past) < max(ENOUGH, 0.8 * sum(measures.present > 0 for measures in trail.past)):
        return None
    return _new_values(trail, past) or (_other_mix(trail, past) if trail.column.kind != "int" else None)


def _new_values(trail: Trail, past: list[ColumnMeasures]) -> str | None:
    if trail.column.allowed or trail.column.kind == "bool":
        return None
    now, known = trail.now, set[str]().union(*(measures.common for measures in past))
    new = [value for value in now.common if value not in known]
    values = max(len(new), (now.distinct or 0) - len(known))
    rows = sum(now.common[value] for value in new) + values - len(new)
    least = _RARE_ROWS if trail.column.kind == "int" else 1  # A count, unlike a code, now and then sets a record.
    if rows < least or rows <= _new_rows_to_expect(now.present, past):
        return None
    shown = wording.names([*dict.fromkeys(map(trail.column.show, new))], 5)
    at_least = "" if now.lists_every_value else "at least "
    message = f"{at_least}{count(values, 'new value')} in {count(rows, 'row')}" + (f" ({shown})" if shown else "")
    return f"{message}, where the last {len(past)} deliveries had only {count(len(known), 'other')}"


def _new_rows_to_expect(rows: int, past: list[ColumnMeasures]) -> float:
    """At the most. Values seen only a few times tell of others not yet seen (Good and Turing)."""
    totals = Counter[str]()
    for measures in past:
        totals.update(measures.common)
    mean = rows * sum(total <= _RARE_ROWS for total in totals.values()) / totals.total()
    # Some columns, such as the name of a batch, bring values of their own in many deliveries.
    own = sorted(sum(n for value, n in m.common.items() if n == totals[value]) / m.present for m in past)
    return max(mean + 4 * sqrt(mean) + (mean > 0), 3 * rows * own[-1 - precedents_needed(past)])


def _other_mix(trail: Trail, past: list[ColumnMeasures]) -> str | None:
    now = trail.now
    if not now.lists_every_value:
        return None
    main = {value: 0 for m in (now, *past[-2:]) for value, rows in m.common.items() if rows >= _LEAST_SHARE * m.present}
    for value in main:
        share, shares = now.common.get(value, 0) / now.present, [m.common.get(value, 0) / m.present for m in past]
        is_allowed = value in (trail.column.allowed or ())
        if (is_allowed or median(shares)) and is_unusual(share, now.present, shares, _LEAST_GAP):
            shown = trail.column.show(value) if trail.column.may_show(value) else "one value"
            return f"{shown} is in {percent(share)} of the filled cells, where {percent(median(shares))} is usual"
    return None
