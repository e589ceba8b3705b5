"""Judging a batch of deliveries: their facts, their verdicts, and what those mean for the next record."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import partial

from landing.bronze.layout import bronze_folder
from landing.facts import meaning
from landing.facts.case import Case
from landing.facts.catalogue import in_order, own_facts, with_severity
from landing.facts.soft import Scene, SoftFacts, undeclared
from landing.facts.versions import duplicate
from landing.facts.wording import without_choices
from landing.ledger import Delivery, Fact, Judged, Ledger, Parked, Replaced
from landing.ledger.records import Verdict
from landing.manifest import Manifest
from landing.pipeline.comparison import Compared, compare, new_part, parts_in_bronze
from landing.pipeline.contract import require_usable
from landing.pipeline.docket import Clerk, Docket, business_date
from landing.pipeline.history import History
from landing.pipeline.workbench import Workbench


@dataclass(frozen=True)
class Judgement:
    docket: Docket
    event: Judged
    compared: Compared

    def failures(self) -> str:
        return "".join(f"\n  {fact.name}: {fact.message}" for fact in self.event.facts if fact.status == "fail")


class Judge:
    """For one source and the ledger as it stands. After a lost race, make a new one."""

    def __init__(self, ledger: Ledger, source: str, manifests: Mapping[str, Manifest], workbench: Workbench) -> None:
        self._ledger, self._manifest, self._manifests, self._workbench = ledger, manifests[source], manifests, workbench
        require_usable(self._manifest)
        self._clerk, self._history = Clerk(ledger, self._manifest), History(ledger, self._manifest)
        self._by_content = defaultdict(list)
        for delivery in ledger.state.of(source).deliveries:
            self._by_content[delivery.raw.content].append(delivery)

    def judge(self, batch: Sequence[Delivery], *, overruled_by: str = "", compare: bool = False) -> Iterator[Judgement]:
        """One at a time, so that each is judged with those that the caller has drafted before it.

        `overruled_by` names the person who accepts them in spite of any failure of policy. `compare` counts the rows
        that differ from those in bronze now.
        """
        dockets = [self._clerk.docket(delivery, overruled=bool(overruled_by), compare=compare) for delivery in batch]
        converted = self._workbench.convert([docket.job for docket in dockets if docket.job])
        days, parts = {}, []
        for docket in dockets:
            id, docket.converted = docket.delivery.id, converted[docket.job] if docket.job else None
            days[id] = business_date(self._manifest, id.file, docket.reading)
            if docket.converted and docket.converted.scratch_key:
                parts.append(new_part(docket.converted, days[id], self._ledger.store))
        in_bronze = partial(parts_in_bronze, self._ledger, self._ledger.state, self._manifests)
        with (
            self._ledger.reading_bronze(),
            closing(SoftFacts(Scene(self._manifest, parts, self._manifests, in_bronze))) as soft,
        ):
            for docket in dockets:
                delivery = docket.delivery
                yield self._judge(docket, days[delivery.id], self._compare(docket, soft), overruled_by)
                if delivery.status == "accepted" and delivery.judged_in == self._ledger.next_number:
                    soft.admit(delivery.id, {other.id for other in docket.standing.replaces})
        self._history.write()

    def _compare(self, docket: Docket, soft: SoftFacts) -> Compared:
        if not docket.converted or not docket.converted.scratch_key:
            return Compared([], {}, None)
        compared = compare(soft, docket.converted, [d.id for d in docket.standing.replaces], self._ledger.store.begin)
        self._workbench.hold(compared.exceptions)
        return compared

    def _judge(self, docket: Docket, day: date | None, compared: Compared, overruled_by: str) -> Judgement:
        manifest, reading, before = self._manifest, docket.reading, docket.before
        case, twins = docket.case(manifest), [] if before else self._twins(docket, day)
        facts = [*undeclared(manifest), *own_facts(case), *compared.facts]
        if reading:
            copy = before.fact("duplicate") if before else duplicate(twins, reading.findings.rows_read, manifest)
            facts += [docket.standing.redelivery, copy]
        if reading and reading.rows_written is not None:
            usual = self._history.facts(docket.delivery, day or docket.delivery.landed_at.date(), reading)
            facts += [with_severity(fact, manifest) for fact in usual]
        facts = [*in_order(facts)]
        if overruled_by:
            facts = [_overruled(fact, overruled_by) for fact in facts]
        elif (
            before and reading and reading.rows_quarantined <= before.rows.quarantined
        ):  # That decision still covers it.
            overruled_by = before.overruled_by
            facts = [_overruled(fact, overruled_by) if before.fact(fact.name).policy else fact for fact in facts]
        status = _verdict(facts, case, is_copy=bool(twins) and not overruled_by)
        event = Judged(
            delivery=docket.delivery.id,
            status=status,
            manifest=manifest.digest,
            schema_version=manifest.version,
            batch_id=self._ledger.batch_id,
            loaded_at=docket.converted.job.loaded_at if docket.converted else self._ledger.clock(),
            rows=case.rows(accepted=status == "accepted"),
            facts=tuple(facts),
            gaps=meaning.gaps(case),
            business_date=day,
            controls_seen=docket.controls_seen,
            raw_damaged=bool(reading and reading.raw_fault),
            overruled_by=overruled_by,
        )
        return Judgement(docket, event, compared)

    def _twins(self, docket: Docket, day: date | None) -> list[Delivery]:
        """A snapshot may well say the same as another day's."""
        leaving = {docket.delivery.id, *(other.id for other in docket.standing.replaces)}
        same = [d for d in self._by_content[docket.delivery.raw.content] if d.id not in leaving]
        twins = [d for d in same if d.status == "accepted"]
        if "duplicate" in docket.delivery.failed:  # A retry must not load a copy of what was corrected or withdrawn.
            twins += [d for d in same if d.status in ("replaced", "withdrawn") and d.rows.bronze]
        return [d for d in twins if day and d.business_date == day] if self._manifest.kind == "snapshot" else twins

    def draft(self, judgement: Judgement) -> None:
        ledger, docket, status = self._ledger, judgement.docket, judgement.event.status
        delivery, converted = docket.delivery, docket.converted
        ledger.keep_manifest(self._manifest)
        ledger.draft(judgement.event)
        self._place(delivery, "quarantine/", converted.quarantine if converted and status != "skipped" else None)
        self._place(delivery, "exceptions/", judgement.compared.exceptions if status == "accepted" else None)
        if status == "accepted" and converted:
            self._place(delivery, bronze_folder(self._manifest), converted.bronze)
            for other in (*docket.standing.replaces, *docket.standing.closes):
                ledger.draft(Replaced(other.id, delivery.id))
                self._place(other, bronze_folder(self._manifest), None)
                self._place(other, "exceptions/", None)
        if (reading := docket.reading) and not (reading.raw_fault or reading.refusal or reading.partial):
            self._history.note(delivery, judgement.event, reading, judgement.compared.offenders)

    def _place(self, delivery: Delivery, folder: str, file: Parked | None) -> None:
        """Make this file, or none, the delivery's rows in the folder."""
        before = delivery.key_in(folder)
        if file:
            self._workbench.put(file, delivery.id, self._manifest)
        if before and before != (file and file.key):
            self._workbench.take_out(before)


def _overruled(fact: Fact, who: str) -> Fact:
    if fact.status == "fail" and fact.policy:
        return Fact(fact.name, "warn", f"{without_choices(fact.message)}\nAccepted all the same by {who}.", policy=True)
    return fact


def _verdict(facts: list[Fact], case: Case, *, is_copy: bool) -> Verdict:
    if any(fact.status == "fail" for fact in facts):
        return "rejected"
    if case.reading is None:
        return "waiting"
    if is_copy and case.reading.findings.rows_read and case.manifest.duplicates == "skip":
        return "skipped"
    return "accepted"
