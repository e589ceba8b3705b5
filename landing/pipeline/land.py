"""Landing: each new or changed inbox file of a source goes to raw, and the ledger gives it a version."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from landing.ledger import Control, ControlLanded, Delivery, DeliveryId, Landed, Overtaken
from landing.manifest import Manifest
from landing.pipeline.run import Run, batches
from landing.raw.copy import Unreadable, copy, raw_path, survey
from landing.raw.discover import Claim, as_text, wait_until_settled
from landing.raw.seen import Seen
from landing.storage import Changed, Content, Entry, Missing, Store

_MARKER_BYTES = 2
"""An empty marker may hold a line end."""
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class _Arrival(NamedTuple):
    file: str
    entry: Entry
    is_control: bool


class _Copied(NamedTuple):
    arrival: _Arrival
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
        arrivals = [*self._unknown(claim.files, is_control=False), *self._unknown(claim.controls, is_control=True)]
        if not arrivals:
            return
        wait_until_settled((arrival.entry for arrival in arrivals), self._manifest)
        self._ledger.create_lake()
        self._run.progress.begin(f"Landing {self._manifest.source}", 2 * sum(a.entry.size_bytes for a in arrivals))
        for batch in batches(arrivals, lambda arrival: arrival.entry.size_bytes, lambda arrival: arrival.file.lower()):
            self._record([copied for arrival in batch if (copied := self._copy(arrival))])
        self._seen.save(claim.files.keys() | claim.controls.keys())

    def _unknown(self, entries: dict[str, Entry], *, is_control: bool) -> list[_Arrival]:
        return sorted(
            _Arrival(file, entry, is_control)
            for file, entry in entries.items()
            if not (versions := self._versions(file, is_control))
            or not self._seen.holds(file, entry, versions[-1].raw.content.sha256)
        )

    def _versions(self, file: str, is_control: bool) -> Sequence[Delivery | Control]:
        source = self._ledger.state.of(self._manifest.source)
        if is_control:
            return [control for control in source.controls.get(file.lower(), ()) if control.file == file]
        return source.versions.get(file, ())

    def _record(self, copies: list[_Copied]) -> None:
        while True:
            for copied in copies:
                self._ledger.draft(copied.event)
            try:
                self._ledger.commit()
                break
            except Overtaken:
                copies = [again for copied in copies if (again := self._recheck(copied))]
        self._run.handled.update(copied.event.delivery for copied in copies if isinstance(copied.event, Landed))

    def _recheck(self, copied: _Copied) -> _Copied | None:
        """A name that gained a version starts from the inbox again, or older bytes could land on top of newer ones."""
        file, _, is_control = copied.arrival
        return copied if len(self._versions(file, is_control)) == copied.after_versions else self._copy(copied.arrival)

    def _copy(self, arrival: _Arrival) -> _Copied | None:
        try:
            return self._copy_if_new(arrival)
        except Changed:
            self._run.outcome.notices.append(f"{arrival.file} is still being written. The next run takes it.")
        except Missing:
            self._run.outcome.notices.append(f"{arrival.file} vanished from the inbox before it could be copied.")
        except Unreadable as error:
            self._run.outcome.problems.append(as_text(str(error)))
        return None

    def _copy_if_new(self, arrival: _Arrival) -> _Copied | None:
        file, entry, is_control = arrival
        source, advance = self._manifest.source, self._run.progress.advance
        versions = self._versions(file, is_control)
        may_be_extended = [v for v in versions if isinstance(v, Delivery) and v.status != "replaced"]
        reliable = self._seen.is_reliable(entry)
        content, extends = survey(self._inbox, entry, may_be_extended, advance)
        modified_at = datetime.fromtimestamp(min(max(entry.modified_at, 0), _LAST_SECOND), UTC)
        copied = None
        if not versions or _is_news(versions[-1], content, modified_at):
            now = self._ledger.clock()
            raw = copy(self._inbox, entry, content, self._ledger.store, raw_path(source, file, content, now), advance)
            event = (
                ControlLanded(source, file, raw, modified_at)
                if is_control
                else Landed(DeliveryId(source, file, len(versions) + 1), raw, modified_at, now, extends)
            )
            copied = _Copied(arrival, len(versions), event)
        if reliable:
            self._seen.note(file, entry, content.sha256)
        return copied


def _is_news(latest: Delivery | Control, content: Content, modified_at: datetime) -> bool:
    """An empty marker has nothing to say but its time, so touching it is a new version."""
    is_marker = isinstance(latest, Control) and content.size_bytes <= _MARKER_BYTES
    return latest.raw.content != content or (is_marker and modified_at > latest.modified_at)
