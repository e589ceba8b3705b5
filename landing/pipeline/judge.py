"""From what is known of a delivery to its facts and its verdict.

`judge` is a function of its inputs alone, and `check` uses it too. In a lake, `batch_judge.py` gathers those inputs.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from landing.bronze.job import ConvertResult, TableResult
from landing.bronze.origins import origin_day
from landing.bronze.stored import read_rows
from landing.facts.catalogue import DELIVERY_FACTS
from landing.facts.erased import since_erasure
from landing.facts.inputs import FactInput, Undecided
from landing.facts.meaning import gaps
from landing.facts.soft.batch import DeliveryRows
from landing.ledger import Fact, Gap, Judged, Rows
from landing.ledger.records import JudgedStatus, TableRows
from landing.manifest import Manifest
from landing.storage import Store

_WORST_FIRST = ("fail", "warn", "pass", "skip")


class Verdict(NamedTuple):
    status: JudgedStatus
    facts: tuple[Fact, ...]
    rows: Rows
    tables: tuple[TableRows, ...]
    gaps: tuple[Gap, ...]
    overruled_by: str


def judge(tables: Mapping[str, FactInput], overruled_by: str = "") -> Verdict:
    """Judge every fact of the catalogue for each table. One verdict covers all of them, by the worst of each fact.

    `overruled_by` names the person who accepts the delivery in spite of any failure of policy.
    """
    first = next(iter(tables.values()))
    facts = [_worst([since_erasure(spec.judge(table), table) for table in tables.values()]) for spec in DELIVERY_FACTS]
    overruled = {fact.name for fact in facts} if overruled_by else set()
    acceptance = first.lake and first.lake.acceptance
    bad_rows = sum(table.read.rows_quarantined for table in tables.values())
    if not overruled_by and acceptance and first.read.was_opened and bad_rows <= acceptance.rows.quarantined:
        # The decision that accepted it before still covers it.
        overruled_by, overruled = (
            acceptance.overruled_by,
            {fact.name for fact in facts if _was_overruled(fact, acceptance)},
        )
    facts = [_as_recorded(fact, overruled_by if fact.name in overruled else "") for fact in facts]
    status = _status(facts, [*tables.values()], is_overruled=bool(overruled_by))
    counts = [TableRows(name, table.rows(accepted=status == "accepted")) for name, table in tables.items()]
    found = tuple(replace(gap, table=name) for name, table in tables.items() for gap in gaps(table))
    named = tuple(each for each in counts if each.table)
    return Verdict(status, tuple(facts), _total([each.rows for each in counts]), named, found, overruled_by)


def _was_overruled(fact: Fact, acceptance: Judged) -> bool:
    """A decision settles only the doubts that the person was shown."""
    before = acceptance.fact(fact.name)
    if fact.name == "unambiguous" and isinstance(fact, Undecided):
        return before.policy and before.message.startswith(fact.cause)
    return before.policy


def _worst(facts: Sequence[Fact]) -> Fact:
    return min(facts, key=lambda fact: (_WORST_FIRST.index(fact.status), fact.policy))


def _as_recorded(fact: Fact, overruled_by: str) -> Fact:
    if overruled_by and fact.status == "fail" and fact.policy:
        cause = fact.cause if isinstance(fact, Undecided) else fact.message
        return Fact(fact.name, "warn", f"{cause}\nAccepted all the same by {overruled_by}.", policy=True)
    return Fact(fact.name, fact.status, fact.message, fact.policy)


def _status(facts: Sequence[Fact], tables: Sequence[FactInput], *, is_overruled: bool) -> JudgedStatus:
    first = tables[0]
    if any(fact.status == "fail" for fact in facts):
        return "rejected"
    if not first.read.was_opened:
        return "waiting"
    if first.lake and first.lake.is_outranked:
        return "skipped"
    is_copy = first.lake and first.lake.twin and any(table.records_sent for table in tables)
    return "skipped" if is_copy and first.manifest.duplicates == "skip" and not is_overruled else "accepted"


def _total(rows: Sequence[Rows]) -> Rows:
    counts = ((each.read, each.bronze, each.quarantined, each.erased) for each in rows)
    read, bronze, quarantined, erased = map(sum, zip(*counts, strict=True))
    return Rows(read, bronze, quarantined, any(each.partial for each in rows), erased)


def business_date(manifest: Manifest, file: str, tables: Mapping[str, TableResult]) -> date | None:
    """Return the day that a delivery is for: from its name or its preamble, or else the latest among its rows."""
    reads = [table.read for table in tables.values()]
    if manifest.business_date and manifest.column(manifest.business_date).origin:
        return origin_day(manifest, file, reads[0].layout.preamble)
    return max(filter(None, (read.findings.latest_day for read in reads)), default=None)


def new_rows(results: Iterable[ConvertResult], table: str, scratch: Store) -> list[DeliveryRows]:
    """Return one table's rows of the converted deliveries, as the soft facts read them."""
    found = []
    for result in results:
        job, own = result.job, result.tables[table]
        if own.scratch_key:
            read = partial(read_rows, scratch, own.scratch_key, job.manifest.tables[table])
            day = business_date(job.manifest, job.delivery.file, result.tables)
            found.append(DeliveryRows(job.delivery, day, read, own.read.layout.absent))
    return found
