"""How long a source's deliveries must be kept."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import MAXYEAR, date
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

SPELLING = "^(0*[1-9][0-9]{0,8}) *(d|mo|y|days?|months?|years?)$"
_UNITS = {"d": "d", "m": "mo", "y": "y"}


@dataclass(frozen=True)
class Retention:
    count: int
    unit: str
    """`d`, `mo` or `y`."""

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"

    def last_day(self, day: date) -> date:
        """Return the last day on which something dated `day` must still be kept.

        The period starts on the day after. Months and years end on the day with the same number, or on the last day of
        a month that has no such day.
        """
        if self.unit == "d":
            return date.fromordinal(min(day.toordinal() + self.count, date.max.toordinal()))
        year, month = divmod(day.year * 12 + day.month - 1 + self.count * (12 if self.unit == "y" else 1), 12)
        if year > MAXYEAR:
            return date.max
        return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _retention(text: object) -> Retention:
    if not (found := re.fullmatch(SPELLING, str(text))):
        raise ValueError("write a whole number above 0 and d (days), mo (months) or y (years), such as 90d, 18mo or 7y")
    return Retention(int(found[1]), _UNITS[found[2][0]])


Retain = Annotated[Retention, PlainValidator(_retention, json_schema_input_type=str), PlainSerializer(str)]
