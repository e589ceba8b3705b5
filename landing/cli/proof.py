"""A verification, for people."""

from typing import TYPE_CHECKING

from landing.cli.findings import each_once
from landing.cli.output import say
from landing.facts.wording import count

if TYPE_CHECKING:
    from landing.audit.verify import Verification

_CHANGES_SHOWN = 100


def print_verification(found: "Verification") -> None:
    for problem in each_once([f"{problem.path} {problem.message}." for problem in found.problems]):
        say(problem, fg="red")
    pending = [f"{key} is pending: it is recorded, and the next run publishes it." for key in found.pending]
    leftovers = [f"{key} is a leftover: no record names it, which is not damage." for key in found.leftovers]
    for note in each_once([*pending, *leftovers, *found.notes]):
        say(note)
    for change in found.changed[:_CHANGES_SHOWN]:
        name = change.file + (f" (version {change.version})" if change.version > 1 else "")
        say(
            f"Since the given head, {name} of {change.source} was {', then '.join(change.what)}.",
            fg=None if change.is_new else "yellow",
        )
    if (more := len(found.changed) - _CHANGES_SHOWN) > 0:
        say(f"… and {count(more, 'more delivery', 'more deliveries')}. --json lists them all.")
    files = f"the {'sizes' if found.depth == 'quick' else 'bytes'} of {count(found.files, 'file')}"
    records = count(found.records, "record")
    if not found.since:
        say(f"Checked the chain of {records} and {files}.")
    elif found.records_before:
        say(f"Checked the chain of {records} after {found.since}, and {files}.")
    if found.rows_compared:
        say(f"Compared every cell of {count(found.rows_compared, 'row')} in bronze with raw.")
    elif found.depth == "deep" and not found.ok:
        say("No cell was compared: the problems above come first.")
    for left_out in found.not_checked:
        say(f"Not checked: {left_out}.", fg="yellow")
    if found.head or not found.since:
        say(f"Head: {found.head or 'none'}")
    intact = "What came after that head is intact." if found.since else "Intact."
    remedy = "Unless its line says otherwise, restore each file from a backup, and verify again."
    say(
        intact if found.ok else f"{count(len(found.problems), 'problem')}. {remedy}",
        bold=True,
        fg="green" if found.ok else "red",
    )
