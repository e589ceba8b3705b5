"""Legal holds. A delivery that one covers is neither purged nor erased until each of its cases is released."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from landing.errors import UsageError
from landing.facts.wording import count, names
from landing.ledger import Delivery, SourceIndex, Transaction
from landing.ledger.records import Held
from landing.ledger.state import Hold
from landing.pipeline.command import Command
from landing.pipeline.decide import Signature, files_named
from landing.raw.discover import as_text


def hold(command: Command, source: str, file: str | None, case: str, by: Signature, *, release: bool) -> None:
    """Place a hold on a source, or on a name or a glob. A release with no `file` ends all of the case's holds there."""
    if not case.strip() or (file is not None and not file.strip()):
        raise UsageError("Neither --case nor FILE can be empty. Leave FILE out to hold the whole source.")
    wanted = Hold(as_text(case.strip()), as_text(file or ""))
    for transaction in Transaction(command.ledger):
        with transaction:
            index = transaction.source(source)
            changed = _to_release(index, wanted) if release else _to_place(index, wanted)
            for each in changed:
                transaction.add(Held(source, *by, each.case, each.files, release))
    command.outcome.notices += _describe(index, wanted, release)


def _to_place(index: SourceIndex, wanted: Hold) -> list[Hold]:
    if wanted.files:
        files_named(index, wanted.files)  # A mistyped name would protect nothing.
    return [] if wanted in index.summary.holds else [wanted]


def _to_release(index: SourceIndex, wanted: Hold) -> list[Hold]:
    holds = index.summary.holds
    if found := [each for each in holds if each.case == wanted.case and wanted.files in ("", each.files)]:
        return found
    known = f" It has {names([*map(str, holds)])}." if holds else ""
    raise UsageError(f"{index.source} has no legal hold {wanted}.{known}")


def _describe(index: SourceIndex, wanted: Hold, release: bool) -> list[str]:
    if release:
        others = [f"{index.source} is still held {each}." for each in index.summary.holds]
        return [f"The legal hold {wanted} is released.", *others]
    covered = [delivery for delivery in index.deliveries() if wanted.covers(delivery.id.file)]
    purged = sum(delivery.status == "purged" for delivery in covered)
    kept = count(len(covered) - purged, "delivery", "deliveries")
    said = [f"{index.source} is held {wanted}: {kept} so far, and any that come later."]
    if lost := purged + sum(bool(d.erasures) for d in covered if d.status != "purged"):
        said.append(
            f"The hold cannot bring back what was purged or erased from {count(lost, 'delivery', 'deliveries')}."
        )
    return said


def is_held(index: SourceIndex, delivery: Delivery) -> bool:
    return bool(index.summary.cases_holding(delivery.id.file))


def held_back(index: SourceIndex, deliveries: Iterable[Delivery], what: str = "") -> Iterator[str]:
    """Name the deliveries that legal holds keep as they are, by their cases. `what` says more of them."""
    by_cases = defaultdict(list)
    for delivery in deliveries:
        by_cases[names(index.summary.cases_holding(delivery.id.file))].append(str(delivery.id))
    for cases, ids in by_cases.items():
        kept = count(len(ids), "delivery", "deliveries")
        yield f"The legal hold for {cases} keeps {kept} of {index.source}{what}: {names(ids)}."
