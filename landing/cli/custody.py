"""The commands of the chain of custody: decisions, proof, and making bronze again."""

import sys
from datetime import UTC, date, datetime, time
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from landing.cli.options import (
    Command,
    as_conditions,
    as_day,
    as_days,
    decision_options,
    json_option,
    period_options,
    scheduler_option,
    sources_argument,
    where_option,
    with_project,
)
from landing.cli.output import print_json, say
from landing.facts.wording import count

if TYPE_CHECKING:
    from landing.audit.trace import Trace
    from landing.project import Project


def _on_a_delivery(command: Command) -> Command:
    version = click.option("--version", type=click.IntRange(1), metavar="N", help="Another version than the latest.")
    return click.argument("source")(click.argument("file")(decision_options(version(command))))


@click.command()
@_on_a_delivery
@with_project("manifests", "lake")
@json_option
def accept(project: "Project", source: str, file: str, as_json: bool, **decision: Any) -> None:
    """Load a held delivery, and record who decided that and why.

    It overrides a failure of policy, such as a redelivery, a duplicate or too many bad rows (which stay in
    quarantine), and never a wrong checksum or a file that cannot be read. FILE is relative to the inbox, or a glob.

    \b
    Example:
      landing accept consents consents/2026-03-14.csv --by crm-team --reason "Corrected export."
    """
    from landing.cli.summary import finish

    finish(lambda: project.accept(source, file, **decision), as_json=as_json)


@click.command()
@_on_a_delivery
@with_project("lake")
@json_option
def withdraw(project: "Project", source: str, file: str, as_json: bool, **decision: Any) -> None:
    """Take a delivery out of bronze or close its rejection, on the record.

    Raw keeps the file. FILE is relative to the inbox, or a glob.

    \b
    Example:
      landing withdraw consents consents/2026-03-14.csv --by crm-team --reason "Sent in error."
    """
    from landing.cli.summary import finish

    finish(lambda: project.withdraw(source, file, **decision), as_json=as_json)


@click.command()
@_on_a_delivery
@click.option(
    "--until", metavar="DATE", required=True, callback=as_day, help="The last day on which the source passes."
)
@with_project("manifests", "lake")
@json_option
def defer(project: "Project", source: str, file: str, as_json: bool, **decision: Any) -> None:
    """Let a rejection stay open for a while without blocking, on the record.

    The file stays out of bronze and is still retried. FILE is relative to the inbox, or a glob.

    \b
    Example:
      landing defer consents consents/2026-03-14.csv --until 2026-03-20 --by crm-team --reason "A new file is promised."
    """
    from landing.cli.summary import finish

    finish(lambda: project.defer(source, file, **decision), as_json=as_json, detail="result")


@click.command()
@click.argument("source")
@click.option("--since", metavar="DATE", callback=as_day, help="Only deliveries of this day or later.")
@click.option("--until", metavar="DATE", callback=as_day, help="Only deliveries of this day or earlier.")
@click.option("--dry-run", is_flag=True, help="Only say how many rows would change.")
@decision_options
@with_project("manifests", "lake")
@scheduler_option
@json_option
def reload(project: "Project", source: str, as_json: bool, **decision: Any) -> None:
    """Read accepted deliveries again under today's manifest, on the record.

    Says how many rows change. A delivery that would now be rejected stays as it is.

    \b
    Example:
      landing reload consents --dry-run --by crm-team --reason "The times are Berlin's."
    """
    from landing.cli.summary import finish

    finish(lambda: project.reload(source, **decision), as_json=as_json, detail="result")


@click.command()
@click.argument("source")
@click.argument("days", metavar="DATE[..DATE]", required=False, callback=as_days)
@click.option(
    "--only", metavar="CAPTURE=VALUE", multiple=True, callback=as_conditions, help="Only this value of `expect.each`."
)
@click.option("--offsets", is_flag=True, help="In place of days: the offsets that a topic has lost.")
@click.option("--resume", type=click.Choice(["earliest", "latest"]), help="Where to go on in a log that has shrunk.")
@decision_options
@with_project("manifests", "lake")
@json_option
def waive(
    project: "Project",
    source: str,
    days: tuple[date, date] | None,
    offsets: bool,
    resume: str | None,
    only: dict[str, str],
    as_json: bool,
    **decision: Any,
) -> None:
    """Record that expected days, or a topic's lost offsets, will not come.

    \b
    Example:
      landing waive balances 2026-03-10 --by finance-team --reason "The core system was down."
    """
    from landing.cli.summary import finish

    if days and not (offsets or resume):
        work = partial(project.waive, source, days[0], until=days[1], only=only, **decision)
    elif offsets and not (days or only):
        work = partial(project.waive_offsets, source, resume=resume, **decision)
    else:
        raise click.UsageError("Give either a day or a range of days, or --offsets.")
    finish(work, as_json=as_json, detail="result")


@click.command()
@click.argument("source")
@click.option("--resnapshot", is_flag=True, help="Have the next run take a new copy, as after a lost slot.")
@click.option("--drop", is_flag=True, help="Remove the slot, and the publication if no other lake reads it.")
@click.option("--by", metavar="WHO", default="", help="Who decided, where a slot is given up.")
@click.option("--reason", metavar="TEXT", default="", help="Why.")
@with_project("manifests", "lake")
@json_option
def setup(project: "Project", source: str, as_json: bool, **request: Any) -> None:
    """Publish a PostgreSQL table's changes, or stop following them.

    Run it once, as the table's owner. The first run then makes the replication slot and copies the table.

    \b
    Example:
      landing setup customers
    """
    from landing.cli.summary import finish

    finish(lambda: project.setup(source, **request), as_json=as_json, detail="result")


