"""A verification or a trace, for people."""

from itertools import groupby
from typing import TYPE_CHECKING

from landing.cli.output import say
from landing.facts.wording import count

if TYPE_CHECKING:
    from landing.audit.trace import Trace
    from landing.audit.verify import Verification

_CHANGES_SHOWN = 100


def print_verification(found: "Verification") -> None:
    for problem in found.problems:
        say(f"{problem.path} {problem.message}.", fg="red")
    for key in found.pending:
        say(f"{key} is pending: it is recorded, and the next run publishes it.")
    for key in found.leftovers:
        say(f"{key} is a leftover: no record names it, which is not damage.")
    for note in found.notes:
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
    say(f"Checked the chain of {count(found.records, 'record')} and {files}.")
    if found.rows_compared:
        say(f"Compared every cell of {count(found.rows_compared, 'row')} in bronze with raw.")
    elif found.depth == "deep" and not found.ok:
        say("No cell was compared: the problems above come first.")
    say(f"Head: {found.head or 'none'}")
    say(
        "Intact." if found.ok else f"{count(len(found.problems), 'problem')}.",
        bold=True,
        fg="green" if found.ok else "red",
    )


def print_trace(found: "Trace") -> None:
    for (_, file, version), rows in groupby(found.rows, lambda row: (row.source, row.file, row.version)):
        first, *others = rows
        say(
            f"{file}, version {version}, {first.status}, landed {first.landed_at[:16].replace('T', ' ')} UTC", bold=True
        )
        for row in (first, *others):
            remark = " (bad row)" if row.bad else "" if row.is_record else " (not a record)"
            label = f"  line {row.line}{remark}: "
            say(label + row.text.replace("\n", "\n" + " " * len(label)))
    for unsearched in found.unsearched:
        say(f"Not searched to its end: {unsearched}", fg="yellow")
    for problem in found.problems:
        say(problem, fg="red")
    if found.purged:
        say(f"{count(found.purged, 'delivery has', 'deliveries have')} been purged, and cannot be searched.")
    say(f"{count(len(found.rows), 'row')} in {count(found.deliveries_searched, 'delivery', 'deliveries')} searched.")
