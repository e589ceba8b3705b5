"""The second half of a purge or an erasure: deleting what its record has made obsolete.

Every step can be repeated, and any writing command finishes what another has left. A command that was at work when the
record was written does it all once more at its end, since it may have written a file from what it had read before.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from landing import layout
from landing.errors import StorageError
from landing.ledger import Ledger
from landing.ledger.deletions import Deletions, read_deletions, write_deletions
from landing.pipeline.command import Command
from landing.storage import Missing

Locks = dict[str, list[str]]


def restore_lost_files(command: Command, source: str) -> bool:
    """Finish the last record's publishes, and make a source's lost files again. Return whether any were lost."""
    command.ledger.publisher.finish()
    if lost := _lost_keys(command.ledger, source):
        from landing.pipeline.rebuild import rebuild_files

        rebuild_files(command, source, lost)
    return bool(lost)


def finish_deleting(command: Command, source: str, *, from_the_start: bool = False) -> list[str]:
    """Delete all that the source's purges and erasures order. Return a sentence for each copy that is locked."""
    ledger = command.ledger
    while last := ledger.source(source).summary.last_removal:
        done = Deletions() if from_the_start else read_deletions(ledger.store, source)
        after = min(done.record, ledger.removals_since_opening.pop(source, last + 1) - 1)
        if after >= last and not done.locked:
            return []
        restore_lost_files(command, source)
        locks = _delete(ledger, source, after, done)
        if lost := _lost_keys(ledger, source):
            raise StorageError(f"{lost[0]} may still hold removed rows, since it could not be written again.")
        write_deletions(ledger.store, source, done := Deletions(last, {key: why for key, why in locks.items() if why}))
        ledger.catch_up()
        if ledger.source(source).summary.last_removal == last:
            return done.remains
    return []


def _delete(ledger: Ledger, source: str, after: int, done: Deletions) -> Locks:
    lake, index = ledger.store, ledger.source(source)
    last = index.summary.last_removal
    keys = {*index.deleted(after=after), *filter(index.is_deleted, done.locked)}
    current = layout.key_indexes_since(source, last)
    keys.update(key for key in lake.versioned_keys(layout.key_indexes_folder(source)) if not key.startswith(current))
    locks = {key: lake.destroy(key) for key in sorted(keys)}
    locks |= {key: lake.destroy(key) for key in _unreadable_measures(ledger, source)}
    for folder in (*(f"{top}{source}/" for top in layout.PUBLISHED), layout.measures_folder(source)):
        locks |= {key: lake.destroy(key, keep_current=True) for key in lake.rewritten(folder) if key not in locks}
    if done.record < last or layout.STAGING in done.locked:  # A run that died may have left rows there.
        locks[layout.STAGING] = lake.sweep(datetime.now(UTC))
    return locks


def _unreadable_measures(ledger: Ledger, source: str) -> Iterator[str]:
    """Measure again what has changed, and yield the files of which nobody can tell what they hold."""
    from landing.bronze.remeasure import remeasure  # Only now, since it needs pyarrow.

    for key in [*ledger.store.versioned_keys(layout.measures_folder(source))]:
        with suppress(Missing):
            if remeasure(ledger, source, key):
                continue
        yield key


def _lost_keys(ledger: Ledger, source: str) -> list[str]:
    return [key for key in ledger.publisher.needs_rebuild if layout.source_of(key) == source]
