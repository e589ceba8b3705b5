"""Landing: each new or changed inbox file of a source goes to raw, and the ledger gives it a version."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from posixpath import commonpath
from typing import NamedTuple

import msgspec

from landing import layout
from landing.ledger import ControlLanded, Delivery, DeliveryId, Landed, Replaced, SourceIndex, Transaction
from landing.pipeline.command import BATCH_FILES, Command
from landing.pipeline.disputes import disputes
from landing.pipeline.status import noted_unclaimed
from landing.pipeline.workers import SMALL_BYTES
from landing.raw.control_check import controls_of, manifest_controls
from landing.raw.copy import Copied, CopyJob, Postponed, copy_if_new, modified_at, raw_suffix
from landing.raw.discover import Claim, Listing, as_text, discover, fixed_start
from landing.raw.fingerprints import Arrival, FingerprintCache
from landing.raw.sets import copy_sets
from landing.raw.settle import file_clock, is_reliable, wait_until_settled
from landing.storage import Content, Inbox, replace

_MARKER_BYTES = 2
"""An empty marker may hold a line end."""
_WORTH_WARMING_BYTES = 64 << 20
"""Copying so much leaves a core free for long enough to import what loading will need."""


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
        with ThreadPoolExecutor(1) as meanwhile:
            if len(arrivals) > BATCH_FILES or sum(each.entry.size_bytes for each in arrivals) > _WORTH_WARMING_BYTES:
                meanwhile.submit(import_module, "landing.pipeline.load")
            watched_seconds = wait_until_settled((arrival.entry for arrival in arrivals), claim.manifest.settle)
            landing = _Landing(command, inbox, claim)
            arrivals = landing.without_changing_sets(arrivals)
            command.progress.begin(f"Landing {source}", sum(each.entry.size_bytes for each in arrivals))
            for batch in command.batches(arrivals, lambda each: each.entry.size_bytes, lambda each: each.file.lower()):
                now = file_clock()
                is_steady = {arrival: is_reliable(arrival.entry, now, watched_seconds) for arrival in batch}
                landing.note_copies(cache, landing.land_batch(is_steady))
    cache.save(claim, ledger.source(source))


class _Landing:
    def __init__(self, command: Command, inbox: Inbox, claim: Claim) -> None:
        self._command, self._inbox, self._claim, self._manifest = command, inbox, claim, claim.manifest
        self._unsettled: set[str] = set()
        """The sets that this run has had to leave for the next."""
        self._said: set[str] = set()

    def without_changing_sets(self, arrivals: list[Arrival]) -> list[Arrival]:
        """List the sets again after `settle`. A copying tool may bring a control file before the last of the parts."""
        if not self._claim.parts:
            return arrivals
        keys = (entry.key for parts in self._claim.parts.values() for entry in parts.values())
        shared = commonpath([*map(layout.folder_of, keys)]).split("/")[: fixed_start(self._manifest).count("/")]
        now = discover(self._inbox, {"": self._manifest}, "".join(f"{name}/" for name in shared if name)).claims[""]
        self._unsettled = {name for name, entry in self._claim.files.items() if now.files.get(name) != entry}
        changing = [arrival.file for arrival in arrivals if arrival.file in self._unsettled]
        self._command.outcome.notices += [f"{name} is still being written. The next run takes it." for name in changing]
        return [arrival for arrival in arrivals if arrival.file not in self._unsettled]

    def land_batch(self, batch: Mapping[Arrival, bool]) -> dict[Arrival, _Copy]:
        """`batch` says of each file whether its fingerprint can be relied on."""
        ledger, copies = self._command.ledger, dict[Arrival, _Copy]()
        for transaction in Transaction(ledger):
            with transaction:
                index, landed = transaction.source(self._manifest.source), []
                todo = {a: batch[a] for a in batch if a not in copies or _is_outdated(a, copies[a], index)}
                copies |= self._copy(index, todo)
                for arrival, (job, versions_before, result) in ((arrival, copies[arrival]) for arrival in batch):
                    if isinstance(result, Postponed):
                        self._unsettled.add(arrival.file)
                    elif result.raw and arrival.is_control and self._awaits_a_set(index, arrival.file):
                        copies[arrival] = _Copy(
                            job, versions_before, Postponed(f"{job.file} is left for the next run.")
                        )
                    elif result.raw and arrival.is_control:
                        not_for = self._changed_sets(index, arrival.file)
                        transaction.add(
                            ControlLanded(job.source, job.file, result.raw, modified_at(job.entry), not_for)
                        )
                        for dispute in [*disputes(ledger, index, self._manifest, job.file)]:
                            transaction.add(dispute)
                    elif result.raw:
                        landed.append(id := DeliveryId(job.source, job.file, versions_before + 1))
                        incomplete = [d.id for d in index.versions(job.file)[-1:] if self._is_incomplete(d, index)]
                        transaction.add(Landed(id, result.raw, modified_at(job.entry), job.now, result.parts))
                        for other in incomplete:
                            transaction.add(Replaced(other, id))
        self._command.handled.update(landed)
        return copies

    def _is_incomplete(self, delivery: Delivery, index: SourceIndex) -> bool:
        """Return whether it is a set that was found to be waiting for more, and that nothing has come for since."""
        is_waiting = delivery.several_parts and delivery.judged_in and delivery.status == "waiting"
        return bool(is_waiting) and delivery.controls_seen == len(controls_of(delivery, index, self._manifest))

    def _awaits_a_set(self, index: SourceIndex, control: str) -> bool:
        """A set that has lost parts is a version only if it lands with its new control file, so that has to wait."""
        own = (name for name in self._unsettled if control.lower() in manifest_controls(self._manifest, name))
        lasts = (last for name in own if name in self._claim.parts for last in index.versions(name)[-1:])
        return any(len(self._claim.parts[last.id.file]) < len(last.parts) for last in lasts)

    def _changed_sets(self, index: SourceIndex, control: str) -> tuple[DeliveryId, ...]:
        """Return the open sets of this control file whose parts are not the ones that lie in the inbox with it."""
        if self._manifest.parts is None:
            return ()
        own = (d for d in index.open_deliveries() if control.lower() in manifest_controls(self._manifest, d.id.file))
        return tuple(
            d.id
            for d in own
            if d.id.file in self._unsettled or [p.file for p in d.parts] != [*self._claim.parts.get(d.id.file, ())]
        )

    def _copy(self, index: SourceIndex, arrivals: Mapping[Arrival, bool]) -> dict[Arrival, _Copy]:
        command, now = self._command, self._command.ledger.now()
        suffix = raw_suffix(index, now)
        jobs = {
            CopyJob(index.source, each.file, each.entry, self._known(each, index), now, is_steady, suffix): each
            for each, is_steady in arrivals.items()
        }

        def copy_all(files: list[CopyJob]) -> dict[CopyJob, Copied | Postponed]:
            work = partial(copy_if_new, self._inbox, command.ledger.store)
            return dict(command.workers.map(work, files, lambda job: job.entry.size_bytes, command.progress.advance))

        sets = [job for job in jobs if job.file in self._claim.parts]
        results = copy_sets(command.ledger.store, index, self._claim, sets, copy_all) if sets else {}
        results |= copy_all([job for job in jobs if job not in results])
        large = (result for job, result in results.items() if job.entry.size_bytes > SMALL_BYTES)
        command.just_sealed |= {
            each.raw.path for each in large if isinstance(each, Copied) and each.raw and each.was_written
        }
        return {jobs[job]: _Copy(job, len(jobs[job].versions(index)), result) for job, result in results.items()}

    def _known(self, arrival: Arrival, index: SourceIndex) -> Content | None:
        latest = next(reversed(arrival.versions(index)), None)
        # An empty marker has nothing to say but its time, so touching it makes a new version. So it is for any set's.
        goes_by_time = arrival.is_control and (arrival.entry.size_bytes <= _MARKER_BYTES or bool(self._claim.parts))
        is_touched = goes_by_time and latest and modified_at(arrival.entry) > latest.modified_at
        return latest.received if latest and not is_touched else None

    def note_copies(self, cache: FingerprintCache, copies: Mapping[Arrival, _Copy]) -> None:
        outcome = self._command.outcome
        for arrival, (job, _, result) in sorted(copies.items(), key=lambda item: item[0].file):
            if isinstance(result, Postponed):
                if (message := as_text(result.message)) not in self._said:  # A lost connection fails every file alike.
                    (outcome.problems if result.is_failure else outcome.notices).append(message)
                self._said.add(message)
            elif not result.is_remains:
                cache.note(arrival, result.content.sha256, is_reliable=job.is_steady, has_landed=result.raw is not None)
            elif job.is_steady:
                cache.note_remains(arrival, result.content.sha256, self._claim)


def _is_outdated(arrival: Arrival, copy: _Copy, index: SourceIndex) -> bool:
    """A name that another run gave a version is read again, or older bytes could land on newer ones.

    So is one whose copy a purge or an erasure has meanwhile had deleted.
    """
    result = copy.result
    raws = [] if isinstance(result, Postponed) else [result.raw, *(part.raw for part in result.parts)]
    is_deleted = any(raw and index.is_deleted(raw.path) for raw in raws)
    return copy.versions_before != len(arrival.versions(index)) or is_deleted


def note_unclaimed(command: Command, listing: Listing, sources: Collection[str], *, is_the_projects: bool) -> None:
    """Keep the names of the stray files, by source, for the commands that do not look at the inbox.

    An inbox that a manifest names may well hold other people's files, so only those among a source's own count there.
    """
    unclaimed, lake = listing.unclaimed(), command.ledger.store
    strays = listing.likely_sources(unclaimed)
    command.outcome.unclaimed += unclaimed if is_the_projects else sorted(set().union(*strays.values()))
    for source in (source for source in sources if source in strays):
        with command.outcome.isolating(source):
            if strays[source] != noted_unclaimed(lake, source):
                replace(lake, layout.unclaimed_key(source), msgspec.json.encode(strays[source]))
    others = sorted(set(unclaimed).difference(*strays.values()))
    if is_the_projects and sources and others != noted_unclaimed(lake, layout.NO_SOURCE):
        replace(lake, layout.unclaimed_key(layout.NO_SOURCE), msgspec.json.encode(others))
