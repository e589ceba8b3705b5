"""Judging one delivery: its facts, its verdict, and what that means for the next record."""

from collections import defaultdict
from dataclasses import dataclass

from landing.bronze.layout import bronze_folder, file_name
from landing.facts import meaning
from landing.facts.case import Case, Controlled
from landing.facts.catalogue import in_order, own_facts
from landing.facts.versions import Succession, duplicate, succession
from landing.ledger import Delivery, Fact, Judged, Ledger, Output, Replaced
from landing.ledger.records import Verdict
from landing.manifest import Manifest, fold
from landing.pipeline.controls import check_control, controls_of
from landing.pipeline.job import Converted, Job
from landing.pipeline.workbench import Workbench


@dataclass(frozen=True)
class Judgement:
    delivery: Delivery
    event: Judged
    succession: Succession
    converted: Converted | None


def summed_columns(control: Controlled | None, manifest: Manifest) -> frozenset[str]:
    wanted = set(map(fold, control.totals)) if control else set()
    exact = (column for column in manifest.columns if column.kind in ("int", "decimal"))
    return frozenset(column.name for column in exact if wanted & set(map(fold, (column.name, *column.aliases))))


class Judge:
    """For one source and the ledger as it stands. After a lost race, make a new one."""

    def __init__(self, ledger: Ledger, manifest: Manifest, workbench: Workbench) -> None:
        self._ledger, self._manifest, self._workbench = ledger, manifest, workbench
        self._source = ledger.state.of(manifest.source)
        self._by_content = defaultdict(list)
        for delivery in self._source.deliveries:
            self._by_content[delivery.raw.content].append(delivery)

    def judge(self, delivery: Delivery, overruled_by: str | None = None) -> Judgement:
        """`overruled_by` names the person who accepts the delivery in spite of any failure of policy."""
        ledger, manifest = self._ledger, self._manifest
        controls = controls_of(delivery, self._source, manifest)
        control = check_control(ledger.store, delivery, controls, manifest, ledger.clock())
        if control and control.awaited and overruled_by:
            control = Controlled(control.file, awaited=control.awaited, overdue=True)
        standing = succession(delivery, self._source.versions[delivery.id.file], manifest)
        converted = None
        if delivery.raw.content.size_bytes and not (
            control and (control.fault or (control.awaited and not overruled_by))
        ):
            converted = self._workbench.convert(self._job(delivery, standing, control, keep_going=bool(overruled_by)))
        case = Case(manifest, delivery.raw, control, converted.reading if converted else None)
        facts, twins = own_facts(case), self._twins(delivery, standing)
        if converted:
            facts += [standing.redelivery, duplicate(twins, converted.reading.findings.rows_read, manifest)]
        if overruled_by:
            facts = [_overruled(fact, overruled_by) for fact in facts]
        status = _verdict(facts, case, is_copy=bool(twins) and not overruled_by)
        event = Judged(
            delivery=delivery.id,
            status=status,
            manifest=ledger.keep_manifest(manifest),
            schema_version=manifest.version,
            batch_id=ledger.batch_id,
            loaded_at=converted.job.loaded_at if converted else ledger.clock(),
            rows=case.rows(accepted=status == "accepted"),
            facts=in_order(facts),
            gaps=meaning.gaps(case),
            controls_seen=len(controls),
            raw_damaged=bool(converted and converted.reading.raw_fault),
        )
        return Judgement(delivery, event, standing, converted)

    def _job(self, delivery: Delivery, standing: Succession, control: Controlled | None, *, keep_going: bool) -> Job:
        ledger, manifest = self._ledger, self._manifest
        key, summed = self._bronze_key(delivery, standing), summed_columns(control, manifest)
        return Job(delivery.id, delivery.raw, manifest, key, ledger.batch_id, ledger.clock(), summed, keep_going)

    def _bronze_key(self, delivery: Delivery, standing: Succession) -> str:
        """A replacement takes its predecessor's key, so that readers see one or the other and never both."""
        folder = bronze_folder(self._manifest)
        if key := next(filter(None, (d.key_in(folder) for d in (delivery, *standing.replaces))), None):
            return key
        key = folder + file_name(delivery.id)
        taken = self._ledger.state.published.get(key)  # By a successor, if this delivery is being brought back.
        return key if taken is None or taken.vacant else key.replace(".parquet", f"-{self._ledger.next_number}.parquet")

    def _twins(self, delivery: Delivery, standing: Succession) -> list[Delivery]:
        leaving = {delivery.id, *(d.id for d in standing.replaces)}
        return [d for d in self._by_content[delivery.raw.content] if d.status == "accepted" and d.id not in leaving]

    def draft(self, judgement: Judgement) -> None:
        ledger, delivery, converted = self._ledger, judgement.delivery, judgement.converted
        ledger.draft(judgement.event)
        if converted and converted.quarantine and judgement.event.status != "skipped":
            ledger.draft(Output(converted.quarantine, delivery.id, ledger.next_number))
        elif key := delivery.key_in("quarantine/"):
            self._workbench.vacate(key)
        if judgement.event.status != "accepted":
            return
        assert converted
        assert converted.bronze
        ledger.draft(Output(converted.bronze, delivery.id, ledger.next_number))
        for other in (*judgement.succession.replaces, *judgement.succession.closes):
            ledger.draft(Replaced(other.id, delivery.id))
            if key := other.key_in(bronze_folder(self._manifest)):
                self._workbench.vacate(key)


def _overruled(fact: Fact, who: str) -> Fact:
    return Fact.warned(fact.name, f"{fact.message}\nAccepted all the same by {who}.") if fact.policy else fact


def _verdict(facts: list[Fact], case: Case, *, is_copy: bool) -> Verdict:
    if any(fact.status == "fail" for fact in facts):
        return "rejected"
    if case.reading is None:
        return "waiting"
    if is_copy and case.reading.findings.rows_read and case.manifest.duplicates == "skip":
        return "skipped"
    return "accepted"
