"""The lake's only state, and the only code that commits to it."""

from landing.ledger.chain import Damaged
from landing.ledger.ledger import Ledger, Overtaken
from landing.ledger.records import (
    ControlLanded,
    Decided,
    DeliveryId,
    Fact,
    Gap,
    Judged,
    Landed,
    Output,
    Parked,
    RawCopy,
    Record,
    Replaced,
    Rows,
    Tabled,
    Waived,
)
from landing.ledger.state import Control, Delivery, State

__all__ = [
    "Control",
    "ControlLanded",
    "Damaged",
    "Decided",
    "Delivery",
    "DeliveryId",
    "Fact",
    "Gap",
    "Judged",
    "Landed",
    "Ledger",
    "Output",
    "Overtaken",
    "Parked",
    "RawCopy",
    "Record",
    "Replaced",
    "Rows",
    "State",
    "Tabled",
    "Waived",
]
