"""Purging: whole deliveries go, and their digests and counts stay."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from landing import layout
from landing.bronze.overlap import overlap
from landing.bronze.tables import Tables
from landing.errors import UsageError
from landing.facts.source import AHEAD
from landing.facts.wording import count, names
from landing.ledger import Delivery, Ledger, SourceIndex, Transaction
from landing.ledger.records import Purged
from landing.manifest import Manifest, Manifests
from landing.pipeline.command import Command
from landing.pipeline.decide import Signature, files_named
from landing.privacy import copies
from landing.privacy.holds import held_back, is_held
from landing.privacy.outcome import RemovalOutcome, Removed
from landing.raw.discover import as_text


def purge(command: Command, today: Manifest, file: str, by: Signature, *, yes: bool) -> RemovalOutcome:
    """Purge every version of a name, in any spelling, or of the names that a glob matches."""
    ledger, source = command.ledger, today.source
    index, outcome = ledger.source(source), RemovalOutcome("purge", yes)
    files = {spelling for name in files_named(index, as_text(file)) for spelling in index.spellings(name)}
    versions = [delivery for name in sorted(files) for delivery in index.versions(name)]
    if already := sum(delivery.status == "purged" for delivery in versions):
        outcome.notices.append(f"{count(already, 'delivery is', 'deliveries are')} purged already.")
    same_rows = [*_same_rows(ledger, versions)]  # Afterwards there is nothing to compare them with.
    gone = _purge(command, versions, by, outcome, expired=False)
    outcome.remains += _twins(ledger, [*gone, *(d for d in versions if d.status == "purged")])
    outcome.remains += (sentence for delivery, sentence in same_rows if delivery in gone)
    outcome.notices += _other_versions(ledger, gone)
    if today.retain and (
        early := sum(today.retain.last_day(_day_of(ledger, d, today)) >= ledger.now().date() for d in gone)
    ):
        kept = count(early, "of these deliveries has", "of these deliveries have")
        outcome.notices.append(f"{kept} not yet been kept for the {today.retain} that `retain` asks for.")
    if yes:
        outcome.remains += copies.delete(command, [source], from_the_start=bool(already))
    return outcome


def purge_expired(command: Command, known: Manifests, by: Signature, *, is_named: bool, yes: bool) -> RemovalOutcome:
    """Purge what is older than its manifest's `retain`. `known` has the sources that were named, or else all."""
    ledger, outcome, manifests = command.ledger, RemovalOutcome("purge", yes), _with_retain(known, is_named)
    outcome.remains += [f"What has expired of {source} is not known: {error}" for source, error in known.errors.items()]
    for source, manifest in manifests.items():
        expired = _expired(ledger, manifest, outcome.notices)
        gone = _purge(command, expired, by, outcome, expired=True)
        outcome.remains += _twins(ledger, gone, only_shared=True)
        if _is_a_change_stream(manifest) and any(delivery.status == "accepted" for delivery in gone):
            outcome.notices.append(
                f"{source} is a change stream, and without these events it can no longer be replayed from its start: a "
                "row whose last change is among them drops out. Have the connector send a new snapshot first."
            )
    if yes:
        outcome.remains += copies.delete(command, manifests, from_the_start=False)
    return outcome


def _with_retain(known: Manifests, is_named: bool) -> dict[str, Manifest]:
    """Return the manifests that say how long their deliveries are kept. Raise if none does, or a named one does not."""
    found = {source: manifest for source, manifest in known.usable.items() if manifest.retain}
    if not found or (is_named and len(found) < len(known.manifests)):
        without = names(sorted(known.require_usable().keys() - found))
        lacking = f"The manifest of {without} has no" if is_named else "No manifest has"
        raise UsageError(f"{lacking} `retain`, so nothing expires. Set it there, as in `retain: 7y`.")
    return found


def _expired(ledger: Ledger, manifest: Manifest, notices: list[str]) -> list[Delivery]:
    assert manifest.retain
    index, today = ledger.source(manifest.source), ledger.now().date()
    kept = [delivery for delivery in index.deliveries() if delivery.status != "purged"]
    expired = [delivery for delivery in kept if manifest.retain.last_day(_day_of(ledger, delivery, manifest)) < today]
    newest = [*_newest_snapshots(kept, manifest, today)] if manifest.kind == "snapshot" else []
    if spared := [str(delivery.id) for delivery in expired if delivery in newest]:
        notices.append(f"{names(spared)} has expired, but stays as the newest snapshot of {index.source}.")
    return [delivery for delivery in expired if delivery not in newest]


def _day_of(ledger: Ledger, delivery: Delivery, today: Manifest) -> date:
    """Return the day from which a delivery is kept. A business date that cannot be relied on does not shorten that.

    It may come from a column that is no longer the business date, or from the few good rows of a rejected file.
    """
    name = delivery.business_date and ledger.manifests.get(today.source, delivery.manifest).business_date
    is_sound = name and name == today.business_date and (today.column(name).origin or not delivery.failed)
    return delivery.day if is_sound else max(delivery.day, delivery.landed_at.date())


