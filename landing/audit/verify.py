"""Holding every file in the lake against the ledger. It writes nothing, and can run beside other commands."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cache, partial
from typing import Any, Literal

from landing import layout
from landing.audit.chain import Chain, Problem
from landing.audit.changes import Change, changes_since
from landing.errors import StorageError, UsageError
from landing.ledger import Damaged, Ledger, RawCopy
from landing.ledger.deletions import read_deletions
from landing.ledger.log import parse_head
from landing.ledger.marker import read_format, require_no_lost_ledger
from landing.progress import Progress
from landing.raw.discover import as_text
from landing.storage import Content, Missing, Store, Unavailable, digest, read, sha256

Depth = Literal["quick", "full", "deep"]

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
    notes: list[str] = field(default_factory=list)
    """What is worth knowing, and is not damage."""
    changed: list[Change] = field(default_factory=list)
    """The deliveries that records after the given head speak of."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


def verify(
    store: Store, depth: Depth, head: str | None, progress: Progress, clock: Callable[[], datetime]
) -> Verification:
    wanted, found = None if head is None else parse_head(head), Verification(depth)
    try:
        with suppress(Missing):
            require_no_lost_ledger(store)
        if not read_format(store):
            raise UsageError(f"There is no lake at {store.location}. Name it with --lake.")
    except Damaged as error:
        found.problems.append(Problem(error.key, error.cause))
    try:
        chain = _Verifier(store, found, progress).check()
        if depth != "quick" and found.ok and not found.pending and any(store.names(layout.KEY_INDEXES)):
            from landing.audit.key_indexes import key_index_problems

            found.problems += key_index_problems(Ledger(store, clock), chain.digests)
        if depth == "deep" and found.ok:
            from landing.audit.deep import compare_lake

            ledger = Ledger(store, clock)
            found.rows_compared = compare_lake(ledger, found.pending, found.problems, found.notes, progress)
    finally:
        progress.end()
    if wanted and wanted not in chain.digests:
        message = "has no record with the given head: the lake was rolled back or rewritten, or is another lake"
        found.problems.append(Problem(layout.LEDGER, message))
    elif wanted and chain.is_whole:
        found.changed = changes_since(store, chain.digests.index(wanted) + 1, len(chain.digests))
    found.problems = sorted({Problem(as_text(problem.path), problem.message) for problem in found.problems})
    return found


class _Verifier:
    def __init__(self, store: Store, found: Verification, progress: Progress) -> None:
        self._store, self._found, self._progress = store, found, progress
        self._chain = Chain(store)
        # Listed before the ledger is read, so that a run at work cannot add a file that the records seem not to know.
        folders = (*layout.RETAINED, *layout.PUBLISHED)
        self._sizes = {entry.key: entry.size_bytes for folder in folders for entry in store.list(folder)}

    def check(self) -> Chain:
        chain, found = self._chain, self._found
        chain.read()
        self._progress.begin("Verifying", sum(self._sizes.values()))
        with ThreadPoolExecutor(_THREADS) as pool:
            damaged_raw = [*filter(None, pool.map(self._check_raw, chain.raw))]
            suspects = [*filter(None, pool.map(self._check_published, [*chain.outputs]))]
        while (suspects or damaged_raw) and chain.catch_up():  # A command at work may have replaced them since.
            suspects = [*filter(None, (self._check_published(p.path) for p in suspects if p.path in chain.outputs))]
        raw_paths = {raw.path for raw in chain.raw}
        found.problems += [problem for problem in damaged_raw if problem.path in raw_paths]
        found.problems += [*suspects, *self._check_ledger_folder(), *self._check_versions(), *chain.problems]
        if chain.is_whole:
            found.problems += self._check_deleted()
            unrecorded = self._sizes.keys() - raw_paths - chain.outputs.keys() - chain.deleted.keys()
            found.problems += [
                Problem(key, "is in no record, yet readers see it. Move it out of the lake")
                for key in unrecorded
                if key.startswith(layout.PUBLISHED)
            ]
            found.leftovers = sorted(as_text(key) for key in unrecorded if key.startswith(layout.RAW))
        found.head, found.records = chain.digests[-1] if chain.digests else "", len(chain.digests)
        found.files, found.pending = len(raw_paths) + len(chain.outputs), sorted(set(found.pending))
        return chain

    def _check_raw(self, raw: RawCopy) -> Problem | None:
        if not (fault := self._fault(raw.path, [raw.content])):
            return None
        if raw.version_id and not self._fault(raw.path, [raw.content], raw.version_id):
            return Problem(raw.path, f"{fault}, though the store still has the recorded version, which is the one used")
        return Problem(raw.path, f"{fault}. Restore it from a backup")

    def _check_deleted(self) -> Iterator[Problem]:
        """A file that was to be deleted is still to go, is locked, or has come back, as from a backup."""
        progress = cache(partial(read_deletions, self._store))
        for key in sorted(self._chain.deleted.keys() & self._sizes.keys()):
            deletions = progress(source := layout.source_of(key))
            if key in deletions.locked:
                self._found.notes += deletions.locked[key]
            elif self._store.stat(key) and deletions.record < self._chain.deleted[key]:
                self._found.notes.append(f"{as_text(key)} is purged or erased, and the next run deletes it.")
            elif self._store.stat(key):
                remedy = f"Delete {layout.deletions_key(source)}, and the next run deletes all such files"
                yield Problem(key, f"was purged or erased, but is there again. {remedy}")

    def _check_versions(self) -> Iterator[Problem]:
        """Object Lock keeps old versions, but does not stop a delete marker or a second version from hiding them."""
        message = "was deleted or written again in the bucket. Its first version is the true one: remove the later ones"
        named = {problem.path for problem in self._found.problems} | self._chain.deleted.keys()
        for folder in layout.RETAINED:
            try:
                yield from (Problem(key, message) for key in self._store.rewritten(folder) if key not in named)
            except Unavailable:
                raise
            except StorageError as error:
                if any(raw.version_id for raw in self._chain.raw):  # Otherwise the bucket keeps no versions.
                    yield Problem(folder, f"cannot be checked for second versions ({str(error).rstrip('.')})")

    def _check_published(self, key: str) -> Problem | None:
        *earlier, last = (output.file for output in self._chain.outputs[key])
        fault = self._fault(key, [last.content])
        if fault and self._store.is_staged(key, last.ticket):
            self._found.pending.append(key)
            is_new = not earlier and self._store.stat(key) is None
            fault = "" if is_new else self._fault(key, [last.content, *(file.content for file in earlier)])
        elif fault:  # Its publish may have come between the two looks.
            fault = self._fault(key, [last.content])
        return Problem(key, f"{fault}. `landing rebuild` makes it again from raw") if fault else None

    def _fault(self, key: str, contents: list[Content], version_id: str | None = None) -> str:
        """Return what is wrong with a file, or nothing if it has one of these contents."""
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
        records = set(map(layout.record_key, range(1, len(self._chain.digests) + 1)))
        for key in {key for key in self._sizes if key.startswith(layout.LEDGER)} - records | self._chain.manifests:
            if not (named := layout.manifest_digest(key)):
                yield Problem(key, "is no part of a ledger")
            elif self._store.stat(key) is None:
                yield Problem(key, "is missing")
            elif sha256(read(self._store, key)) != named:
                yield Problem(key, "has been changed")
