"""The Python API: a project is a folder of manifests, an inbox and a lake."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from datetime import UTC, date, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from landing.errors import StorageError, UsageError
from landing.facts.outcome import Outcome, describe_deliveries, describe_source
from landing.ledger import DeliveryId, Ledger
from landing.manifest import Manifest, load_manifests
from landing.notify import notify
from landing.pipeline.contract import require_version
from landing.pipeline.land import Lander
from landing.pipeline.load import load
from landing.pipeline.pending import Pending, Standing, pending
from landing.pipeline.remake import rebuild
from landing.pipeline.run import NoProgress, Progress, Run
from landing.pipeline.workers import Workers
from landing.pipeline.writing import writing
from landing.raw.discover import Listing, as_text, discover
from landing.storage import Missing, Store, open_store

if TYPE_CHECKING:
    from pandera.pyarrow import DataFrameSchema

    from landing.audit.evidence import Bag
    from landing.audit.trace import Trace
    from landing.audit.verify import Depth, Verification

Location = str | Path
T = TypeVar("T")


class Project:
    """Each place defaults to its `LANDING_*` variable, then to `./manifests`, `./inbox` or `./lake`.

    Making a project touches nothing, and each call reads the manifests and the ledger anew. Bad data is a value in the
    returned `Outcome`; a wrong request, a bad manifest or failing storage raises a `LandingError`.

    `scheduler` takes all copying and converting. `processes` lets many small files be shared among processes on this
    machine, which import the main script again: it needs its `if __name__ == "__main__"`.
    """

    def __init__(
        self,
        manifests: Location | None = None,
        inbox: Location | Store | None = None,
        lake: Location | Store | None = None,
        *,
        scheduler: Executor | str | None = None,
        processes: bool = False,
        progress: Progress | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.manifests_folder = Path(manifests or _default("manifests")).expanduser()
        self.inbox, self.lake = _store(inbox or _default("inbox")), _store(lake or _default("lake"))
        self._executor = scheduler or os.environ.get("LANDING_SCHEDULER") or None
        self._processes = processes
        self._progress, self._clock = progress or NoProgress(), clock
        self._pinned: dict[str, Manifest] = {}

    def manifests(self, *sources: str) -> dict[str, Manifest]:
        """Those of the named sources, or of all."""
        return _choose(self._pinned or load_manifests(self.manifests_folder), sources)

    def pinned(self) -> Self:
        """A copy that keeps the manifests as they are now, so that several calls agree and parse them once."""
        other = copy(self)
        other._pinned = self.manifests()
        return other

    def schema(self, source: str) -> "DataFrameSchema":
        """The source's hard constraints as a pandera schema, for a pyarrow table of its bronze rows."""
        from landing.facts.constraints import pandera_schema

        return pandera_schema(self.manifests(source)[source])

    def run(self, *sources: str, show_values: bool = False) -> Outcome:
        """Land and load what is new. Lists the deliveries that it handled, and those still rejected or waiting."""
        return self._run(sources, landing=True, loading=True, show_values=show_values)

    def land(self, *sources: str) -> Outcome:
        """The first half of `run`: inbox to raw. The new deliveries are `waiting`."""
        return self._run(sources, landing=True, loading=False)

    def load(self, *sources: str) -> Outcome:
        """The second half of `run`: raw to bronze. It never looks at the inbox."""
        return self._run(sources, landing=False, loading=True)

    def check(self, source: str, file: Location, *, show_values: bool = False) -> Outcome:
        """One file's own facts. Writes nothing, and needs no inbox or lake."""
        from landing.pipeline.check import check

        return Outcome(
            [check(Path(file), self.manifests(source)[source], self._clock(), self._progress, show_values=show_values)]
        )

    def status(self, *sources: str, show_values: bool = False) -> Outcome:
        """Every delivery and its facts. `show_values` adds the text of its first bad rows."""
        ledger = self._ledger()
        manifests = self._known(ledger, sources)
        deliveries = [delivery for source in manifests for delivery in ledger.state.of(source).deliveries]
        described = [describe_source(ledger, manifest) for manifest in manifests.values()]
        outcome = Outcome(describe_deliveries(ledger, deliveries), described, head=ledger.state.head)
        return _with_bad_rows(outcome, ledger, manifests) if show_values else outcome

    def standing(self, *sources: str) -> dict[str, Standing]:
        """How each source stands now, at a cost that does not grow with the ledger's records."""
        ledger = self._ledger()
        return {source: Standing(ledger, manifest) for source, manifest in self.manifests(*sources).items()}

    def pending(self) -> dict[str, Pending]:
        """What a run would find to do, referenced sources first. Lists the inbox, opens none of it, writes nothing."""
        manifests, ledger = self.manifests(), self._ledger()
        claims = self._discover(ledger, manifests).claims
        return {source: pending(ledger, manifest, claims[source]) for source, manifest in manifests.items()}

    def report(
        self, out: Location = "report.html", *sources: str, since: date | None = None, until: date | None = None
    ) -> Path:
        """Write the acceptance report, as HTML, Markdown or JSON by the name's ending."""
        from landing.report import FORMS

        path = Path(out)
        if (form := path.suffix.lower().removeprefix(".")) not in FORMS:
            raise UsageError(f"The report's name must end in {', '.join(f'.{form}' for form in FORMS)}.")
        text = self.render_report(form, *sources, since=since, until=until)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise StorageError(f"Cannot write {path}: {error.strerror}.") from None
        return path

    def render_report(self, form: str, *sources: str, since: date | None = None, until: date | None = None) -> str:
        """The acceptance report as text, in the form `html`, `md` or `json`."""
        from landing.report import render

        ledger = self._ledger()
        return render(ledger, self._known(ledger, sources), form, since, until)

    def accept(self, source: str, file: str, *, by: str, reason: str, version: int | None = None) -> Outcome:
        """Load a delivery in spite of a failure of policy. `file` is relative to the inbox, and may be a glob."""
        from landing.pipeline.decide import Decision, accept

        manifests = self._manifests_with(source)
        with self._writing(self._lake_ledger()) as run:
            accept(run, Decision(source, by, reason), file, version, manifests)
        return _handled(run)

    def withdraw(self, source: str, file: str, *, by: str, reason: str, version: int | None = None) -> Outcome:
        """Take a delivery out of bronze, or close its rejection. Raw keeps it."""
        from landing.pipeline.decide import Decision, withdraw

        with self._writing(self._lake_ledger(source)) as run:
            withdraw(run, Decision(source, by, reason), file, version)
        return _handled(run)

    def reload(self, source: str, *, by: str, reason: str, since: date | None = None, dry_run: bool = False) -> Outcome:
        """Read accepted deliveries again under today's manifest. The outcome says how many rows change."""
        from landing.pipeline.decide import Decision, reload

        manifests = self._manifests_with(source)
        with self._writing(self._lake_ledger()) as run:
            reload(run, Decision(source, by, reason), since, manifests, dry_run=dry_run)
        return _handled(run)

    def waive(self, source: str, day: date, *, by: str, reason: str) -> Outcome:
        """Record that an expected day will not come."""
        from landing.pipeline.decide import Decision, waive

        with self._writing(self._ledger()) as run:
            waive(run, Decision(source, by, reason), day, self.manifests(source)[source])
        return run.outcome

    def rebuild(self, *sources: str) -> Outcome:
        """Make bronze and quarantine again from raw and the ledger: the same rows, with new seals."""
        with self._writing(self._lake_ledger(*sources)) as run:
            rebuild(run, sources)
        return _handled(run, "accepted")

    def verify(self, *, depth: "Depth" = "full", head: str | None = None) -> "Verification":
        """Check the lake against its ledger. `head` is a digest noted earlier, which must still be in the chain."""
        from landing.audit.verify import verify

        return verify(self.lake, depth, head, self._progress)

    def trace(self, source: str, where: Mapping[str, str], *, as_of: datetime | None = None) -> "Trace":
        """Each row ever delivered whose columns have these values, or those that bronze held at a time."""
        from landing.audit.trace import trace

        ledger = self._lake_ledger()
        return trace(ledger, self._known(ledger, [source])[source], where, as_of, self._progress)

    def evidence(self, source: str, out: Location, *, since: date | None = None, until: date | None = None) -> "Bag":
        """Write a BagIt bag of the source's raw files, manifests, ledger records and report."""
        from landing.audit.evidence import write_evidence

        ledger = self._lake_ledger()
        return write_evidence(ledger, self._known(ledger, [source])[source], Path(out), since, until)

    def _run(self, sources: tuple[str, ...], *, landing: bool, loading: bool, show_values: bool = False) -> Outcome:
        manifests = self.manifests()
        chosen = _choose(manifests, sources)
        with self._writing(self._ledger()) as run:
            for manifest in chosen.values() if loading else ():
                require_version(run.ledger, manifest)
            listing = self._discover(run.ledger, manifests) if landing else Listing({}, [])
            run.outcome.unclaimed = listing.unclaimed
            for source, manifest in chosen.items():
                if landing:
                    Lander(run, self.inbox, manifest).land(listing.claims[source])
                if loading:
                    load(run, source, manifests)
        still_open = {d.id for source in chosen for d in run.ledger.state.of(source).deliveries if d.is_open}
        listed = still_open | {id for id in run.handled if id.source in chosen}
        run.outcome.deliveries = describe_deliveries(run.ledger, map(run.ledger.state.delivery, listed))
        run.outcome.sources = [describe_source(run.ledger, manifest) for manifest in chosen.values()]
        run.outcome.notices += notify(run.ledger, chosen) if loading else ()
        return _with_bad_rows(run.outcome, run.ledger, chosen) if show_values else run.outcome

    def _discover(self, ledger: Ledger, manifests: Mapping[str, Manifest]) -> Listing:
        inbox, lake = (_whole(store.location) for store in (self.inbox, self.lake))
        if inbox.startswith(lake) or lake.startswith(inbox):
            raise UsageError("The inbox and the lake must be apart, or the lake's own files would be delivered to it.")
        try:
            return discover(self.inbox, manifests, ledger.state)
        except Missing:
            raise StorageError(
                f"There is no inbox at {self.inbox.location}. Make it, or name it with --inbox."
            ) from None

    def _manifests_with(self, source: str) -> dict[str, Manifest]:
        manifests = self.manifests()
        return manifests | _choose(manifests, [source])

    def _writing(self, ledger: Ledger) -> AbstractContextManager[Run]:
        is_remote = any("://" in store.location for store in (self.inbox, self.lake))
        return writing(ledger, self._progress, Workers(self._executor, may_spawn=self._processes, is_remote=is_remote))

    def _ledger(self) -> Ledger:
        return Ledger(self.lake, self._clock)

    def _lake_ledger(self, *sources: str) -> Ledger:
        """Of a lake that must exist, and have deliveries of these sources."""
        ledger = self._ledger()
        if not ledger.exists:
            raise UsageError(f"There is no lake at {self.lake.location}. Name it with --lake.")
        _choose(ledger.state.sources, sources, "The lake has no deliveries from")
        return ledger

    def _known(self, ledger: Ledger, sources: Iterable[str]) -> dict[str, Manifest]:
        """Today's manifests, and the last one used for any source that has none today. A lake alone is enough."""
        today = self.manifests() if self.manifests_folder.exists() or not ledger.exists else {}
        used = {source: state.manifest for source, state in ledger.state.sources.items() if state.manifest}
        retired = {source: ledger.manifest(source, seal) for source, seal in used.items() if source not in today}
        return _choose(today | retired, sources)


