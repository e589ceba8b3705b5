"""Finds the date and time types that take all of a column's cells, by trying the real casts."""

import re
from collections.abc import Collection
from datetime import date
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from landing.bronze.casts import cast
from landing.manifest import Column, Format
from landing.profile.draft import Choice, Proposal
from landing.words import names_a_birth, names_a_date

_BUILT_IN = ("timestamp", "timestamp(9)", "local_timestamp", "local_timestamp(9)", "date", "time", "time(9)")
_CLOCK = r"(?:(T|,? |:)[09]?9:99(:99(\.9+)?)?( ?[AP]M)?( ?(?:Z|[+-]99:?99))?)?"
_DAY_FIRST, _MONTH_FIRST, _YEAR_FIRST, _NAMED, _COMPACT = "day first", "month first", "year first", "named", "compact"
_YEAR_LAST = r"[09]9?(?P<mark>[-/.]|\. | )99?(?P=mark)(?P<year>99(?:99)?)"
_ORDERS = {
    _DAY_FIRST: (_YEAR_LAST, "%d{mark}%m{mark}{year}"),
    _MONTH_FIRST: (_YEAR_LAST, "%m{mark}%d{mark}{year}"),
    _YEAR_FIRST: (r"(?P<year>[09]9)(?P<mark>[-/.])99(?P=mark)99", "{year}{mark}%m{mark}%d"),
    _NAMED: (r"[09]9?(?P<mark>[-/. ]?)[a-z]{3}(?P=mark)(?P<year>99(?:99)?)", "%d{mark}%b{mark}{year}"),
}
"""For each order, the forms of its dates and their strptime pattern."""
_COMPACT_FORMS = {"9" * 8: ("date", "%Y%m%d"), "9" * 14: ("local_timestamp", "%Y%m%d%H%M%S")}
_DATE_LIKE = re.compile(r"[09]9{0,3}([-/. ])(?:99?|[A-Za-z]{3,9})\1(?:99?|9999)(?:[T ,].*)?|[09]9?:99.*")
_MAY_BE_ONE = re.compile(r"[09].*[-/.:, a-z]|[a-z]{3}.*9999", re.IGNORECASE)
_TRIAL_CELLS = 16
_YEARS_AHEAD = 10
"""A two-digit year that falls further ahead than this is a doubt."""
_FORMAT = Format()


class _Candidate(NamedTuple):
    type: str
    order: str = ""


class Times:
    """The date and time types, each with an order of day and month, that have taken all of a column's cells so far."""

    def __init__(self) -> None:
        ordered = [_Candidate(type, order) for order in (*_ORDERS, _COMPACT) for type in _BUILT_IN[:5:2]]
        self._candidates = [*map(_Candidate, _BUILT_IN), *ordered]
        self._years: dict[_Candidate, set[int]] = {}
        """The years that a candidate with a two-digit year has read."""

    def add(self, cells: pa.Array, forms: Collection[str]) -> None:
        """Drop the candidates that do not take these cells. `forms` are those of all the cells so far."""
        if not forms or not all(_MAY_BE_ONE.match(form) for form in forms):
            is_compact = self._candidates and set(forms) <= _COMPACT_FORMS.keys() and _start_with_19_or_20(cells)
            self._candidates = [each for each in self._candidates if is_compact and each.order == _COMPACT]
        self._candidates = [candidate for candidate in self._candidates if self._takes(candidate, cells, forms)]

    def settled(self, forms: Collection[str]) -> set[tuple[str, str]]:
        """Return the order of day and month with its marks, if only one of the two orders fits."""
        orders = {each.order for each in self._candidates} & {_DAY_FIRST, _MONTH_FIRST}
        return {(order, mark) for order in orders for mark in _marks(forms)} if len(orders) == 1 else set()

    def proposal(
        self, name: str, forms: Collection[str], elsewhere: Collection[tuple[str, str]], today: date
    ) -> Proposal | None:
        """Propose the candidate that is left, or a string with a question. Return None if these are no times.

        `elsewhere` is what all the columns have `settled`, since one file writes its dates in one order.
        """
        is_nameless = re.fullmatch(r"column_\d+", name) is not None
        candidates = [each for each in self._candidates if each.order != _COMPACT or names_a_date(name) or is_nameless]
        if not forms:
            return None
        if not candidates:
            return _doubt(forms)
        if not candidates[0].order:
            return time_proposal(candidates[0].type)
        best, *rivals = self._likeliest(candidates, {order for order, mark in elsewhere if mark in _marks(forms)})
        proposal = time_proposal(best.type, _formats(best, forms))
        if rivals:
            orders = " or ".join(each.order.removesuffix(" first") for each in (best, *rivals)).capitalize()
            asked = Proposal.string(ask=f"{orders} first? Each fits. Set the type, and uncomment one line of formats.")
            asked.choices = [Choice("type", best.type)]
            asked.choices += [Choice("formats", [*_formats(each, forms)], each.order) for each in (best, *rivals)]
            if any(max(self._years.get(each, [0])) > today.year + _YEARS_AHEAD for each in (best, *rivals)):
                asked.choices += _century_choices(today)
            return asked
        if best.order == _COMPACT and is_nameless:
            proposal.questions.append("Are these dates? Every value is one, but they could be numbers or codes.")
        return self._with_century(proposal, name, best, today) if best in self._years else proposal

    def _likeliest(self, candidates: list[_Candidate], elsewhere: set[str]) -> list[_Candidate]:
        """Return the orders that remain open. The year comes last unless that spreads the dates over more years."""
        last = [each for each in candidates if each.order != _YEAR_FIRST]
        if len(elsewhere) == 1:
            last = [each for each in last if each.order in elsewhere] or last
        first = [each for each in candidates if each.order == _YEAR_FIRST]
        if first and last and len(self._years[first[0]]) >= len(self._years[last[0]]):
            return last
        return last + first

    def _with_century(self, proposal: Proposal, name: str, best: _Candidate, today: date) -> Proposal:
        """Settle the century of two-digit years, or ask for it. Nobody is born in the future."""
        latest, first_year = max(self._years[best]), today.year - 99
        if names_a_birth(name):
            proposal.keys["first_year"] = first_year
            proposal.questions.append(f"Was nobody born before {first_year}? Two-digit years are read so.")
        elif latest > today.year + _YEARS_AHEAD:
            ask = "In which century are these two-digit years? Set the type; uncomment formats and one first_year."
            proposal = proposal.as_choice(ask=ask)
            proposal.choices += _century_choices(today)
        else:
            place = "first" if best.order == _YEAR_FIRST else "last"
            proposal.questions.append(f"Does the year come {place}? These two-digit years are read as 1969 to 2068.")
        return proposal

    def _takes(self, candidate: _Candidate, cells: pa.Array, forms: Collection[str]) -> bool:
        formats = _formats(candidate, forms)
        if candidate.order and not formats:
            return False
        column = _column(candidate.type, formats)
        if cast(cells[:_TRIAL_CELLS], column, _FORMAT).bad is not None:
            return False
        typed = cast(cells, column, _FORMAT)
        if typed.bad is None and any("%y" in each for each in formats):
            self._years.setdefault(candidate, set()).update(pc.year(typed.values).drop_null().unique().to_pylist())
        return typed.bad is None


