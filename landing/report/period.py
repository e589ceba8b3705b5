"""The days that a report lists. `Delivery.day` decides which day a delivery belongs to."""

from dataclasses import dataclass
from datetime import date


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
