"""Which characters of a date or time are which field. Fields go by their strptime letters.

`strptime` itself will not do: it stops at microseconds, follows the locale, and guesses where fields touch.
"""

import re
from functools import cache

Fields = dict[str, str]

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

_MONTH = f"(?P<b>(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)"
_WEEKDAY = f"(?P<a>(?:{'|'.join(WEEKDAYS)})(?:day|sday|nesday|rsday|urday)?)"
_OFFSET = r"(?P<z>z|utc|gmt|[+-]\d\d(?::?\d\d)?)"
_WORDS = {"b": _MONTH, "B": _MONTH, "a": _WEEKDAY, "A": _WEEKDAY, "p": "(?P<p>[ap]m)", "z": _OFFSET, "%": "%"}
_WIDTHS = {"Y": 4, "y": 2, "m": 2, "d": 2, "j": 3, "H": 2, "I": 2, "M": 2, "S": 2, "f": 6}
_FLAGS = re.ASCII | re.IGNORECASE

_TIME = rf"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:[.,](?P<f>\d+))?)? *{_WORDS['p']}? *{_OFFSET}?"
_GAP = "[-/., ]*"
_DATES = (
    r"(?P<Y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    rf"(?P<Y>\d{{4}}){_GAP}{_MONTH}{_GAP}(?P<d>\d\d?)",
    rf"(?P<d>\d\d?){_GAP}{_MONTH}{_GAP}(?P<Y>\d{{4}})",
    rf"{_MONTH}{_GAP}(?P<d>\d\d?)[-/., ]+(?P<Y>\d{{4}})",
)
_TIME_ALONE = [re.compile(_TIME, _FLAGS)]
_WITH_A_DATE = [re.compile(f"(?:{_WEEKDAY}{_GAP})?{day}(?:(?:t|[, ]+){_TIME})?", _FLAGS) for day in _DATES]


def built_in_fields(text: str, kind: str) -> Fields:
    for pattern in _TIME_ALONE if kind == "time" else _WITH_A_DATE:
        if (found := pattern.fullmatch(text)) and (found["H"] or kind == "date"):
            return {name: field for name, field in found.groupdict().items() if field}
    raise ValueError("in no built-in spelling")


@cache
def pattern_of(spelling: str, kind: str) -> re.Pattern[str]:
    """For one of a column's `formats`."""
    spelling = spelling.strip()
    if kind == "timestamp" and (named := re.fullmatch("(.*(?:%[HMSfp]|[0-9])) ?(Z|UTC|GMT)", spelling, re.DOTALL)):
        return re.compile(pattern_of(named[1], "").pattern + " *(?P<z>z|utc|gmt)", _FLAGS)
    pieces = re.finditer(f"(?P<digits>(?:%[{''.join(_WIDTHS)}]|[0-9])+)|%(?P<word>.)|(?P<spaces> +)|.", spelling, re.S)
    return re.compile("".join(map(_piece, pieces)), _FLAGS)


def _piece(piece: re.Match[str]) -> str:
    if piece["digits"]:
        parts = re.findall("%.|.", piece["digits"])
        return "".join(_digits(part[1], parts, at) if part[0] == "%" else part for at, part in enumerate(parts))
    return _WORDS[piece["word"]] if piece["word"] else " +" if piece["spaces"] else re.escape(piece[0])


def _digits(letter: str, touching: list[str], at: int) -> str:
    """A field may drop its leading zeros only where nothing else could be taken for its digits."""
    width = _WIDTHS[letter]
    if letter == "f" and at == len(touching) - 1:
        return r"(?P<f>\d+)"
    fewest = width if letter in "Yy" or len(touching) > 1 else 1
    return rf"(?P<{letter.replace('I', 'H')}>\d{{{fewest},{width}}})"
