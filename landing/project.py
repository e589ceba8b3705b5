"""The Python API: a project is a folder of manifests, an inbox and a lake. The work is done in the layers below."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing, contextmanager, suppress
from copy import copy
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from landing.errors import ManifestError, UsageError
from landing.ledger import Ledger
from landing.manifest import Manifest, Manifests, read_manifests
from landing.manifest.folder import require_known
from landing.notify import notify
from landing.outcome import Outcome
from landing.pipeline import status
from landing.pipeline.command import Command
from landing.pipeline.deleting import restore_lost_files
from landing.pipeline.derived import save_derived_files
from landing.pipeline.inboxes import Inboxes
from landing.pipeline.pending import Pending, Standing, pending
from landing.pipeline.register import register
from landing.pipeline.run import Run
from landing.pipeline.workers import Workers
from landing.progress import NoProgress, Progress
from landing.storage import Inbox, Store, open_store

if TYPE_CHECKING:
    from pandera.pyarrow import DataFrameSchema
    from pyarrow import RecordBatchReader

    from landing.audit.evidence import Bag
    from landing.audit.trace import Trace
    from landing.audit.verify import Depth, Verification
    from landing.export.dbt.sources import Sources
    from landing.privacy.outcome import RemovalOutcome

Location = str | Path


class Project:
    """Each place defaults to its `LANDING_*` variable, then to `./manifests`, `./inbox` or `./lake`.

    Making a project touches nothing, and each call reads the manifests and the ledger anew. Bad data is a value in the
    returned `Outcome`; a wrong request, a bad manifest or failing storage raises a `LandingError`. If that is the
    fault of only some sources, the others are dealt with first, and the error has the `outcome`.

    `scheduler` takes all copying and converting, and the reading of a deep `verify`. `processes` lets many small files
    and a deep `verify` be shared among processes on this machine, which import the main script again: it needs its
    `if __name__ == "__main__"`. `clock` gives the time that is recorded, and that freshness and deadlines go by.
    """

    def __init__(
        self,
        manifests: Location | None = None,
        inbox: Location | Inbox | None = None,
        lake: Location | Store | None = None,
        *,
        scheduler: Executor | str | None = None,
        processes: bool = False,
        progress: Progress | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.manifests_folder = Path(manifests or _default("manifests")).expanduser()
        inbox, lake = inbox or _default("inbox"), lake or _default("lake")
        self.inbox: Inbox = open_store(inbox) if isinstance(inbox, Location) else inbox
        self.lake: Store = open_store(lake) if isinstance(lake, Location) else lake
        self._executor = scheduler or os.environ.get("LANDING_SCHEDULER") or None
        self._processes = processes
        self._progress, self._clock = progress or NoProgress(), clock
        self._pinned: Manifests | None = None

    # Manifests

    def read_manifests(self) -> Manifests:
        """Read the folder of manifests. Those that have mistakes are in `errors`, and the others in `usable`."""
        return self._pinned or read_manifests(self.manifests_folder)

    def manifests(self, *sources: str) -> dict[str, Manifest]:
        """Return the manifests of the named sources, or of all. Raise if one of those has a mistake."""
        return self.read_manifests().only(sources).require_usable()

    def pinned(self, manifests: Manifests | None = None) -> Self:
        """Return a copy that keeps these manifests, or today's, so that several calls agree and parse them once."""
        other = copy(self)
        other._pinned = manifests or self.read_manifests()
        return other

    def schema(self, source: str) -> "DataFrameSchema":
        """Return the types and constraints of a `source` or a `source.table` as a pandera schema, for bronze rows."""
        from landing.bronze.schema import pandera_schema

        [whole] = self.manifests(source.partition(".")[0]).values()
        tables = {table.full_name: name for name, table in whole.tables.items()}
        if source not in tables:
            raise UsageError(f"{source} is not a table. Write {' or '.join(tables)}.")
        return pandera_schema(whole, tables[source])

    # Loading

    def run(self, *sources: str, head: str | None = None, show_values: bool = False) -> Outcome:
        """Land and load what is new. List the deliveries that it handled, and those still rejected or waiting.

        `head` is a digest noted earlier. Nothing is written to a lake that has no such record.
        """
        return self._run(sources, head, landing=True, loading=True, show_values=show_values)

    def land(self, *sources: str, head: str | None = None) -> Outcome:
        """Do the first half of `run`: inbox to raw. The new deliveries are `waiting`."""
        return self._run(sources, head, landing=True, loading=False)

    def load(self, *sources: str, head: str | None = None) -> Outcome:
        """Do the second half of `run`: raw to bronze. It never looks at the inbox."""
        return self._run(sources, head, landing=False, loading=True)

    def check(self, source: str, file: Location, *, show_values: bool = False) -> Outcome:
        """Judge one file's own facts. It writes nothing, and needs no inbox or lake."""
        from landing.pipeline.check import check

        manifest = self.manifests(source)[source]
        return Outcome([check(Path(file), manifest, self._clock(), self._progress, show_values=show_values)])

    def setup(
        self, source: str, *, resnapshot: bool = False, drop: bool = False, by: str = "", reason: str = ""
    ) -> Outcome:
        """Publish a PostgreSQL table's changes. `resnapshot` asks for a new copy, and `drop` removes the slot."""
        from landing.pipeline.decide import sign
        from landing.pipeline.setup import setup

        ledger = self._ledger()
        manifest = self._known(ledger, [source]).manifests[source] if drop else self.manifests(source)[source]
        if drop and not manifest.has_changes and (digest := ledger.source(source).summary.manifest):
            manifest = ledger.manifests.get(source, digest)
        signed = sign(by or "landing setup", reason or ("The slot is dropped." if drop else "A new copy is taken."))
        with self._deciding(ledger, [source], restoring=False) as command:
            setup(command, manifest, signed, resnapshot=resnapshot, drop=drop)
        return command.outcome.raise_errors()

    # Looking

    def status(self, *sources: str, show_values: bool = False) -> Outcome:
        """List every delivery and its facts. `show_values` adds the text of its first bad rows."""
        ledger = self._existing_ledger()
        outcome = status.describe_all(ledger, self._known(ledger, sources))
        return (status.with_bad_rows(outcome, ledger) if show_values else outcome).raise_errors()

    def standing(self, *sources: str) -> dict[str, Standing]:
        """Say how each source that has a manifest stands now, at a cost that does not grow with its history."""
        ledger, today = self._ledger(), self.read_manifests()
        known = status.with_stored_manifests(today, ledger, today.unread)
        return {source: Standing(ledger, known, source) for source in today.only(sources).manifests}

    def pending(self) -> dict[str, Pending]:
        """Say what a run would find to do, referenced sources first. It lists inboxes, and writes nothing."""
        ledger, today = self._ledger(), self.read_manifests()
        known = status.with_stored_manifests(today, ledger, today.unread)
        return pending(ledger, known, self.inbox)

    def sql(self, query: str) -> "RecordBatchReader":
        """Run one query over the lake's views, and return its rows as they come. `show tables` lists the views."""
        from landing.query import query as run_query

        today = Manifests()
        with suppress(ManifestError):  # A lake alone is enough.
            today = self.read_manifests()
        return run_query(self._existing_ledger(), today, query)

    def report(
        self, out: Location = "report.html", *sources: str, since: date | None = None, until: date | None = None
    ) -> Path:
        """Write the acceptance report, as HTML, Markdown or JSON by the name's ending. A long one has further pages."""
        from landing.report import write

        ledger = self._existing_ledger()
        return write(ledger, self._known(ledger, sources), Path(out), since, until)

    def render_report(self, form: str, *sources: str, since: date | None = None, until: date | None = None) -> str:
        """Return the acceptance report as text, in the form `html`, `md` or `json`."""
        from landing.report import render

        ledger = self._existing_ledger()
        return render(ledger, self._known(ledger, sources), form, since, until)

    def prometheus(self) -> str:
        """Return each source's state as gauges, in Prometheus's text format."""
        from landing.export.prometheus import metrics

        ledger = self._existing_ledger()
        return metrics(ledger, self._known(ledger, ()))

    def dbt_sources(self) -> "Sources":
        """Return dbt's description of bronze. A source whose manifest cannot be read appears as it was last loaded."""
        from landing.export.dbt import sources

        ledger, today = self._existing_ledger(), self.read_manifests()
        loaded = status.with_stored_manifests(today, ledger, today.unread).manifests
        return sources(ledger, {source: manifest for source, manifest in loaded.items() if manifest.columns})

    # Deciding

    def accept(self, source: str, file: str, *, by: str, reason: str, version: int | None = None) -> Outcome:
        """Load a delivery in spite of a failure of policy. `file` is relative to the inbox, and may be a glob."""
        from landing.pipeline.decide import accept, sign

        with self._deciding(self._existing_ledger(), [source]) as command:
            accept(command, self._for_judging(command.ledger, source), source, file, version, sign(by, reason))
        return command.outcome.raise_errors()

    def withdraw(self, source: str, file: str, *, by: str, reason: str, version: int | None = None) -> Outcome:
        """Take a delivery out of bronze, or close its rejection. Raw keeps it."""
        from landing.pipeline.decide import sign, withdraw

        with self._deciding(self._existing_ledger(source), [source]) as command:
            withdraw(command, source, file, version, sign(by, reason))
        return command.outcome.raise_errors()

    def defer(
        self, source: str, file: str, *, until: date, by: str, reason: str, version: int | None = None
    ) -> Outcome:
        """Keep a rejection open and retried, but let its source pass through the day `until`."""
        from landing.pipeline.decide import defer, sign

        manifest = self._known(ledger := self._existing_ledger(source), [source]).manifests[source]
        with self._deciding(ledger, [source]) as command:
            defer(command, manifest, file, version, until, sign(by, reason))
        return command.outcome.raise_errors()

    def reload(
        self,
        source: str,
        *,
        by: str,
        reason: str,
        since: date | None = None,
        until: date | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Read accepted deliveries again under today's manifest. The outcome says how many rows change."""
        from landing.pipeline.decide import reload, sign

        with self._deciding(self._existing_ledger(), [source]) as command:
            manifests = self._for_judging(command.ledger, source)
            reload(command, manifests, source, since, until, sign(by, reason), dry_run=dry_run)
        return command.outcome.raise_errors()

    def waive(
        self,
        source: str,
        day: date,
        *,
        by: str,
        reason: str,
        until: date | None = None,
        only: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Record that an expected day, or each one through `until`, will not come. `only` picks from `expect.each`."""
        from landing.pipeline.decide import sign, waive

        with self._deciding(self._ledger(), [source]) as command:
            waive(command, self.manifests(source)[source], day, until or day, only or {}, sign(by, reason))
        return command.outcome.raise_errors()

    def waive_offsets(self, source: str, *, by: str, reason: str, resume: str | None = None) -> Outcome:
        """Let a topic go on after offsets were lost. For a log that shrank, `resume` is `earliest` or `latest`."""
        from landing.pipeline.decide import sign, waive_offsets

        with self._deciding(self._existing_ledger(source), [source]) as command:
            waive_offsets(command, source, resume, sign(by, reason))
        return command.outcome.raise_errors()

    # Removing

    def purge(self, source: str, file: str, *, by: str, reason: str, yes: bool = False) -> "RemovalOutcome":
        """Delete every version of a file or a glob for good. Without `yes`, only say what would go."""
        from landing.privacy.purge import purge
        from landing.privacy.request import sign_removal

        today = self._known(ledger := self._existing_ledger(source), [source]).manifests[source]
        return self._remove(
            ledger, [source], partial(purge, today=today, file=file, by=sign_removal(by, reason), yes=yes), yes
        )

    def purge_expired(self, *sources: str, by: str, reason: str, yes: bool = False) -> "RemovalOutcome":
        """Purge what is older than its manifest's `retain`, in the named sources or in all that have that key."""
        from landing.privacy.purge import purge_expired
        from landing.privacy.request import sign_removal

        ledger, known = self._existing_ledger(), self.read_manifests().only(sources)
        work = partial(purge_expired, known=known, is_named=bool(sources), by=sign_removal(by, reason), yes=yes)
        return self._remove(ledger, [source for source, manifest in known.usable.items() if manifest.retain], work, yes)

    def erase(
        self,
        *sources: str,
        where: Mapping[str, str],
        by: str,
        reason: str,
        also: Iterable[str] = (),
        keep: Iterable[str] = (),
        children: bool = False,
        yes: bool = False,
    ) -> "RemovalOutcome":
        """Delete for good the records whose columns have these values. Without `yes`, only say what would go.

        A source can be `source.table`. `also` and `keep` name lines as FILE:LINE, and with `children` the records that
        belong to one of the person's go too. If nothing remains, the outcome has a `certificate`.
        """
        from landing.privacy.erase import erase
        from landing.privacy.request import make_request, sign_removal

        ledger = self._existing_ledger()
        known, signed = self._known(ledger, [name.partition(".")[0] for name in sources]), sign_removal(by, reason)
        request = make_request(ledger, known, where, (also, keep), signed, named=sources, children=children)
        return self._remove(ledger, request.targets, partial(erase, request=request, yes=yes), yes)

    def legal_hold(
        self, source: str, file: str | None = None, *, case: str, by: str, reason: str, release: bool = False
    ) -> Outcome:
        """Keep a source, a file or a glob from being purged or erased until the case is released."""
        from landing.pipeline.decide import sign
        from landing.privacy.holds import hold

        self._known(ledger := self._existing_ledger(), [source])
        with self._deciding(ledger, [], restoring=False) as command:
            hold(command, source, file, case, sign(by, reason), release=release)
        return command.outcome.raise_errors()

    # Proving

    def rebuild(self, *sources: str) -> Outcome:
        """Make bronze and quarantine again from raw and the ledger: the same rows, with new seals."""
        from landing.pipeline.rebuild import rebuild

        ledger = self._existing_ledger(*sources)
        with self._deciding(ledger, sources or ledger.sources, restoring=False) as command:
            rebuild(command, sources or ledger.sources)
        command.outcome.deliveries = [d for d in command.outcome.deliveries if d.status == "accepted"]
        return command.outcome.raise_errors()

    def verify(self, *, depth: "Depth" = "full", head: str | None = None, since: str | None = None) -> "Verification":
        """Check the lake against its ledger. `head` is a digest noted earlier, which must still be in the chain.

        `since` is such a digest too, and limits the check to what came after it. `not_checked` says what that leaves.
        """
        from landing.audit.crew import Crew
        from landing.audit.verify import Verifying, verify

        given = self._executor if depth == "deep" else None
        with closing(Workers(given, may_spawn=self._processes, is_remote="://" in self.lake.location)) as workers:
            crew = Crew(self.lake, workers, is_elsewhere=bool(given))
            return verify(Verifying(self.lake, self._progress, self._clock, crew), depth, head, since)

    def trace(self, source: str | None, where: Mapping[str, str], *, as_of: datetime | None = None) -> "Trace":
        """Find each row ever delivered whose columns have these values, or those that bronze held at a time.

        The source can be `source.table`. With no table, or None for the source, search each that has the columns.
        """
        from landing.audit.trace import trace

        ledger = self._existing_ledger()
        name, _, table = (source or "").partition(".")
        known = self._known(ledger, [] if source is None else [name])
        if not any(manifest.columns for manifest in known.manifests.values()):
            known.require_usable()
        return trace(ledger, [*known.manifests.values()], where, as_of, self._progress, table)

    def evidence(self, source: str, out: Location, *, since: date | None = None, until: date | None = None) -> "Bag":
        """Write a BagIt bag of the source's raw files, manifests, ledger records and report."""
        from landing.audit.evidence import write_evidence

        ledger = self._existing_ledger()
        return write_evidence(ledger, self._known(ledger, [source]), source, Path(out), since, until)

    # What the methods above share

    def _run(
        self, sources: Collection[str], head: str | None, *, landing: bool, loading: bool, show_values: bool = False
    ) -> Outcome:
        today, ledger = self.read_manifests(), self._ledger()
        require_known(sources, [*today.manifests, *ledger.sources])
        known = status.with_stored_manifests(today, ledger, [*today.unread, *sources])
        with self._writing(ledger, head) as command, closing(Inboxes(self.inbox, self.lake, known)) as inboxes:
            if landing:
                inboxes.list_if_shared_by_all()
            outcome = (run := Run(command, known)).run(sources, inboxes if landing else None, loading=loading)
        outcome.notices += notify(ledger, run.known, outcome) if loading else ()
        return (status.with_bad_rows(outcome, ledger) if show_values else outcome).raise_errors()

    @contextmanager
    def _writing(self, ledger: Ledger, head: str | None = None) -> Iterator[Command]:
        for noted in (os.environ.get("LANDING_HEAD") or None, head):
            if noted is not None:
                ledger.require_head(noted)
        is_remote = any("://" in place.location for place in (self.inbox, self.lake))
        with closing(Workers(self._executor, may_spawn=self._processes, is_remote=is_remote)) as workers:
            try:
                yield Command(ledger, self._progress, workers)
            finally:
                self._progress.end()

    @contextmanager
    def _deciding(self, ledger: Ledger, sources: Collection[str], *, restoring: bool = True) -> Iterator[Command]:
        """Finish what an earlier run left undone for these sources, and afterwards list the deliveries handled."""
        with self._writing(ledger) as command:
            for source in sources if restoring else ():
                with command.outcome.isolating(source):
                    restore_lost_files(command, source)
            yield command
            ledger.catch_up()  # A command that recorded nothing has not yet seen what was purged or erased meanwhile.
            for source in sources if restoring else ():  # A purge beside this command may have swept its staged files.
                with command.outcome.isolating(source):
                    restore_lost_files(command, source)
            save_derived_files(command, sources)
        today = Manifests()
        with suppress(ManifestError):  # A lake alone is enough to withdraw or rebuild.
            today = self.read_manifests()
        register(command, today, sources, is_thorough=False)
        command.outcome.deliveries = status.describe_deliveries(ledger, today, map(ledger.delivery, command.handled))
        command.outcome.head = ledger.head

    def _remove(
        self, ledger: Ledger, sources: Collection[str], work: Callable[[Command], "RemovalOutcome"], yes: bool
    ) -> "RemovalOutcome":
        with self._deciding(ledger, sources) if yes else self._writing(ledger) as command:
            outcome = work(command)
        command.outcome.raise_errors()
        outcome.head = outcome.certificate.head if outcome.certificate else ledger.head
        return outcome

    def _for_judging(self, ledger: Ledger, source: str) -> dict[str, Manifest]:
        """Return a source's manifest and those of the sources that it references, if all of them can be used."""
        today = self.pinned()
        manifests = today.manifests(source, *today.manifests(source)[source].parents)
        for manifest in manifests.values():
            status.require_usable(ledger, manifest)
        return manifests

    def _ledger(self) -> Ledger:
        return Ledger(self.lake, self._clock)

    def _existing_ledger(self, *sources: str) -> Ledger:
        """Open the ledger of a lake that must exist, and have deliveries of these sources."""
        ledger = self._ledger()
        if not ledger.exists:
            raise UsageError(
                f"There is no lake at {self.lake.location}. Name it with --lake, or start it with `landing run`."
            )
        require_known(sources, ledger.sources, "The lake has no deliveries from")
        return ledger

    def _known(self, ledger: Ledger, sources: Collection[str]) -> Manifests:
        """Return these sources, or all. One with no readable manifest has its last one, so a lake alone is enough."""
        today = self.read_manifests() if self.manifests_folder.exists() else Manifests()
        require_known(sources, [*today.manifests, *ledger.sources])
        return status.with_stored_manifests(today, ledger, sources or [*today.unread, *ledger.sources]).only(sources)


def _default(place: str) -> str:
    return os.environ.get(f"LANDING_{place.upper()}") or place
