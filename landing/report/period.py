"""The days that a report lists, and which day a delivery belongs to."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

from landing.ledger import Delivery


def utc_day(moment: datetime) -> date:
    return moment.astimezone(UTC).date()


def day_of(delivery: Delivery) -> date:
    """The one place that decides which day a delivery is listed, sorted and narrowed by."""
    return utc_day(delivery.landed_at)


@dataclass(frozen=True)
class Period:
    since: date | None = None
    until: date | None = None

    def __contains__(self, day: date) -> bool:
        return (self.since or date.min) <= day <= (self.until or date.max)

    def __str__(self) -> str:
        if self.since and self.until:
            return f"{self.since} to {self.until}"
        if self.since:
            return f"From {self.since}"
        return f"Up to {self.until}" if self.until else "All deliveries to date"
