"""Holding a batch against bronze: the soft facts, and the `exceptions/` file of each delivery."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import date
from functools import partial
from typing import NamedTuple

from landing.bronze.layout import bronze_folder, exceptions_key
from landing.bronze.stored import read_rows
from landing.errors import StorageError
from landing.facts.soft import Part, SoftFacts
from landing.ledger import DeliveryId, Fact, Ledger, Parked, State
from landing.manifest import Manifest
from landing.pipeline.convert import Begin, writer
from landing.pipeline.job import Converted
from landing.storage import Store


class Compared(NamedTuple):
    facts: list[Fact]
    offenders: dict[str, int]
    exceptions: Parked | None


def new_part(converted: Converted, day: date | None, scratch: Store) -> Part:
    assert converted.scratch_key
    read = partial(read_rows, scratch, converted.scratch_key, converted.job.manifest)
    return Part(converted.job.delivery, day, read, converted.reading.layout.absent)


def parts_in_bronze(ledger: Ledger, state: State, manifests: Mapping[str, Manifest], source: str) -> list[Part]:
    """What bronze held in this state, as far as it still does."""
    manifest, parts = manifests[source], []
    folder, owed = bronze_folder(manifest), ledger.finish()
    for delivery in state.of(source).deliveries:
        key = delivery.key_in(folder) if delivery.status == "accepted" else None
        if key and (held := ledger.state.published[key]).delivery == delivery.id and not held.vacant:
            if key in owed:
                raise StorageError(f"{key} is still to be made again from raw, so nothing can be held against it.")
            parts.append(Part(delivery.id, delivery.business_date, partial(read_rows, ledger.store, key, manifest)))
    return parts


def compare(soft: SoftFacts, converted: Converted, leaving: Sequence[DeliveryId], begin: Begin) -> Compared:
    job = converted.job
    with closing(writer(job, exceptions_key(job.delivery), begin)) as exceptions:
        facts, offenders = soft.judge(job.delivery, set(leaving), exceptions.write)
        return Compared(facts, offenders, exceptions.park().file if exceptions.has_schema else None)
