"""Holding every file in the lake against the ledger. It writes nothing, and can run beside other commands."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from typing import Any, Literal, NamedTuple, TypeVar

from landing import layout
from landing.audit.chain import Chain, Problem
from landing.audit.changes import Change, changes_since
from landing.audit.crew import Crew
from landing.audit.past import Past, number_of
from landing.bronze.intact import bronze_damage, stray_files
from landing.errors import StorageError, UsageError
from landing.ledger import Damaged, Ledger, RawCopy
from landing.ledger.deletions import read_deletions
from landing.ledger.log import parse_head
from landing.ledger.marker import read_format, require_no_lost_ledger
from landing.progress import Progress
from landing.raw.discover import as_text
from landing.storage import Content, Missing, Store, Unavailable, digest, read, sha256

Depth = Literal["quick", "full", "deep"]

T = TypeVar("T")

NOT_CHECKED_SINCE = (
    "the records up to that head, and the files and rows of the deliveries that no later record touches",
    "whether raw, quarantine or exceptions has a file that no record names",
    f"the indexes under {layout.META}, which were trusted to name the earlier records, files and legal holds",
)
_NO_SUCH_HEAD = Problem(
    layout.LEDGER, "has no record with the given head: the lake was rolled back or rewritten, or is another lake"
)
_IN_NO_RECORD = "is in no record, yet readers see it. Move it out of the lake"
_THREADS = 8
_KEYS_IN_A_PARCEL = 200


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
    since: str = ""
    """The head after which the check began, if it was not of the whole lake. `records` counts those after it."""
    records_before: int = 0
    not_checked: list[str] = field(default_factory=list)
    """What a check since a head has left out, and `ok` says nothing of."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self)}


class Verifying(NamedTuple):
    """What a verification works with."""

    store: Store
    progress: Progress
    clock: Callable[[], datetime]
    crew: Crew


def verify(tools: Verifying, depth: Depth, head: str | None, since: str | None) -> Verification:
    wanted, noted = _parsed(head, "--head"), _parsed(since, "--since")
    store, found = tools.store, Verification(depth, since=noted or "")
    try:
        with suppress(Missing):
            require_no_lost_ledger(store)
        if not read_format(store):
            raise UsageError(f"There is no lake at {store.location}. Name it with --lake.")
    except Damaged as error:
        found.problems.append(Problem(error.key, error.cause))
    try:
        if noted:
            found, number = _verify_since(tools, found, [wanted or noted, noted])
        else:
            chain = _verify_all(tools, found)
            number = chain.digests.index(wanted) + 1 if wanted in chain.digests and chain.is_whole else 0
            found.problems += [_NO_SUCH_HEAD] if wanted and wanted not in chain.digests else []
    finally:
        tools.progress.end()
    if number:
        found.changed = changes_since(store, number, found.records + found.records_before)
    found.problems = sorted({Problem(as_text(problem.path), problem.message) for problem in found.problems})
    return found


def _parsed(text: str | None, option: str) -> str | None:
    try:
        return None if text is None else parse_head(text)
    except UsageError as error:
        raise UsageError(str(error).replace("--head", option)) from None


def _verify_all(tools: Verifying, found: Verification) -> Chain:
    chain = _Verifier(tools, found, Chain(tools.store)).check()
    is_at_rest = found.ok and not found.pending
    if found.depth != "quick" and is_at_rest and (sources := [*tools.store.names(layout.KEY_INDEXES)]):
        from landing.audit.key_indexes import key_index_problems

        work = partial(key_index_problems, tools.store, chain.digests)
        found.problems += (problem for _, each in tools.crew.spread(work, sources) for problem in each)
    _compare(tools, found)
    return chain


