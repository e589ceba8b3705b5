"""A source's index under `meta/index/`: a root, which names its pages. Deleting any of it loses nothing."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from msgspec import Struct, field

from landing import layout
from landing.errors import StorageError
from landing.ledger.index import SourceIndex
from landing.ledger.log import read_derived, seal
from landing.ledger.pages import PagedMap, PageRef, decode_page, page_digest
from landing.ledger.state import Summary
from landing.storage import Missing, Store, Unavailable, read, replace

_SHAPE = 7
"""Raise this whenever the index's keys or values change; an index of another shape is passed over."""
GRACE_SECONDS = 600
"""How long a page that is no longer needed stays, for commands that started from an earlier root."""


class Root(Struct):
    shape: int
    number: int
    """The last record that the index includes."""
    digest: str
    """Of that record."""
    summary: Summary
    pages: list[PageRef]
    retired: dict[str, float] = field(default_factory=dict)
    """Pages of earlier roots, each with the time at which it was dropped."""


def read_root(store: Store, source: str) -> Root | None:
    try:
        root = read_derived(store, layout.index_root_key(source), Root)
    except Unavailable:
        raise
    except StorageError:  # The records say the same, and a run that cannot save the index reports that.
        return None
    return root if root and root.shape == _SHAPE else None


def read_page(store: Store, source: str, ref: PageRef) -> dict[str, bytes] | None:
    """Return a page's entries, or None if it is absent or damaged."""
    with suppress(Missing):
        if page_digest(data := read(store, layout.index_page_key(source, ref.digest))) == ref.digest:
            return decode_page(data)
    return None


class StoredIndex:
    """An index that reads its pages as they are needed, and can be written back."""

    def __init__(self, store: Store, source: str, root: Root | None, replay: Callable[[], SourceIndex]) -> None:
        """`replay` works out from the records what the root stands for. It is called only if a page is lost."""
        self._store, self._source, self._root, self._replay = store, source, root, cache(replay)
        self._lost_pages: dict[str, dict[str, bytes]] = {}
        self.index = SourceIndex(
            source, root.summary if root else None, PagedMap(root.pages if root else (), self._load)
        )

    def _load(self, ref: PageRef, next_key: str) -> dict[str, bytes]:
        if (entries := read_page(self._store, self._source, ref)) is None:
            entries = dict(self._replay().entries.scan(ref.first_key, next_key))
            self._lost_pages[ref.digest] = entries
        return entries

    def is_saved_at(self, number: int) -> bool:
        return not self._lost_pages and number == (self._root.number if self._root else 0)

    def save(self, number: int, digest: str) -> None:
        """Write the changed pages, then a root that says that the index includes this record."""
        if self._lost_pages:  # Others may be lost too, so all are written anew.
            whole = PagedMap()
            for key, value in self.index.entries.scan():
                whole.put(key, value)
            self.index.entries, self._lost_pages = whole, {}
        pages, now = self.index.entries.save(self._write_page), time.time()
        retired = {page.digest: now for page in self._root.pages} | self._root.retired if self._root else {}
        in_use = {page.digest for page in pages}
        retired = {page: at for page, at in retired.items() if page not in in_use and abs(now - at) < GRACE_SECONDS}
        root = Root(_SHAPE, number, digest, self.index.summary, pages, retired)
        replace(self._store, layout.index_root_key(self._source), seal(root)[0])
        self._root = root
        self.index.changed_deliveries.clear()
        with suppress(StorageError):  # What stays behind only takes up room.
            self._remove_pages_but({*in_use, *retired}, now - GRACE_SECONDS)

    def _write_page(self, digest: str, data: bytes) -> None:
        replace(self._store, layout.index_page_key(self._source, digest), data)

    def _remove_pages_but(self, digests: set[str], written_before: float) -> None:
        """A newer page may belong to a root that another run is about to write."""
        kept = {layout.index_root_key(self._source), *(layout.index_page_key(self._source, d) for d in digests)}
        for entry in self._store.list(layout.index_folder(self._source)):
            if entry.key not in kept and not entry.obstacle and entry.modified_at < written_before:
                self._store.remove(entry.key)
