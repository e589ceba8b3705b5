"""Holding a listing of bronze against the ledger, by name and size. No file is opened."""

from collections.abc import Iterator, Mapping

from landing import layout
from landing.facts.wording import LISTED, lines
from landing.ledger import Ledger
from landing.ledger.state import listing_digest
from landing.raw.discover import as_text


def bronze_damage(ledger: Ledger, source: str) -> list[str]:
    """Return a sentence for each file that is missing, changed or foreign, and then the remedy."""
    listed = ledger.store.sizes(layout.bronze_root(source))
    is_whole = listing_digest(listed.items()) == ledger.source(source).summary.bronze_digest
    if is_whole and not _lost_keys(ledger, source):
        return []
    sizes: dict[str, int | None] = {key: size for key, size in listed.items() if not _is_litter(key)}
    while faults := dict(_faults(ledger, source, sizes)):
        # A run at work may have changed them since the listing. It records a file before it publishes it.
        now = {key: entry.size_bytes if (entry := ledger.store.stat(key)) else None for key in faults}
        if not ledger.catch_up() and all(sizes.get(key) == size for key, size in now.items()):
            return _describe(faults, source)
        sizes |= now
    return []


def stray_files(ledger: Ledger) -> list[str]:
    """Return the keys in bronze that lie outside the folder of every source that some record is about."""
    store, keys = ledger.store, list[str]()
    for name in {*store.names(layout.BRONZE)} - {*ledger.sources}:
        is_file = (entry := store.stat(key := layout.BRONZE + name)) and not entry.obstacle
        keys += [key] if is_file else store.sizes(f"{key}/")
    if keys:
        ledger.catch_up()  # A run at work may have loaded a source's first file.
    known = tuple(map(layout.bronze_root, ledger.sources))
    return [key for key in keys if not (key.startswith(known) or _is_litter(key))]


def _is_litter(key: str) -> bool:
    """Return whether this is a hidden file that no reader of Parquet takes, such as Finder's or Hadoop's."""
    return key.rpartition("/")[2].startswith(".") and not key.endswith(".parquet")


def _lost_keys(ledger: Ledger, source: str) -> set[str]:
    return {key for key in ledger.publisher.needs_rebuild if key.startswith(layout.bronze_root(source))}


def _faults(ledger: Ledger, source: str, sizes: Mapping[str, int | None]) -> Iterator[tuple[str, str]]:
    index, root, lost = ledger.source(source), layout.bronze_root(source), _lost_keys(ledger, source)
    recorded = {key: held.content.size_bytes for key, held in index.files(root)}
    only_in_earlier_versions = {key for key, file in index.table_files(root) if file.removed_in is not None}
    for key in sorted((recorded.keys() | sizes.keys()) - only_in_earlier_versions):
        if sizes.get(key) == recorded.get(key) and key not in lost:
            continue
        if not ((pending := ledger.publisher.pending.get(key)) and ledger.store.is_staged(key, pending.ticket)):
            yield key, "foreign" if key not in recorded else "missing" if sizes.get(key) is None else "changed"


def _describe(faults: Mapping[str, str], source: str) -> list[str]:
    wording = {"foreign": "is in no record", "missing": "is missing", "changed": "is not the file that was recorded"}
    remedies = [
        *["move the files that are in no record out of the lake"] * ("foreign" in faults.values()),
        *[f"run `landing rebuild {source}`"] * (set(faults.values()) != {"foreign"}),
    ]
    remedy = f"Nothing is loaded into {source} until you {' and '.join(remedies)}."
    if set(faults.values()) == {"foreign"}:
        remedy = f"Only landing may write to bronze, and `landing rebuild` removes nothing. {remedy}"
    said = [f"{as_text(key)} {wording[fault]}." for key, fault in faults.items()]
    return [*lines(said, LISTED - 2).split("\n"), remedy]  # So that a view which lists these never cuts the remedy off.
