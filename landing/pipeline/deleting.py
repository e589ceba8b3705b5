"""The second half of a purge or an erasure: deleting what its record has made obsolete.

Every step can be repeated, and any writing command finishes what another has left. A command that was at work when the
record was written does it all once more at its end, since it may have written a file from what it had read before.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

from landing import layout
from landing.errors import StorageError
from landing.ledger import Ledger
from landing.ledger.deletions import Deletions, read_deletions, write_deletions
from landing.pipeline.command import Command
from landing.storage import Unavailable

Locks = dict[str, list[str]]
"""By key, why copies of it have to stay."""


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
        done = read_deletions(ledger.store, source)
        unseen = ledger.removals_since_opening.pop(source, last + 1)
        if (after := 0 if from_the_start else min(done.record, unseen - 1)) >= last:
            return _retry_locked(ledger, source, done)
        try:
            locked = _delete(command, source, after, done.locked, sweeping=from_the_start or done.record < last)
        except StorageError:
            if after < done.record:  # So that a later run does what this one could not.
                write_deletions(ledger.store, source, Deletions(after, done.locked))
            raise
        write_deletions(ledger.store, source, done := Deletions(last, locked))
        ledger.catch_up()
        if ledger.source(source).summary.last_removal == last:
            return done.remains
    return []


def _delete(command: Command, source: str, after: int, locked: Iterable[str], *, sweeping: bool) -> Locks:
    """`sweeping` clears away all staged files too, since a command that died may have left rows among them."""
    from landing.bronze.remeasure import remeasure  # Only now, since it needs pyarrow.

    restore_lost_files(command, source)
    ledger, lake, index = command.ledger, command.ledger.store, command.ledger.source(source)
    current = layout.key_indexes_since(source, index.summary.last_removal)
    stale = (key for key in lake.versioned_keys(layout.key_indexes_folder(source)) if not key.startswith(current))
    locks = _destroy(ledger, source, {*index.deleted(after=after), *stale, *locked})
    remeasure(ledger, source)
    for folder in (*(f"{top}{source}/" for top in layout.PUBLISHED), layout.measures_folder(source), layout.STAGING):
        locks |= _destroy(ledger, source, lake.rewritten(folder))
    if sweeping and lake.sweep(datetime.now(UTC)):
        locks |= _destroy(ledger, source, lake.versioned_keys(layout.STAGING))
    if lost := _lost_keys(ledger, source):
        raise StorageError(f"{lost[0]} may still hold removed rows, since it could not be written again.")
    return locks


def _destroy(ledger: Ledger, source: str, keys: Iterable[str]) -> Locks:
    """Delete these files or, of one that has been written again and is still in use, its older versions."""
    index, obsolete = ledger.source(source), (layout.KEY_INDEXES, layout.STAGING)
    in_use = {key: not (index.is_deleted(key) or key.startswith(obsolete)) for key in sorted(keys)}
    return {key: why for key in in_use if (why := ledger.store.destroy(key, keep_current=in_use[key]))}


def _retry_locked(ledger: Ledger, source: str, done: Deletions) -> list[str]:
    """A lock may last for years, so a role that may not delete must not fail on it. The fact `intact` names it."""
    try:
        if (locked := _destroy(ledger, source, done.locked)) != done.locked:
            write_deletions(ledger.store, source, done := Deletions(done.record, locked))
    except Unavailable:
        raise
    except StorageError:
        pass
    return done.remains


def _lost_keys(ledger: Ledger, source: str) -> list[str]:
    return [key for key in ledger.publisher.needs_rebuild if layout.source_of(key) == source]
