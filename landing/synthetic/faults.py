"""What suppliers get wrong. A fault is one function and one line in `FAULTS`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from landing.errors import UsageError
from landing.synthetic.csv_text import from_csv, to_csv
from landing.synthetic.delivery import Delivery

Spoilt = tuple[Delivery, int | None]
"""The delivery with its fault, and the line to blame if there is one."""


class Fault(NamedTuple):
    fact: str
    source: str
    spoil: Callable[[Delivery, Delivery], Spoilt]
    """Takes the delivery to spoil and the source's first, which stays clean."""
    status: Literal["fail", "warn"] = "fail"


@dataclass(frozen=True)
class Planted:
    fault: str
    file: str
    """Relative to the inbox, as a delivery names it."""
    line: int | None
    fact: str
    status: str


def no_bytes(delivery: Delivery, first: Delivery) -> Spoilt:
    return delivery.holding(b""), None


def changed_in_transit(delivery: Delivery, first: Delivery) -> Spoilt:
    changed, _ = _with_cell(delivery, "amount", "9999.99")
    return replace(delivery, damaged=changed.data), None


def first_day_sent_again(delivery: Delivery, first: Delivery) -> Spoilt:
    return replace(first, file=delivery.file), None


def saved_as_windows_1252(delivery: Delivery, first: Delivery) -> Spoilt:
    accented, _ = _with_cell(delivery, "full_name", "Zoë Müller")  # A small file may have no accent of its own.
    data = accented.data.decode().encode("cp1252", "replace")
    return delivery.holding(data), next(n for n, line in enumerate(data.split(b"\n"), 1) if not line.isascii())


def renamed_column(delivery: Delivery, first: Delivery) -> Spoilt:
    return delivery.holding(delivery.data.replace(b"revoked_at", b"withdrawn_on", 1)), 1


def unquoted_comma(delivery: Delivery, first: Delivery) -> Spoilt:
    quoted, line = _with_cell(delivery, "merchant", "Fish, Chips and Co")
    return delivery.holding(quoted.data.replace(b'"Fish, Chips and Co"', b"Fish, Chips and Co")), line


def fraction_of_a_cent(delivery: Delivery, first: Delivery) -> Spoilt:
    return _with_cell(delivery, "amount", "10.005")


def unknown_channel(delivery: Delivery, first: Delivery) -> Spoilt:
    return _with_cell(delivery, "channel", "fax")


def last_row_lost(delivery: Delivery, first: Delivery) -> Spoilt:
    return delivery.holding(to_csv(from_csv(delivery.data)[:-1])), None


def masked_emails(delivery: Delivery, first: Delivery) -> Spoilt:
    header, *rows = from_csv(delivery.data)
    for row in rows:
        row[header.index("email")] = "****@example.com"
    return delivery.holding(to_csv([header, *rows])), None


def null_as_text(delivery: Delivery, first: Delivery) -> Spoilt:
    return _with_cell(delivery, "phone", "NULL")


FAULTS = (
    Fault("not_empty", "consents", no_bytes),
    Fault("checksum", "card_ops", changed_in_transit),
    Fault("duplicate", "card_ops", first_day_sent_again),
    Fault("readable", "customers", saved_as_windows_1252),
    Fault("header", "consents", renamed_column),
    Fault("structure", "card_ops", unquoted_comma),
    Fault("types", "card_ops", fraction_of_a_cent),
    Fault("constraints", "consents", unknown_channel),
    Fault("row_count", "customers", last_row_lost),
    Fault("pii_intact", "customers", masked_emails),
    Fault("null_semantics", "customers", null_as_text, "warn"),
)


def days_needed() -> int:
    """A clean first day, then one for each fault of the source that has the most."""
    sources = [fault.source for fault in FAULTS]
    return 1 + max(map(sources.count, sources))


def plant(deliveries: dict[str, list[Delivery]]) -> list[Planted]:
    """Spoils in place one delivery for each fault, from each source's second on."""
    planted = []
    for source, sent in deliveries.items():
        for index, fault in enumerate((fault for fault in FAULTS if fault.source == source), 1):
            if index >= len(sent):
                raise UsageError(
                    f"Each fault gets a file of its own, so --faults needs --days {days_needed()} or more."
                )
            sent[index], line = fault.spoil(sent[index], sent[0])
            planted.append(Planted(fault.spoil.__name__, sent[index].file, line, fault.fact, fault.status))
    return planted


def _with_cell(delivery: Delivery, column: str, text: str) -> Spoilt:
    """Changes the middle record. Cells above it may hold line breaks, so its line is counted from the bytes."""
    records = from_csv(delivery.data)
    middle = len(records) // 2
    records[middle][records[0].index(column)] = text
    return delivery.holding(to_csv(records)), to_csv(records[:middle]).count(b"\n") + 1
