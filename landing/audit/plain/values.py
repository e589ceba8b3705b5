"""The values of typed files (Parquet, Avro, workbooks), with nothing rounded or out of range.

A value is None, a bool, an int, a Decimal, a float, text, bytes, a `Moment`, a list, or a tuple of (key, value) pairs.
Where bronze holds one as text, any text will do that `says` it, so no spelling is copied from the fast path.
"""

import base64
import json
import re
import struct
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

DAY = 86_400
EPOCH = date(1970, 1, 1)

_DAYS_IN_400_YEARS = 146_097
_ISO = re.compile(r"(?:(-?\d{4,})-(\d\d)-(\d\d))?T?(?:(-?)(\d+):(\d\d):(\d\d(?:\.\d+)?))?(Z?)")


class Single(float):
    """Of 32 bits."""


class Map(tuple[tuple[Any, Any], ...]):
    """Pairs whose keys are data, so that no `path` leads into them."""


class _JsonNumber(str):
    pass


@dataclass(frozen=True)
class Moment:
    kind: str
    """`day`, `local` or `utc`, from 1970. Or from midnight: `clock`, or the text of a day that only Excel has."""
    seconds: Fraction


def spelled(value: Any) -> str:
    """A scalar in a built-in spelling."""
    match value:
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and 0 < abs(value) <= 2**63:
            return str(int(value))
        case Single():
            texts = (f"{value:.{digits}g}" for digits in range(1, 10))
            return spelled(Decimal(next(text for text in texts if says(text, value))))
        case float():
            return spelled(Decimal(repr(value).removesuffix(".0")))
        case Decimal():
            return f"{value:f}"
        case Moment():
            return _spelled_moment(value)
    return str(value)


def _spelled_moment(moment: Moment) -> str:
    days, rest = divmod(moment.seconds, DAY) if moment.kind != "clock" else (0, moment.seconds)
    nanos = int(rest % 1 * 10**9)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{int(rest % 60):02}" + (f".{nanos:09}" if nanos else "")
    day = EPOCH + timedelta(days)
    spellings = {"day": f"{day}", "local": f"{day}T{clock}", "utc": f"{day}T{clock}Z", "clock": clock}
    return spellings.get(moment.kind, moment.kind)


def moment_in(text: str) -> Moment | None:
    """From ISO 8601, with any year and any number of hours."""
    if not (found := _ISO.fullmatch(text)) or not (found[1] or found[5]):
        return None
    year, month, day, minus, hours, minutes, seconds, zone = found.groups("0")
    clock = (int(hours) * 3600 + int(minutes) * 60 + Fraction(seconds)) * (-1 if minus == "-" else 1)
    if not found[1]:
        return Moment("clock", clock)
    cycles, within = divmod(int(year) - 1, 400)
    try:
        days = (date(within + 1, int(month), int(day)) - EPOCH).days + cycles * _DAYS_IN_400_YEARS
    except ValueError:
        return Moment(f"{year}-{month}-{day}", clock)
    return Moment("utc" if zone else "local" if found[5] else "day", days * DAY + clock)


def says(text: str | None, value: Any, *, as_json: bool = False) -> bool:
    """Whether the text stands for exactly this value. A nested value is always in JSON."""
    if isinstance(value, str) or text is None:
        return bool(text == value)
    try:
        if as_json or isinstance(value, list | tuple):
            held = json.loads(text, parse_int=_JsonNumber, parse_float=_JsonNumber, object_pairs_hook=tuple)
            return _holds(held, value)
        return _says_scalar(text, value)
    except (ValueError, ArithmeticError):
        return False


def _says_scalar(text: str, value: Any) -> bool:
    match value:
        case bool():
            return text == spelled(value)
        case int() | Decimal():
            return Decimal(text) == value
        case Single():
            return repr(struct.unpack("f", struct.pack("f", float(text)))[0]) == repr(value)
        case float():
            return repr(float(text)) == repr(value)
        case bytes():
            return base64.b64decode(text, validate=True) == value
    return value is not None and moment_in(text) == value


def _holds(held: Any, value: Any) -> bool:
    if isinstance(value, list | tuple):
        if not isinstance(held, list if isinstance(value, list) else tuple) or len(held) != len(value):
            return False
        if isinstance(value, list):
            return all(map(_holds, held, value))
        return all(says(a[0], b[0]) and _holds(a[1], b[1]) for a, b in zip(held, value, strict=True))
    if value is None or isinstance(value, bool):
        return held is value
    return isinstance(held, str) and says(held, value) and not (isinstance(value, str) and type(held) is _JsonNumber)
