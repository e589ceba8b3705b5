"""Holding every file in the lake against the ledger. It writes nothing, and can run beside other commands."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from landing.audit.history import History, Problem
from landing.errors import StorageError, UsageError
from landing.ledger import Damaged, RawCopy, chain
from landing.ledger.marker import is_lake
from landing.pipeline.run import Progress
from landing.raw.discover import as_text
from landing.storage import Content, Missing, Store, Unavailable, digest, read, sha256

Depth = Literal["quick", "full", "deep"]

_PUBLISHED = ("bronze/", "quarantine/", "exceptions/")
_THREADS = 8


@dataclass
class Verification:
    depth: Depth
    head: str = ""
    records: int = 0
    files: int = 0
    rows_compared: int = 0
    problems: list[Problem] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)
    """Recorded but not yet published. The next run finishes these."""
    leftovers: list[str] = field(default_factory=list)
    """Raw copies that a run made and then did not live to record. They are not damage."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


def verify(store: Store, depth: Depth, head: str | None, progress: Progress) -> Verification:
    wanted = head and head.strip().lower().removeprefix("sha256:")
    if wanted is not None and not re.fullmatch("[0-9a-f]{64}", wanted):
        raise UsageError("--head takes a whole digest of 64 hexadecimal digits, as a report or `verify` prints it.")
    found = Verification(depth)
    try:
        if not is_lake(store):
            raise UsageError(f"There is no lake at {store.location}. Name it with --lake.")
    except Damaged as error:
        found.problems.append(Problem(error.key, error.cause))
    try:
        history = _Verifier(store, found, progress).check()
        if depth == "deep" and found.ok:
            from landing.audit.deep import compare_lake

            found.rows_compared = compare_lake(store, found.pending, found.problems, progress)
    finally:
        progress.end()
    if wanted and wanted not in history.digests:
        said = "has no record with the given head: the lake was rolled back or rewritten, or is another lake"
        found.problems.append(Problem("ledger/", said))
    found.problems = sorted({Problem(as_text(problem.path), problem.message) for problem in found.problems})
    return found


class _Verifier:
    def __init__(self, store: Store, found: Verification, progress: Progress) -> None:
        self._store, self._found, self._progress = store, found, progress
        self._history = History(store)
        # Listed before the ledger is read, so that a run at work cannot add a file that the records seem not to know.
        folders = ("raw/", "ledger/", *_PUBLISHED)
        self._sizes = {entry.key: entry.size_bytes for folder in folders for entry in store.list(folder)}

    def check(self) -> History:
        history, found = self._history, self._found
        history.read()
        self._progress.begin("Verifying", sum(self._sizes.values()))
        with ThreadPoolExecutor(_THREADS) as pool:
            found.problems += filter(None, pool.map(self._check_raw, [*history.raw]))
            suspects = [*filter(None, pool.map(self._check_published, [*history.outputs]))]
        while suspects and history.catch_up():  # A run at work may have replaced them since.
            suspects = [*filter(None, (self._check_published(p.path) for p in suspects if p.path in history.outputs))]
        found.problems += [*suspects, *self._check_ledger_folder(), *history.problems]
        raw_paths = {raw.path for raw in history.raw}
        if history.state:
            unrecorded = self._sizes.keys() - raw_paths - history.outputs.keys()
            found.problems += [
                Problem(key, "is in no record, yet readers see it. Move it out of the lake")
                for key in unrecorded
                if key.startswith(_PUBLISHED)
            ]
            found.leftovers = sorted(as_text(key) for key in unrecorded if key.startswith("raw/"))
        found.head, found.records = history.digests[-1] if history.digests else "", len(history.digests)
        found.files, found.pending = len(raw_paths) + len(history.outputs), sorted(set(found.pending))
        return history

    def _check_raw(self, raw: RawCopy) -> Problem | None:
        if not (fault := self._fault(raw.path, [raw.content])):
            return None
        if raw.version_id and not self._fault(raw.path, [raw.content], raw.version_id):
            return Problem(raw.path, f"{fault}, though the store still has the recorded version, which is the one used")
        return Problem(raw.path, f"{fault}. Restore it from a backup")

    def _check_published(self, key: str) -> Problem | None:
        *earlier, last = (output.file for output in self._history.outputs[key])
        fault = self._fault(key, [last.content])
        if fault and self._store.is_parked(key, last.ticket):
            self._found.pending.append(key)
            is_new = not earlier and self._store.stat(key) is None
            fault = "" if is_new else self._fault(key, [last.content, *(file.content for file in earlier)])
        elif fault:  # Its publish may have come between the two looks.
            fault = self._fault(key, [last.content])
        return Problem(key, f"{fault}. `landing rebuild` makes it again from raw") if fault else None

    def _fault(self, key: str, contents: list[Content], version_id: str | None = None) -> str:
        """Empty if the file is one of these."""
        try:
            if self._found.depth == "quick" and version_id is None:
                return self._size_fault(key, [content.size_bytes for content in contents])
            with self._store.open(key, version_id=version_id) as stream:
                content = digest(stream)
        except Missing:
            return "is missing"
        except Unavailable:
            raise
        except StorageError as error:
            return f"cannot be checked ({str(error).rstrip('.')})"
        self._progress.advance(content.size_bytes)
        return "" if content in contents else "has been changed"

    def _size_fault(self, key: str, sizes: list[int]) -> str:
        if self._sizes.get(key) in sizes:
            return ""
        entry = self._store.stat(key)
        return "is missing" if entry is None else "" if entry.size_bytes in sizes else "has changed its size"

    def _check_ledger_folder(self) -> Iterator[Problem]:
        """A stored manifest is named by its digest, so it can be checked even when no record names it."""
        records = set(map(chain.record_key, range(1, len(self._history.digests) + 1)))
        for key in {key for key in self._sizes if key.startswith("ledger/")} - records | self._history.manifests:
            if not (named := re.fullmatch(chain.MANIFESTS + r"[^/]+/([0-9a-f]{64})\.yaml", key)):
                yield Problem(key, "is no part of a ledger")
            elif self._store.stat(key) is None:
                yield Problem(key, "is missing")
            elif sha256(read(self._store, key)) != named[1]:
                yield Problem(key, "has been changed")
