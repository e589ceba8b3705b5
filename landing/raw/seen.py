"""The change cache: which bytes each inbox file had under which fingerprint. Deleting it only costs a rehash."""

import time
from collections.abc import Collection, Iterator

import msgspec

from landing.ledger.state import SourceState
from landing.raw.discover import Claim
from landing.storage import Entry, Missing, Store, read, replace

_TICK_SECONDS = 2
"""The coarsest file clock. A file written again within one tick can keep its fingerprint."""


class Seen:
    def __init__(self, lake: Store, source: str) -> None:
        self._lake, self._key = lake, f"meta/seen/{source}.json"
        self._changed = False
        try:
            self._files = msgspec.json.decode(read(lake, self._key), type=dict[str, tuple[str, str]])
        except (Missing, msgspec.DecodeError):
            self._files = {}

    def unknown(self, claim: Claim, source: SourceState) -> Iterator[tuple[str, Entry, bool]]:
        """Each file that it cannot show to be its name's latest version, and whether that is a control file."""
        controls = {control.file: control.raw for versions in source.controls.values() for control in versions}
        files = {delivery.id.file: delivery.raw for delivery in source.deliveries}
        for entries, latest, is_control in ((claim.files, files, False), (claim.controls, controls, True)):
            for file, entry in entries.items():
                if file not in latest or self._files.get(file) != (entry.fingerprint, latest[file].content.sha256):
                    yield file, entry, is_control

    @staticmethod
    def is_reliable(entry: Entry) -> bool:
        """Whether a write from now on would change the fingerprint. Ask before reading the file."""
        return entry.written_at is None or entry.written_at + _TICK_SECONDS <= time.time()

    def note(self, file: str, entry: Entry, sha256: str) -> None:
        self._files[file] = (entry.fingerprint, sha256)
        self._changed = True

    def save(self, present: Collection[str]) -> None:
        if self._changed:
            kept = {file: seen for file, seen in self._files.items() if file in present}
            replace(self._lake, self._key, msgspec.json.encode(kept))