def _verify_since(tools: Verifying, begun: Verification, heads: list[str]) -> tuple[Verification, int]:
    """Check what came after the earlier of two heads. Also return the first one's number, if the chain is whole."""
    store, numbers = tools.store, [*map(cache(partial(number_of, tools.store)), heads)]
    if not (start := min(numbers)):
        return replace(begun, problems=[*begun.problems, _NO_SUCH_HEAD], not_checked=["anything else"]), 0
    while True:
        found, chain, past = deepcopy(begun), Chain(store), None
        found.since, found.records_before, found.not_checked = heads[numbers.index(start)], start, [*NOT_CHECKED_SINCE]
        with _noting_damage(found):
            past = Past(ledger := Ledger(store, tools.clock), start)
        chain.start_after(start, past.of_touched() if past else ())
        _Verifier(tools, found, chain).check()
        if found.ok or not past or past.last >= len(chain.digests):  # Or a command at work may be the cause.
            break
    with _noting_damage(found):
        _compare(tools, found)
        if found.ok:
            found.problems += _check_bronze_listing(ledger)
    return found, numbers[0] if chain.is_whole else 0


def _check_bronze_listing(ledger: Ledger) -> Iterator[Problem]:
    yield from (Problem(key, _IN_NO_RECORD) for key in stray_files(ledger))
    for source in ledger.sources:
        if damage := bronze_damage(ledger, source):
            yield Problem(layout.bronze_root(source), f"is damaged: {' '.join(damage)}".rstrip("."))


@contextmanager
def _noting_damage(found: Verification) -> Iterator[None]:
    """The whole check reads every record first. One since a head may come upon the damage at any step."""
    try:
        yield
    except Damaged as error:
        found.problems.append(Problem(error.key, error.cause))
    except LookupError:
        cause = "has records that do not fit those which the index names. Verify the whole lake"
        found.problems.append(Problem(layout.LEDGER, cause))


def _compare(tools: Verifying, found: Verification) -> None:
    if found.depth == "deep" and found.ok:
        from landing.audit.deep import Deep

        deep = Deep(Ledger(tools.store, tools.clock), tools.crew, tools.progress, found.records_before).compare()
        found.rows_compared, found.problems = deep.rows_compared, deep.problems
        found.notes += deep.notes
        found.pending += sorted(deep.pending - {*found.pending})


