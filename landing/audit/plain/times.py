"""The date or time that a cell spells, as bronze counts it: days, or parts of a second, since 1970 or midnight."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from fractions import Fraction
from zoneinfo import ZoneInfo

from landing.audit.plain.spellings import MONTHS, WEEKDAYS, Fields, built_in_fields, pattern_of
from landing.audit.plain.values import DAY
from landing.manifest import Column

_EPOCH, _SECOND = datetime.fromisoformat("1970-01-01"), timedelta(seconds=1)
_EARLIEST, _LATEST = (date.min - _EPOCH.date()).days * DAY, (date.max - _EPOCH.date()).days * DAY + DAY
_EPOCH_MICROSECONDS = {"epoch_days": DAY * 10**6, "epoch_s": 10**6, "epoch_ms": 10**3, "epoch_us": 1}
_WIDEST_OFFSET = 18 * 3600

Seconds = int | Fraction


class Times:
    def __init__(self, column: Column) -> None:
        self._kind, self._per_second = column.kind, 10**column.parsed_type.precision
        self._zone = ZoneInfo(column.timezone) if column.timezone else None
        self._formats = column.formats

    def as_sent(self, text: str) -> tuple[int, bool]:
        """Like `built_in`, under the column's `formats` if it has any."""
        if not self._formats:
            return self.built_in(text)
        readings: dict[int, bool] = {}
        for spelling in self._formats:
            with suppress(ValueError, OverflowError):
                count, has_offset = self._under(spelling, text)
                readings[count] = readings.get(count, True) and has_offset
        if len(readings) != 1:
            raise ValueError("no reading, or two")
        return readings.popitem()

    def built_in(self, text: str) -> tuple[int, bool]:
        """The count, and whether the cell has an offset that the count loses."""
        return self._from_fields(built_in_fields(text, self._kind))

    def _count(self, seconds: Seconds) -> int:
        """Seconds in the column's unit, if it holds them exactly."""
        count, rest = divmod(seconds, DAY) if self._kind == "date" else divmod(seconds * self._per_second, 1)
        start, stop = (0, DAY) if self._kind == "time" else (_EARLIEST, _LATEST)
        if rest or not start <= seconds < stop or not -(2**63) <= count < 2**63:
            raise ValueError("does not fit")
        return count

    def _in_zone(self, wall: datetime) -> int:
        """The offset in seconds of the column's `timezone` at this wall-clock time."""
        first, second = (wall.replace(tzinfo=self._zone, fold=fold).utcoffset() for fold in (0, 1))
        if first is None or first != second:
            raise ValueError("no zone, or an hour that is skipped or repeated")
        return first // _SECOND

    def _under(self, spelling: str, text: str) -> tuple[int, bool]:
        if spelling in _EPOCH_MICROSECONDS and re.fullmatch(r"[+-]?[0-9]*\.?[0-9]*", text):
            return self._count(Fraction(text) * _EPOCH_MICROSECONDS[spelling] / 10**6), False
        if spelling not in _EPOCH_MICROSECONDS and (found := pattern_of(spelling, self._kind).fullmatch(text)):
            return self._from_fields({name: field for name, field in found.groupdict().items() if field})
        raise ValueError("another spelling")

    def _from_fields(self, fields: Fields) -> tuple[int, bool]:
        day = _EPOCH if self._kind == "time" else _day(fields)
        wall = day.replace(hour=_hour(fields), minute=int(fields.get("M", 0)), second=int(fields.get("S", 0)))
        offset = _offset(fields["z"]) if "z" in fields else None
        seconds: Seconds = (wall - _EPOCH) // _SECOND
        if self._kind == "timestamp":
            seconds -= self._in_zone(wall) if offset is None else offset
        elif offset is not None and self._kind != "date":
            raise ValueError("a wall-clock time with an offset")
        if "f" in fields:
            seconds += Fraction(int(fields["f"]), 10 ** len(fields["f"]))
        return self._count(seconds), bool(offset)


def _day(fields: Fields) -> datetime:
    year = int(fields["Y"]) if "Y" in fields else 1969 + (int(fields["y"]) - 69) % 100
    if "j" in fields:
        day = _EPOCH.replace(year) + timedelta(int(fields["j"]) - 1)
    else:
        month = MONTHS.index(fields["b"][:3].lower()) + 1 if "b" in fields else int(fields["m"])
        day = _EPOCH.replace(year, month, int(fields["d"]))
    if day.year != year or ("a" in fields and fields["a"][:3].lower() != WEEKDAYS[day.weekday()]):
        raise ValueError("no such day")
    return day


def _hour(fields: Fields) -> int:
    hour = int(fields.get("H", 0))
    if "p" not in fields:
        return hour
    if not 1 <= hour <= 12:
        raise ValueError("no such hour")
    return hour % 12 + (12 if fields["p"].lower() == "pm" else 0)


def _offset(text: str) -> int:
    if text.isalpha():
        return 0
    minutes = int(text[3:].lstrip(":") or 0)
    seconds = int(text[1:3]) * 3600 + minutes * 60
    if minutes > 59 or seconds > _WIDEST_OFFSET:
        raise ValueError("no such offset")
    return -seconds if text[0] == "-" else seconds