def _century_choices(today: date) -> list[Choice]:
    return [Choice("first_year", today.year - 99, "none is in the future"), Choice("first_year", 1969, "up to 2068")]


def time_proposal(type: str, formats: tuple[str, ...] = ()) -> Proposal:
    """Propose this type, with a question about the time zone if it is a local timestamp."""
    proposal = Proposal({"type": type} | ({"formats": [*formats]} if formats else {}))
    if type.startswith("local_timestamp"):
        proposal.questions.append("In which time zone are these times? If in one, set type timestamp and timezone.")
    return proposal


def _doubt(forms: Collection[str]) -> Proposal | None:
    if not all(map(_DATE_LIKE.fullmatch, forms)):
        return None
    return Proposal.string(
        ask="Are these dates or times? No one type takes them all without a guess, as with mixed spellings "
        "or a day that does not exist. See formats."
    )


def _start_with_19_or_20(cells: pa.Array) -> bool:
    return bool(pc.match_substring_regex(cells, "^(19|20)").false_count == 0)


def _marks(forms: Collection[str]) -> set[str]:
    return {found["mark"] for form in forms if (found := re.match(_YEAR_LAST, form))}


@cache
def _column(type: str, formats: tuple[str, ...]) -> Column:
    return Column(name="_", type=type, formats=formats)


def _formats(candidate: _Candidate, forms: Collection[str]) -> tuple[str, ...]:
    """Return a strptime pattern for each way in which the cells are written, or none unless all fit the candidate."""
    if not candidate.order:
        return ()
    spellings = {_spelling(candidate.order, form) for form in forms}
    return tuple(sorted(each for _, each in spellings)) if {type for type, _ in spellings} == {candidate.type} else ()


def _spelling(order: str, form: str) -> tuple[str, str]:
    """Return the type and the strptime pattern of a form in this order, or empty texts if it is in another."""
    if order == _COMPACT:
        return _COMPACT_FORMS.get(form, ("", ""))
    day, template = _ORDERS[order]
    if not (found := re.fullmatch(day + _CLOCK, form, re.IGNORECASE)):
        return "", ""
    gap, seconds, fraction, half, offset = (part or "" for part in found.groups()[2:])
    clock = f"{gap}{'%I' if half else '%H'}:%M{seconds and ':%S'}{fraction and '.%f'}{half and half[:-2] + '%p'}"
    written = template.format(mark=found["mark"], year="%y" if len(found["year"]) == 2 else "%Y")
    zone = offset and " " * offset.startswith(" ") + "%z"
    return "timestamp" if offset else "local_timestamp" if gap else "date", written + (gap and clock) + zone
