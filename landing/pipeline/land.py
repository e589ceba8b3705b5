"""Landing: each new or changed inbox file of a source goes to raw, and the ledger gives it a version."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from typing import NamedTuple

from landing.ledger import Control, ControlLanded, Delivery, DeliveryId, Landed, Overtaken
from landing.manifest import Manifest
from landing.pipeline.run import Run
from landing.raw.copy import Copied, CopyJob, copy_if_new
from landing.raw.discover import Claim, as_text, wait_until_settled
from landing.raw.seen import Seen
from landing.storage import Entry, Store

_MARKER_BYTES = 2
"""An empty marker may hold a line end."""
_WORTH_WARMING_BYTES = 64 << 20
"""Copying so much leaves a core free for long enough to import what loading will need."""
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class _Arrival(NamedTuple):
    file: str
    entry: Entry
    is_control: bool

    @property
    def modified_at(self) -> datetime:
        return datetime.fromtimestamp(min(max(self.entry.modified_at, 0), _LAST_SECOND), UTC)


class _News(NamedTuple):
    after_versions: int
    event: Landed | ControlLanded


class Lander:
    def __init__(self, run: Run, inbox: Store, manifest: Manifest) -> None:
        self._run, self._ledger, self._inbox, self._manifest = run, run.ledger, inbox, manifest
        self._seen = Seen(run.ledger.store, manifest.source)

    def land(self, claim: Claim) -> None:
        for entry in claim.obstacles:
            told = self._run.outcome.problems if entry.obstacle.startswith("cannot") else self._run.outcome.notices
            told.append(f"{as_text(entry.key)} {entry.obstacle}.")
        # Control files come last, so that each is recorded no earlier than the version that it speaks for.
        unknown = self._seen.unknown(claim, self._ledger.state.of(self._manifest.source))
        arrivals = sorted(map(_Arrival._make, unknown), key=lambda arrival: (arrival.is_control, arrival.file))
        if not arrivals:
            return
        wait_until_settled((arrival.entry for arrival in arrivals), self._manifest)
        self._ledger.create_lake()
        total_bytes = sum(arrival.entry.size_bytes for arrival in arrivals)
        self._run.progress.begin(f"Landing {self._manifest.source}", total_bytes)
        with ThreadPoolExecutor(1) as meanwhile:
            if total_bytes > _WORTH_WARMING_BYTES:
                meanwhile.submit(import_module, "landing.pipeline.judge")
            for batch in self._run.batches(arrivals, lambda a: a.entry.size_bytes, lambda a: a.file.lower()):
                self._land(batch)
        self._seen.save(claim.files.keys() | claim.controls.keys())

    def _versions(self, file: str, is_control: bool) -> Sequence[Delivery | Control]:
        source = self._ledger.state.of(self._manifest.source)
        if is_control:
            return [control for control in source.controls.get(file.lower(), ()) if control.file == file]
        return source.versions.get(file, ())

    def _land(self, batch: list[_Arrival]) -> None:
        news = self._copy(batch)
        while True:
            for arrival in batch:
                if arrival in news:
                    self._ledger.draft(news[arrival].event)
            try:
                self._ledger.commit()
                break
            except Overtaken:
                # A name that gained a version starts from the inbox again, or older bytes could land on newer ones.
                again = [a for a in news if len(self._versions(a.file, a.is_control)) != news[a].after_versions]
                news = {arrival: news[arrival] for arrival in news.keys() - set(again)} | self._copy(again)
        self._run.handled.update(each.event.delivery for each in news.values() if isinstance(each.event, Landed))

    def _copy(self, arrivals: list[_Arrival]) -> dict[_Arrival, _News]:
        run, jobs = self._run, {self._job(arrival): arrival for arrival in arrivals}
        work = partial(copy_if_new, self._inbox, self._ledger.store)
        results = dict(run.workers.map(work, [*jobs], lambda job: job.entry.size_bytes, run.progress.advance))
        news = {}
        for job, arrival in jobs.items():
            result = results[job]
            if not isinstance(result, Copied):
                (run.outcome.problems if result.is_failure else run.outcome.notices).append(as_text(result.message))
                continue
            if job.is_steady:
                self._seen.note(arrival.file, arrival.entry, result.content.sha256)
            if result.raw:
                source, versions = self._manifest.source, len(self._versions(arrival.file, arrival.is_control))
                delivery = DeliveryId(source, arrival.file, versions + 1)
                news[arrival] = _News(
                    versions,
                    ControlLanded(source, arrival.file, result.raw, arrival.modified_at)
                    if arrival.is_control
                    else Landed(delivery, result.raw, arrival.modified_at, job.now),
                )
        return news

    def _job(self, arrival: _Arrival) -> CopyJob:
        versions = self._versions(arrival.file, arrival.is_control)
        latest = versions[-1] if versions else None
        # An empty marker has nothing to say but its time, so touching it makes a new version.
        is_marker = arrival.is_control and arrival.entry.size_bytes <= _MARKER_BYTES
        known = latest.raw.content if latest and not (is_marker and arrival.modified_at > latest.modified_at) else None
        is_steady = self._seen.is_reliable(arrival.entry)
        return CopyJob(self._manifest.source, arrival.file, arrival.entry, known, self._ledger.clock(), is_steady)
