"""Landing: each new or changed inbox file of a source goes to raw, and the ledger gives it a version."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from typing import NamedTuple

import msgspec

from landing import layout
from landing.ledger import ControlLanded, DeliveryId, Landed, SourceIndex, Transaction
from landing.manifest import Manifest
from landing.pipeline.command import Command
from landing.pipeline.disputes import disputes
from landing.pipeline.status import noted_unclaimed
from landing.raw.copy import Copied, CopyJob, Postponed, copy_if_new
from landing.raw.discover import Claim, Listing, as_text
from landing.raw.fingerprints import Arrival, FingerprintCache
from landing.raw.settle import file_clock, is_reliable, wait_until_settled
from landing.storage import Inbox, replace

_MARKER_BYTES = 2
"""An empty marker may hold a line end."""
_WORTH_WARMING_BYTES = 64 << 20
"""Copying so much leaves a core free for long enough to import what loading will need."""
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class _Copy(NamedTuple):
    job: CopyJob
    versions_before: int
    result: Copied | Postponed


def land(command: Command, inbox: Inbox, claim: Claim) -> None:
    """Copy what is new in a source's share of the inbox to raw, and record it."""
    ledger, outcome, source = command.ledger, command.outcome, claim.manifest.source
    for entry in claim.obstacles:
        (outcome.problems if entry.is_failure else outcome.notices).append(f"{as_text(entry.key)} {entry.obstacle}.")
    claim.drop_stray_controls(ledger.source(source))
    cache = FingerprintCache(ledger.store, ledger.source(source))
    # Control files come last, so that each is recorded no earlier than the version that it speaks for.
    arrivals = sorted(cache.arrivals(claim, ledger.source(source)), key=lambda each: (each.is_control, each.file))
    if arrivals:
        watched_seconds = wait_until_settled((arrival.entry for arrival in arrivals), claim.manifest.settle)
        command.progress.begin(f"Landing {source}", total_bytes := sum(each.entry.size_bytes for each in arrivals))
        with ThreadPoolExecutor(1) as meanwhile:
            if total_bytes > _WORTH_WARMING_BYTES:
                meanwhile.submit(import_module, "landing.pipeline.load")
            for batch in command.batches(arrivals, lambda each: each.entry.size_bytes, lambda each: each.file.lower()):
                now = file_clock()
                is_steady = {arrival: is_reliable(arrival.entry, now, watched_seconds) for arrival in batch}
                _note_copies(command, cache, _land_batch(command, inbox, claim.manifest, is_steady))
    cache.save(claim, ledger.source(source))


def _land_batch(
    command: Command, inbox: Inbox, manifest: Manifest, batch: Mapping[Arrival, bool]
) -> dict[Arrival, _Copy]:
    """`batch` says of each file whether its fingerprint can be relied on."""
    copies: dict[Arrival, _Copy] = {}
    for transaction in Transaction(command.ledger):
        with transaction:
            index = transaction.source(manifest.source)
            todo = {a: batch[a] for a in batch if a not in copies or _is_outdated(a, copies[a], index)}
            copies |= _copy(command, inbox, index, todo)
            events = [*filter(None, (_event(arrival, copies[arrival]) for arrival in batch))]
            for event in events:
                transaction.add(event)
                if isinstance(event, ControlLanded):
                    for dispute in [*disputes(command.ledger, index, manifest, event.file)]:
                        transaction.add(dispute)
    command.handled.update(event.delivery for event in events if isinstance(event, Landed))
    return copies


def _is_outdated(arrival: Arrival, copy: _Copy, index: SourceIndex) -> bool:
    """A name that another run gave a version is read again, or older bytes could land on newer ones.

    So is one whose copy a purge or an erasure has meanwhile had deleted.
    """
    raw = None if isinstance(copy.result, Postponed) else copy.result.raw
    return copy.versions_before != len(arrival.versions(index)) or bool(raw and index.is_deleted(raw.path))


def _copy(command: Command, inbox: Inbox, index: SourceIndex, arrivals: Mapping[Arrival, bool]) -> dict[Arrival, _Copy]:
    jobs = {_job(arrival, index, command.ledger.now(), is_steady): arrival for arrival, is_steady in arrivals.items()}
    work = partial(copy_if_new, inbox, command.ledger.store)
    results = command.workers.map(work, [*jobs], lambda job: job.entry.size_bytes, command.progress.advance)
    return {jobs[job]: _Copy(job, len(jobs[job].versions(index)), result) for job, result in results}


def _job(arrival: Arrival, index: SourceIndex, now: datetime, is_steady: bool) -> CopyJob:
    latest = next(reversed(arrival.versions(index)), None)
    # An empty marker has nothing to say but its time, so touching it makes a new version.
    is_marker = arrival.is_control and arrival.entry.size_bytes <= _MARKER_BYTES
    known = latest.received if latest and not (is_marker and _modified_at(arrival) > latest.modified_at) else None
    suffix = (
        f"after-{index.summary.last_removal}" if any(index.deleted(layout.raw_day_folder(index.source, now))) else ""
    )
    return CopyJob(index.source, arrival.file, arrival.entry, known, now, is_steady, suffix)


def _event(arrival: Arrival, copy: _Copy) -> Landed | ControlLanded | None:
    if isinstance(copy.result, Postponed) or not (raw := copy.result.raw):
        return None
    if arrival.is_control:
        return ControlLanded(copy.job.source, arrival.file, raw, _modified_at(arrival))
    delivery = DeliveryId(copy.job.source, arrival.file, copy.versions_before + 1)
    return Landed(delivery, raw, _modified_at(arrival), copy.job.now)


def _modified_at(arrival: Arrival) -> datetime:
    return datetime.fromtimestamp(min(max(arrival.entry.modified_at, 0), _LAST_SECOND), UTC)


def _note_copies(command: Command, cache: FingerprintCache, copies: Mapping[Arrival, _Copy]) -> None:
    for arrival, (job, _, result) in sorted(copies.items(), key=lambda item: item[0].file):
        if isinstance(result, Postponed):
            (command.outcome.problems if result.is_failure else command.outcome.notices).append(as_text(result.message))
        else:
            cache.note(arrival, result.content.sha256, is_reliable=job.is_steady, has_landed=result.raw is not None)


def note_unclaimed(command: Command, listing: Listing, sources: Iterable[str]) -> None:
    """Keep the names of each source's stray files, for the commands that do not look at the inbox."""
    command.outcome.unclaimed = listing.unclaimed()
    strays, lake = listing.likely_sources(command.outcome.unclaimed), command.ledger.store
    for source in sources:
        with command.outcome.isolating(source):
            if strays[source] != noted_unclaimed(lake, source):
                replace(lake, layout.unclaimed_key(source), msgspec.json.encode(strays[source]))