class _Verifier:
    def __init__(self, tools: Verifying, found: Verification, chain: Chain) -> None:
        self._tools, self._store, self._found, self._progress = tools, tools.store, found, tools.progress
        self._chain, self._digested = chain, dict[str, Content]()
        # Listed before the ledger is read, so that a run at work cannot add a file that the records seem not to know.
        folders = () if found.since else (*layout.RETAINED, *layout.PUBLISHED)
        self._sizes = {entry.key: entry.size_bytes for folder in folders for entry in self._store.list(folder)}

    def check(self) -> Chain:
        chain, found = self._chain, self._found
        chain.read()
        sizes = {raw.path: raw.content.size_bytes for raw in chain.raw}
        sizes |= {key: outputs[-1].file.content.size_bytes for key, outputs in chain.outputs.items()}
        self._progress.begin("Verifying", sum(sizes.values()))
        if self._tools.crew.is_elsewhere:
            self._digest_on_workers(sizes)
        with ThreadPoolExecutor(_THREADS) as pool:
            found.problems += self._check_files(pool)
        raw_paths = {raw.path for raw in chain.raw}
        found.problems += [*self._check_ledger_folder(), *self._check_versions(), *chain.problems]
        if chain.is_whole:
            found.problems += self._check_deleted()
            unrecorded = self._sizes.keys() - raw_paths - chain.outputs.keys() - chain.deleted.keys()
            found.problems += [Problem(key, _IN_NO_RECORD) for key in unrecorded if key.startswith(layout.PUBLISHED)]
            found.leftovers = sorted(as_text(key) for key in unrecorded if key.startswith(layout.RAW))
        found.head, found.records = (
            chain.digests[-1] if chain.digests else "",
            len(chain.digests) - found.records_before,
        )
        found.files, found.pending = len(raw_paths) + len(chain.outputs), sorted(set(found.pending))
        return chain

    def _check_files(self, pool: ThreadPoolExecutor) -> list[Problem]:
        """Check each file that the chain names, so that the head never passes one that was not looked at."""
        chain, of_raw, passed = self._chain, dict[RawCopy, Problem | None](), dict[str, int]()
        while True:
            copies = [*chain.raw - of_raw.keys()]
            of_raw.update(zip(copies, pool.map(self._check_raw, copies), strict=True))
            keys = [key for key, outputs in chain.outputs.items() if passed.get(key) != len(outputs)]
            of_published = dict(zip(keys, pool.map(self._check_published, keys), strict=True))
            passed.update((key, len(chain.outputs[key])) for key in keys if not of_published[key])
            problems = [*filter(None, (*map(of_raw.get, chain.raw), *of_published.values()))]
            if not (problems and chain.catch_up()):  # A command at work may have replaced those files since.
                return problems

    def _digest_on_workers(self, sizes: dict[str, int]) -> None:
        """A file that a worker cannot read is tried again here, so that its trouble is not taken for damage."""
        keys, crew = sorted(sizes, key=lambda key: -sizes[key]), self._tools.crew
        count = min(len(keys), max(8 * crew.workers.cores, len(keys) // _KEYS_IN_A_PARCEL))
        parcels = [keys[start::count] for start in range(count)]
        for at, contents in crew.spread(partial(_digests, self._store), parcels):
            self._digested.update(contents)
            self._progress.advance(sum(sizes[key] for key in parcels[at]))

    def _check_raw(self, raw: RawCopy) -> Problem | None:
        if not (fault := self._fault(raw.path, [raw.content])):
            return None
        if raw.version_id and not self._fault(raw.path, [raw.content], raw.version_id):
            return Problem(raw.path, f"{fault}, though the store still has the recorded version, which is the one used")
        return Problem(raw.path, f"{fault}. Restore it from a backup")

    def _check_deleted(self) -> Iterator[Problem]:
        """A file that was to be deleted is still to go, is locked, or has come back, as from a backup."""
        progress = cache(partial(read_deletions, self._store))
        for key in sorted(key for key in self._chain.deleted if self._found.since or key in self._sizes):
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
        own = {raw.path for raw in self._chain.raw}
        for folder in layout.RETAINED:
            try:
                for key in self._store.rewritten(folder):
                    # Since a head, it is not known which of the earlier raw copies were purged.
                    if key not in named and (not self._found.since or folder == layout.LEDGER or key in own):
                        yield Problem(key, message)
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
        if self._found.depth == "quick" and version_id is None:
            return _or_its_fault(partial(self._size_fault, key, [content.size_bytes for content in contents]))
        content: Content | str | None = None if version_id else self._digested.pop(key, None)
        if content is None:
            content = _or_its_fault(partial(_digest, self._store, key, version_id))
            self._progress.advance(0 if isinstance(content, str) else content.size_bytes)
        return content if isinstance(content, str) else "" if content in contents else "has been changed"

    def _size_fault(self, key: str, sizes: list[int]) -> str:
        if self._sizes.get(key) in sizes:
            return ""
        entry = self._store.stat(key)
        return "is missing" if entry is None else "" if entry.size_bytes in sizes else "has changed its size"

    def _check_ledger_folder(self) -> Iterator[Problem]:
        """A stored manifest is named by its digest, so it can be checked even when no record names it."""
        records = set(map(layout.record_key, range(self._found.records_before + 1, len(self._chain.digests) + 1)))
        for key in {key for key in self._sizes if key.startswith(layout.LEDGER)} - records | self._chain.manifests:
            if not (named := layout.manifest_digest(key)):
                yield Problem(key, "is no part of a ledger")
            elif self._store.stat(key) is None:
                yield Problem(key, "is missing")
            elif sha256(read(self._store, key)) != named:
                yield Problem(key, "has been changed")


def _digests(store: Store, keys: list[str]) -> dict[str, Content]:
    found = {key: _or_its_fault(partial(_digest, store, key, None)) for key in keys}
    return {key: content for key, content in found.items() if isinstance(content, Content)}


def _digest(store: Store, key: str, version_id: str | None) -> Content:
    with store.open(key, version_id=version_id) as stream:
        return digest(stream)


def _or_its_fault(look: Callable[[], T]) -> T | str:
    try:
        return look()
    except Missing:
        return "is missing"
    except Unavailable:
        raise
    except StorageError as error:
        return f"cannot be checked ({str(error).rstrip('.')})"
