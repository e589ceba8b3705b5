"""Looks for signs of personal data. Finding none proves nothing, so a draft never says `pii: false`."""

import re
from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from landing.words import words

_NAME = re.compile(
    r"\b(?:e ?mail\w*|(?:tele|cell)?phone\w*|telefon\w*|tel|mobile|msisdn|fax|ssn|sin|nino|passport|iban|pan|dob"
    r"|birth\w*|geburt\w*|gender|sex|ethnicity|religion|nationality|salary|address\w*|addr|adresse|street|strasse"
    r"|zip|zipcode|post ?code|postal|plz|ip|password|surname|[vf]orname|forename|nachname|nom|prenom|nombre|apellidos?"
    r"|(?:first|last|middle|given|family|maiden|full|user|nick|customer|client|contact|patient|employee|holder) ?name"
    r"|(?:card|account|acct|licen[cs]e|security|insurance) ?(?:number|num|no)|(?:tax|national) ?id|credit ?card)\b"
    r"|^name$"
)
_EMAIL = r"[\w.+*-]@[\w-]+\.[\w.-]*[A-Za-z]"
_LOOKED_AT = 100


def _is_card(cell: str) -> bool:
    digits = re.sub("[ -]", "", cell)
    if not re.fullmatch("[2-6][0-9]{12,18}", digits):
        return False
    return sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])) % 10 == 0


_KINDS: dict[str, Callable[[str], object]] = {
    "card numbers": _is_card,
    "IBANs": re.compile(r"[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]){4}(?: ?[0-9]){6}(?: ?[A-Z0-9]){1,20}").fullmatch,
    "social security numbers": re.compile(r"[0-9]{3}-[0-9]{2}-[0-9]{4}").fullmatch,
    "phone numbers": re.compile(
        r"\+[1-9](?:[ ()/-]{0,2}[0-9]){7,14}|\(?[0-9]{3}[-. )] ?[0-9]{3}[-. ][0-9]{4}|0[1-9][0-9]{1,4}[ /-]?[0-9]{6,8}"
    ).fullmatch,
    "IP addresses": re.compile(r"(?:(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])(?:\.(?=.)|$)){4}").fullmatch,
}


def is_personal_name(name: str) -> bool:
    return _NAME.search(" ".join(words(name))) is not None


def is_personal_value(cell: str) -> bool:
    return re.search(_EMAIL, cell) is not None or any(test(cell) for test in _KINDS.values())


def personal_fields(names: Iterable[str]) -> str | None:
    """Return a description for the draft if any of these nested field names suggests personal data, or else None."""
    return "nested fields with personal names" if any(map(is_personal_name, names)) else None


def personal_values(cells: pa.Array) -> str | None:
    """Return the kind of personal data that these filled cells hold, or None.

    One e-mail address is enough. Other kinds must match most of the cells, since digits can match by chance.
    """
    with_at = cells.filter(pc.match_substring(cells, "@"))
    if pc.match_substring_regex(with_at, _EMAIL).true_count:
        return "e-mail addresses"
    some = pc.utf8_slice_codeunits(cells[:: max(len(cells) // _LOOKED_AT, 1)], 0, 1000).to_pylist()
    for kind, test in _KINDS.items():
        if 2 * sum(bool(test(cell)) for cell in some) > len(some):
            return kind
    return personal_fields({key for cell in some for key in re.findall(r'"(\w+)" *:', cell)})
