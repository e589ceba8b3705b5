"""Whether the inbox and the lake are fit for use. It writes only scratch files, and removes them."""

from landing.doctor.checks import Check
from landing.doctor.stores import examine_inbox, examine_lake

__all__ = ["Check", "examine_inbox", "examine_lake"]
