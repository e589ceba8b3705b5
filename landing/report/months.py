"""A calendar's days laid out for a page: as the weeks of each month, and as short lists."""

from calendar import Calendar
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import groupby

_LISTED_SPANS = 8


@dataclass(frozen=True)
class Month:
    first: date
    states: dict[int, str]
    """By day of the month."""

    @property
    def title(self) -> str:
        return f"{self.first:%B} {self.first.year}"

    def weeks(self) -> list[list[int]]:
        """From Monday, with 0 for a day of another month."""
        return Calendar().monthdayscalendar(self.first.year, self.first.month)

    def listed(self, state: str) -> str:
        spans = _spans(day for day, each in self.states.items() if each == state)
        return ", ".join(str(start) if start == end else f"{start}-{end}" for start, end in spans)


def months(days: Mapping[str, str]) -> list[Month]:
    """Those that have a day to show, oldest first."""
    return [
        Month(date.fromisoformat(f"{month}-01"), {int(day[8:]): days[day] for day in own})
        for month, own in groupby(days, key=lambda day: day[:7])
    ]


def days_in_state(days: Mapping[str, str], state: str) -> str:
    """The latest first."""
    spans = _spans(date.fromisoformat(day).toordinal() for day, each in days.items() if each == state)
    spelled = [" to ".join(str(date.fromordinal(day)) for day in sorted({*span})) for span in reversed(spans)]
    return ", ".join(spelled[:_LISTED_SPANS]) + " and earlier" * (len(spelled) > _LISTED_SPANS)


def _spans(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each unbroken run."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), key=lambda at: at[1] - at[0]))
    return [(run[0], run[-1]) for run in runs]