def _default(place: str) -> str:
    return os.environ.get(f"LANDING_{place.upper()}") or place


def _whole(location: str) -> str:
    return (location if "://" in location else os.path.realpath(location)).rstrip("/") + "/"


def _store(place: Location | Store) -> Store:
    return open_store(place) if isinstance(place, str | Path) else place


def _with_bad_rows(outcome: Outcome, ledger: Ledger, manifests: Mapping[str, Manifest]) -> Outcome:
    from landing.bronze.stored import first_bad_rows

    for index, d in enumerate(outcome.deliveries):
        if d.version and ledger.state.delivery(id := DeliveryId(d.source, d.file, d.version)).key_in("quarantine/"):
            outcome.deliveries[index] = replace(d, bad_rows=first_bad_rows(ledger.store, id, manifests[d.source]))
    return outcome


def _handled(run: Run, status: str | None = None) -> Outcome:
    deliveries = map(run.ledger.state.delivery, run.handled)
    run.outcome.deliveries = describe_deliveries(run.ledger, (d for d in deliveries if status in (None, d.status)))
    return run.outcome


def _choose(known: dict[str, T], sources: Iterable[str], unknown: str = "There is no source") -> dict[str, T]:
    for source in sources:
        if source not in known:
            near = get_close_matches(source, known, n=1)
            hint = f"Did you mean {near[0]}?" if near else f"The sources are: {', '.join(known) or 'none'}."
            raise UsageError(f"{unknown} {as_text(source)}. {hint}")
    return {source: value for source, value in known.items() if not sources or source in sources}
