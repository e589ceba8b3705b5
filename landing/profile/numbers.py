"""Infers a source's decimal and thousands marks, and each number column's type, from the cells' forms."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from landing.bronze.casts.notation import Notation, number_pattern
from landing.facts.wording import count
from landing.manifest import Column
from landing.manifest.types import MAX_DECIMAL_DIGITS
from landing.profile.draft import Choice, Proposal
from landing.profile.evidence import Evidence
from landing.profile.samples import Keys
from landing.words import names_a_code, names_a_date, names_a_numbering, names_money

_CODE_DIGITS, _INT_DIGITS = 10, 18
_MONEY_PLACES, _MOST_PLACES, _MOST_MONEY_PLACES, _SPARE_DIGITS = 2, 4, 9, 3
_NEGATIVES = {"trailing": "12.50-", "brackets": "(12.50)"}
_ENOUGH_CELLS = 3
_WITH_UNIT = re.compile(r"[-(]?(?:[$€£¥]|[A-Z]{3} ) ?-?[09][9,. ]*\)?|-?[09][9,.\s]*(?:[%$€£¥]| [A-Z]{3})")


class Separators(NamedTuple):
    """A decimal mark and a thousands mark."""

    point: str = "."
    thousands: str | None = None

    def keys(self) -> Keys:
        """Return the keys under `format` that declare these marks."""
        return ({"decimal": ","} if self.point == "," else {}) | (
            {"thousands": self.thousands} if self.thousands else {}
        )

    def notation(self, forms: Collection[str]) -> Notation | None:
        """Return a notation with these marks that takes all the forms, or None if there is none."""
        notations = (Notation(*self, negative, exponent=True) for negative in (None, "trailing", "brackets"))
        return next((each for each in notations if all(map(number_pattern(each).fullmatch, forms))), None)


_SEPARATORS = [Separators(point, mark) for mark in (None, ",", ".", " ", "'") for point in ".," if mark != point]


def choose_separators(columns: Iterable[Evidence]) -> Separators | None:
    """Return the marks under which the most columns are numbers, or None if a decimal point and comma fit alike."""
    written = [each.forms for each in columns if each.forms and not each.is_text and not each.personal]
    fitting = {marks: [forms for forms in written if _supports(marks, forms)] for marks in _SEPARATORS}
    most = max(map(len, fitting.values()))
    best = [marks for marks in _SEPARATORS if len(fitting[marks]) == most]
    doubtful = [forms for forms in fitting[best[0]] if _is_ambiguous(forms)]
    rival = next((marks for marks in best if marks.point != best[0].point), None)
    if not rival or not doubtful:
        return best[0]
    if any(map(_is_grouped, doubtful)):
        return best[0] if best[0].thousands else rival
    return None


def _supports(marks: Separators, forms: Counter[str]) -> bool:
    """Return whether a column is evidence for these marks. A comma in only a few cells, as in 2,3, may be a list."""
    with_comma = sum(cells for form, cells in forms.items() if "," in form)
    return marks.notation(forms) is not None and not (marks.point == "," and 0 < 10 * with_comma < forms.total())


def _is_ambiguous(forms: Collection[str]) -> bool:
    """Return whether the forms are numbers under both a decimal point and a decimal comma, as 1,234 is."""
    points = {marks.point for marks in _SEPARATORS if marks.notation(forms)}
    return len(points) > 1 and any("," in form or "." in form for form in forms)


def _is_grouped(forms: Counter[str]) -> bool:
    """Return whether an ambiguous mark separates thousands, because some cells have it and others do not.

    A writer that left out a fraction of 000 would also leave out the last zeros of other fractions.
    """
    marked = sum(cells for form, cells in forms.items() if "," in form or "." in form)
    return _ENOUGH_CELLS <= marked < forms.total()


def number_proposal(name: str, seen: Evidence, marks: Separators | None, format_type: str) -> Proposal | None:
    """Propose a type for a column of numbers, or return None if its cells are not numbers."""
    if not all(map(number_pattern(Notation(exponent=True)).fullmatch, seen.numbers)):
        return None
    if marks is None and _is_ambiguous(seen.forms):
        ask = "Is the mark in these a decimal or a thousands mark? Set the type, and uncomment marks under format."
        return Proposal({"type": "decimal(18,3)"}).as_choice(ask=ask)
    notation = (marks or Separators()).notation(seen.forms)
    if notation is None:
        return _near_miss(seen.forms, marks or Separators())
    plain = [_plain(form, notation) for form in seen.forms] + [form.lstrip("-").lower() for form in seen.numbers]
    proposal = _as_code(name, plain, seen, format_type) or _as_number(name, plain)
    if notation.negative and proposal.keys["type"] != "string":
        proposal.keys["negative"] = notation.negative
        proposal.questions.append(f"Is a number such as {_NEGATIVES[notation.negative]} negative? It is read so.")
    return proposal


def mark_choices(columns: Iterable[Evidence]) -> list[Choice]:
    """Return the lines under `format` for both readings of numbers such as 1,234."""
    if any("," in form for each in columns if _is_ambiguous(each.forms) for form in each.forms):
        return [Choice("decimal", ",", "9,999 has three places"), Choice("thousands", ",", "9,999 is thousands")]
    thousands = "with the next line, 9.999 is thousands"
    return [
        Choice("decimal", ".", "9.999 has three places"),
        Choice("decimal", ",", thousands),
        Choice("thousands", "."),
    ]


def _near_miss(forms: Counter[str], chosen: Separators) -> Proposal | None:
    """Propose a string with a question if the cells are nearly numbers: with other marks, units or a few exceptions."""
    if any(marks.notation(forms) for marks in _SEPARATORS):
        return Proposal.string(ask="Are these numbers? Their marks are not those of the other columns.")
    if all(map(_WITH_UNIT.fullmatch, forms)):
        return Proposal.string(ask="Can the supplier send these numbers without a unit or currency sign?")
    odd = {form: cells for form, cells in forms.items() if not chosen.notation([form])}
    if 10 * sum(odd.values()) <= forms.total():
        cells, first = count(sum(odd.values()), "cell"), Column(name="_").show(next(iter(odd), ""))
        return Proposal.string(ask=f"Is this meant to be a number? All but {cells} are; one is {first}.")
    return None


def _plain(form: str, notation: Notation) -> str:
    """Return the form without its sign or thousands marks, and with a decimal point."""
    for mark in notation.group_marks:
        form = form.replace(mark, "")
    return form.strip("+-()").replace(notation.point, ".").lower()


def _as_code(name: str, plain: list[str], seen: Evidence, format_type: str) -> Proposal | None:
    """Propose a string if the digits look like codes and not like quantities."""
    if any(form.startswith("09") for form in plain):
        return Proposal.string(note="Some values start with a zero, which a number would lose.")
    if any("e" in form for form in plain) and not any("." in form for form in plain) and seen.forms:
        return Proposal.string(note="These may be codes with an E in them.")
    if any(re.fullmatch(r"9\.9+e\+99", form) for form in plain) and all("e+" in f or "." not in f for f in plain):
        return Proposal.string(ask="Did a spreadsheet shorten these numbers? Some have an exponent, as in 9.99E+99.")
    if names_money(name):
        return None
    if seen.forms and all(re.fullmatch(r"\+9+", form) for form in seen.forms):
        return Proposal.string(note="Every value starts with a plus, as dialling codes do, and a number would lose it.")
    if seen.forms and (names_a_numbering(name) or any(form.endswith(".") for form in plain)) and "." in "".join(plain):
        return Proposal.string(note="These look like a numbering, in which 1.1 is not 1.10.")
    if not all(map(str.isdigit, plain)):
        return None
    if names_a_code(name) or (seen.personal and max(map(len, plain)) >= _CODE_DIGITS):
        return Proposal.string(note="These digits look like a code, not a quantity.")
    # A workbook makes a number of whatever is typed into it.
    unmarked = [form.lstrip("+") for form in (*seen.forms, *(seen.numbers if format_type == "xlsx" else ()))]
    if any(form.isdigit() and len(form) >= _CODE_DIGITS for form in unmarked):
        ask = "Are these times since 1970? If so, set type timestamp and formats, such as [epoch_s]."
        return Proposal.string(ask=ask * names_a_date(name), note="Long runs of digits are often codes.")
    return None


def _as_number(name: str, plain: list[str]) -> Proposal:
    is_money = names_money(name)
    whole = max(len(form.partition(".")[0]) for form in plain)
    places = max(len(form.partition(".")[2]) for form in plain)
    if any("e" in form for form in plain) or places > (_MOST_MONEY_PLACES if is_money else _MOST_PLACES):
        ask = (
            "Can the supplier round these amounts? They look like the result of binary arithmetic, so they are floats."
        )
        return Proposal({"type": "float"}, [ask] * is_money)
    if not places and not is_money and whole <= _INT_DIGITS:
        ask = "Are these a spreadsheet's day numbers? If so, ask the supplier for dates."
        return Proposal({"type": "int"}, [ask] * (names_a_date(name) and set(plain) == {"9" * 5}))
    scale = max(places, _MONEY_PLACES) if places or is_money else 0
    for precision in (18, 38, MAX_DECIMAL_DIGITS):
        if whole + scale + _SPARE_DIGITS <= precision:
            ask = "Is this in whole units, or in cents? No value has a fraction; implied_scale reads cents."
            return Proposal({"type": f"decimal({precision},{scale})"}, [ask] * (is_money and not places))
    return Proposal.string(note="These numbers have too many digits for a decimal.")
