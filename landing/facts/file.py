"""Facts about a delivery's bytes, which need no look at its rows."""

from landing.facts.case import Case
from landing.facts.wording import count
from landing.ledger import Fact
from landing.manifest.scalars import spell_duration


def not_empty(case: Case) -> Fact:
    if size_bytes := case.raw.content.size_bytes:
        return Fact.passed("not_empty", f"The file has {count(size_bytes, 'byte')}.")
    return Fact.failed("not_empty", "The file has no bytes. Ask the supplier to export it again.")


def checksum(case: Case) -> Fact:
    control = case.control
    if case.reading and case.reading.raw_fault:
        fault = f"The raw copy {case.raw.path} {case.reading.raw_fault}."
        return Fact.failed("checksum", f"{fault} Restore it from a backup, and run again.")
    if control and control.fault:
        return Fact.failed("checksum", f"{control.fault} Ask the supplier to send the file or its control file again.")
    if control and control.overdue:
        return Fact.held(
            "checksum", f"{control.awaited}. Ask the supplier for it, or `landing accept` the file as it is."
        )
    if control and control.awaited:
        said = f"{control.awaited}. A run loads nothing until it is there, and rejects the file after `wait`"
        return (Fact.warned if case.reading else Fact.skipped)(
            "checksum", f"{said} ({spell_duration(case.manifest.wait)})."
        )
    if case.reading is None:
        return Fact.skipped("checksum", "Not reached.")
    said = "The bytes read back agree with the checksum taken on arrival."
    if control and control.agrees:
        return Fact.passed("checksum", f"{said} {control.file} agrees on {' and '.join(control.agrees)}.")
    return Fact.passed("checksum", f"{said} {control.file} is there, and gives no checksum." if control else said)