@click.command()
@sources_argument
@with_project("lake")
@scheduler_option
@json_option
def rebuild(project: "Project", sources: tuple[str, ...], as_json: bool) -> None:
    """Make bronze again from raw and the ledger.

    Gives the same rows and load columns, under the manifests as they were used.

    \b
    Example:
      landing rebuild consents
    """
    from landing.cli.summary import finish

    finish(lambda: project.rebuild(*sources), as_json=as_json, detail="result")


@click.command()
@click.option("--quick", is_flag=True, help="Check only the chain and the files' sizes.")
@click.option("--deep", is_flag=True, help="Also read raw again with a second reader, and compare every cell.")
@click.option("--head", metavar="DIGEST", help="A head digest noted earlier, which must still be in the chain.")
@click.option("--since", metavar="DIGEST", help="Check only what came after this head, and say what was left out.")
@scheduler_option
@with_project("lake")
@json_option
def verify(project: "Project", quick: bool, deep: bool, head: str | None, since: str | None, as_json: bool) -> None:
    """Prove that no byte of raw, bronze or the ledger has changed.

    Prints the ledger's head digest. Keep that elsewhere: only against it can a rollback be seen.

    \b
    Example:
      landing verify --deep
      landing verify --deep --since "$(cat head.txt)"
    """
    from landing.cli.proof import print_verification

    if quick and deep:
        raise click.UsageError("Choose --quick or --deep.")
    if click.get_current_context().params["scheduler"] and not deep:
        raise click.UsageError("--scheduler shares out the work of --deep. Add that, or leave it off.")
    found = project.verify(depth="quick" if quick else "deep" if deep else "full", head=head, since=since)
    print_json(found.to_json()) if as_json else print_verification(found)
    sys.exit(not found.ok)


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        return (
            datetime.fromisoformat(text)
            if len(text) > 10
            else datetime.combine(date.fromisoformat(text), time.max, UTC)
        )
    except ValueError:
        raise click.BadParameter("write a time such as 2026-03-14T09:00Z, or a day") from None


@click.command()
@click.argument("source", required=False)
@where_option
@click.option(
    "--as-of",
    metavar="TIME",
    callback=_moment,
    help="Only what bronze held then. UTC unless given; a day means its end.",
)
@with_project("manifests", "lake")
@json_option
def trace(project: "Project", source: str | None, where: dict[str, str], as_of: datetime | None, as_json: bool) -> None:
    """Show each matching row ever delivered, with its exact raw text.

    It searches rejected, replaced and withdrawn deliveries too, and shows personal data. SOURCE can be source.table.
    With no table or no SOURCE, it searches each that has the column.

    \b
    Example:
      landing trace consents --where customer_id=C0000007
    """
    found = project.trace(source, where, as_of=as_of)
    print_json(found.to_json()) if as_json else _print_trace(found)
    sys.exit(0 if found.ok else 3)


def _print_trace(found: "Trace") -> None:
    for (_, file, version), rows in groupby(found.rows, lambda row: (row.source, row.file, row.version)):
        first, *others = rows
        say(
            f"{file}, version {version}, {first.status}, landed {first.landed_at[:16].replace('T', ' ')} UTC", bold=True
        )
        for row in (first, *others):
            remark = " (bad row)" if row.bad else "" if row.is_record else " (not a record)"
            parent = f", under line {row.parent_line}" if row.parent_line else ""
            label = (
                f"  {''.join(f'{each}, ' for each in (row.member, row.table) if each)}line {row.line}{parent}{remark}: "
            )
            say(label + row.text.replace("\n", "\n" + " " * len(label)))
    for unsearched in found.unsearched:
        say(f"Not searched to its end: {unsearched}", fg="yellow")
    for problem in found.problems:
        say(problem, fg="red")
    if found.purged:
        say(f"{count(found.purged, 'delivery has', 'deliveries have')} been purged, and cannot be searched.")
    say(f"{count(len(found.rows), 'row')} in {count(found.deliveries_searched, 'delivery', 'deliveries')} searched.")


@click.command()
@click.argument("source")
@click.option("--out", metavar="DIR", required=True, help="A new or empty folder.")
@period_options
@with_project("manifests", "lake")
@json_option
def evidence(project: "Project", source: str, out: str, since: date | None, until: date | None, as_json: bool) -> None:
    """Pack a source's raw files, manifests, ledger and report as a BagIt bag.

    The bag holds the files as delivered, personal data included.

    \b
    Example:
      landing evidence consents --out bag --since 2026-03-01
    """
    bag = project.evidence(source, out, since=since, until=until)
    if as_json:
        print_json({"ok": True, **vars(bag), "path": str(bag.path)})
    else:
        say(f"Packed {bag.deliveries:,} deliveries ({bag.files:,} files, {bag.size_bytes:,} bytes) in {bag.path}")
        say("To check it there: sha256sum -c manifest-sha256.txt tagmanifest-sha256.txt")


COMMANDS = (setup, accept, withdraw, defer, reload, waive, rebuild, verify, trace, evidence)