def _newest_snapshots(deliveries: Sequence[Delivery], manifest: Manifest, today: date) -> Iterator[Delivery]:
    """Yield all that are in bronze for the latest day. Where `identity` is a day and a branch, each branch has one."""
    accepted = [d for d in deliveries if d.status == "accepted" and d.day <= today + AHEAD]
    others = [name for name in manifest.identity if name != manifest.business_date]
    branches = defaultdict(list)
    for delivery in [delivery for delivery in accepted if delivery.business_date] or accepted:
        captures = (manifest.captures(delivery.id.file) if manifest.business_date in manifest.identity else None) or {}
        branches[tuple(layout.folded_name(captures.get(name, "")) for name in others)].append(delivery)
    for branch in branches.values():
        latest = max(delivery.day for delivery in branch)
        yield from (delivery for delivery in branch if delivery.day == latest)


def _is_a_change_stream(manifest: Manifest) -> bool:
    starts = {(column.path or column.name).removeprefix("payload.").partition(".")[0] for column in manifest.columns}
    return manifest.kind != "snapshot" and bool(starts & {"before", "after", "op", "__op", "__deleted"})


def _purge(
    command: Command, chosen: Iterable[Delivery], by: Signature, outcome: RemovalOutcome, *, expired: bool
) -> list[Delivery]:
    """Purge those that no hold covers, a batch to a record, and return them as they were."""
    gone: list[Delivery] = []
    for batch in command.batches(chosen, lambda delivery: 0, lambda delivery: delivery.id):
        for transaction in Transaction(command.ledger):
            with transaction:
                index = transaction.source(batch[0].id.source)
                # A delivery that was judged again meanwhile may have another date, and so may not have expired.
                now = [d for each in batch if (d := index.delivery(each.id)).day == each.day or not expired]
                held = [d for d in now if d.status != "purged" and is_held(index, d)]
                going = [d for d in now if d.status != "purged" and not is_held(index, d)]
                if going and outcome.is_done:
                    _record(transaction, going, by, expired)
        outcome.remains += held_back(index, held)
        gone += going
    outcome.deliveries += [Removed.of(delivery, delivery.rows.read - delivery.rows.erased) for delivery in gone]
    if not outcome.is_done:
        outcome.remains += copies.locked(command.ledger, gone)
    return gone


def _record(transaction: Transaction, going: Sequence[Delivery], by: Signature, expired: bool) -> None:
    source = going[0].id.source
    index, tables = transaction.source(source), Tables(transaction, source)
    leftovers = copies.leftovers(transaction.ledger.store, index)
    for key in (key for delivery in going for key in delivery.keys):
        tables.remove(key)
    tables.finish()
    table_files = copies.earlier_table_files(index)
    for delivery in going:
        strays = [key for key in leftovers if _is_copy(key, delivery, index) and not index.is_deleted(key)]
        deleted = (*copies.own_raw(index, delivery), *strays, *table_files[delivery.id])
        transaction.add(Purged(source, *by, delivery.id, deleted, expired))


def _is_copy(leftover: str, delivery: Delivery, index: SourceIndex) -> bool:
    """Return whether a leftover has a delivery's bytes or, where no hold could cover it instead, only its name."""
    (folder, name), own_name = leftover.split("/")[-2:], delivery.raw.path.rpartition("/")[2]
    has_its_name = layout.folded_name(name) == layout.folded_name(own_name) and not index.summary.holds
    return has_its_name or folder.startswith(delivery.received.sha256[:32])


def _twins(ledger: Ledger, gone: Sequence[Delivery], *, only_shared: bool = False) -> list[str]:
    """Name each delivery that stays and has the bytes of one that goes, in any source."""
    ids, found = {delivery.id for delivery in gone}, {}
    for delivery in (delivery for delivery in gone if delivery.size_bytes):
        for source in [delivery.id.source] if only_shared else ledger.sources:
            for other in copies.same_bytes(ledger.source(source), delivery):
                if other.id not in ids and (other.raw.path == delivery.raw.path or not only_shared):
                    where = "" if source == delivery.id.source else f" of {source}"
                    found[other.id] = (
                        f"The bytes of {delivery.id} remain as {other.id}{where}, until that is purged too."
                    )
    return [*found.values()]


def _same_rows(ledger: Ledger, going: Sequence[Delivery]) -> Iterator[tuple[Delivery, str]]:
    """Name each delivery that stays and starts with all the rows of one that goes, such as a compressed copy."""
    ids, opens = (
        {d.id for d in going},
        {d.opening: d for d in going if d.opening and d.status != "purged" and d.manifest},
    )
    for other in ledger.source(going[0].id.source).deliveries() if opens else ():
        if (delivery := opens.get(other.opening)) and other.id not in ids and other.status != "purged":
            manifest = ledger.manifests.get(delivery.id.source, delivery.manifest)
            if other.received != delivery.received and overlap(ledger.store, manifest, other, delivery):
                yield delivery, f"Rows of {delivery.id} remain in {other.id}, until that is purged too."


def _other_versions(ledger: Ledger, gone: Sequence[Delivery]) -> Iterator[str]:
    """Name the versions under other names, which `identity` ties to what goes, and which may have the same rows."""
    judged = [delivery for delivery in gone if delivery.manifest]
    if not judged or not (manifest := ledger.manifests.get(judged[-1].id.source, judged[-1].manifest)).identity:
        return

    def identity(delivery: Delivery) -> object:
        day = delivery.business_date if manifest.is_identified_by_content else None
        return manifest.captured_identity(delivery.id.file), day

    ids, identities = {delivery.id for delivery in gone}, {*map(identity, gone)}
    stay = (d for d in ledger.source(manifest.source).deliveries() if d.id not in ids and d.status != "purged")
    if others := [str(delivery.id) for delivery in stay if identity(delivery) in identities]:
        yield f"Other versions of the same deliveries stay, since they have other names: {names(others)}."
