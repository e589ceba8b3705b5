"""Which deliveries are due, and what has to be known of one before its file is read."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from landing import layout
from landing.bronze.eras import in_its_era
from landing.bronze.job import Job, TableJob
from landing.facts.inputs import SinceErasure
from landing.facts.versions import Family, Succession, succession
from landing.ledger import Decided, Delivery, DeliveryId, Judged, Ledger
from landing.manifest import Manifest, fold
from landing.pipeline.versions import Versions
from landing.raw.control_check import ControlCheck, ControlResult, controls_of
from landing.raw.prefixes import is_cut_from, starts_with
from landing.raw.store import is_intact
from landing.storage import Store

if TYPE_CHECKING:  # An idle run imports this module, and should not pay for pyarrow.
    from landing.bronze.overlap import Overlap
    from landing.bronze.tables import Tables


@dataclass(frozen=True)
class Decision:
    """A person's reason to judge deliveries again. Only a judgement that accepts one is recorded."""

    action: Literal["accept", "reload"]
    by: str
    reason: str
    os_user: str
    dry_run: bool = False

    def on(self, delivery: DeliveryId) -> Decided:
        return Decided(delivery, self.action, self.by, self.reason, self.os_user)


@dataclass
class LoadRequest:
    """Which source to load, under which manifests, and why."""

    source: str
    manifests: Mapping[str, Manifest]
    """Its own, and those of the sources that it references."""
    decision: Decision | None = None

    @cached_property
    def versions(self) -> Versions:
        return Versions(self.manifest)

    @property
    def manifest(self) -> Manifest:
        return self.manifests[self.source]

    @property
    def overruled_by(self) -> str:
        """The person who accepts the deliveries in spite of any failure of policy."""
        return self.decision.by if self.decision and self.decision.action == "accept" else ""

    def wants(self, chosen: Delivery, now: Delivery) -> bool:
        """Return whether a delivery is still to be judged. It may have changed since it was chosen."""
        if self.decision is None:
            return (now.status, now.judged_in) == (chosen.status, chosen.judged_in)
        if self.decision.action == "accept":
            return now.status not in ("accepted", "replaced", "purged")
        return now.status == "accepted" and now.manifest != self.manifest.digest


@dataclass(frozen=True)
class LoadPlan:
    delivery: Delivery
    manifest: Manifest
    """As it applies to the delivery's era."""
    control: ControlResult | None
    controls_seen: int
    succession: Succession
    acceptance: Judged | None
    """For a delivery that has rows in bronze already, the judgement that accepted it."""
    erasure: SinceErasure | None
    job: Job | None
    """None when the file is not to be read: it is empty, or its control file stands in the way."""

    def day_of(self, found: date | None) -> date | None:
        """Return its business date, given the one that was read now. An erased record may have had the latest."""
        name, erasure = self.manifest.business_date, self.erasure
        if not (name and erasure and erasure.before and erasure.manifest and erasure.manifest.business_date == name):
            return found
        recorded = None if self.manifest.column(name).origin else erasure.before.business_date
        return max(filter(None, (found, recorded)), default=None)


def due(ledger: Ledger, manifest: Manifest, *, but: Container[DeliveryId] = (), rehash: bool = True) -> list[Delivery]:
    """Return what a run has to judge: first what a new major version reads again, then open deliveries by name.

    Of one identity, new versions come first, then retries from the newest, which if it passes closes the older.
    Each waits for the next round of names, since a batch can hold only one of them.
    """
    index, refill = ledger.source(manifest.source), []
    if index.summary.accepted_majors.keys() - {manifest.major}:
        refill = [d for d in index.deliveries() if d.status == "accepted" and d.major != manifest.major]
    found = [
        d
        for d in index.open_deliveries()
        if d.id not in but
        and (_has_a_reason(ledger, d, manifest) or (rehash and d.raw_damaged and is_intact(ledger.store, d.raw)))
    ]
    rounds: Counter[str] = Counter()
    places = {}
    for delivery in [d for d in found if not d.judged_in] + [d for d in reversed(found) if d.judged_in]:
        identity = manifest.identity_of(delivery.id.file)
        places[delivery.id] = rounds[identity], delivery.id.file
        rounds[identity] += 1
    return [d for d in refill if d.id not in but] + sorted(found, key=lambda delivery: places[delivery.id])


def _has_a_reason(ledger: Ledger, delivery: Delivery, manifest: Manifest) -> bool:
    return (
        delivery.manifest != manifest.digest
        or delivery.needs_retry
        or delivery.controls_seen != len(controls_of(delivery, ledger.source(manifest.source), manifest))
        or (delivery.status == "waiting" and delivery.has_waited(manifest.wait, ledger.now()))
    )


def plan_load(
    ledger: Ledger, request: LoadRequest, delivery: Delivery, controls: ControlCheck, tables: "Tables"
) -> LoadPlan:
    """Hold a delivery against its control file and its other versions, and say where its rows would go."""
    manifest, index = in_its_era(request.manifest, delivery.id.file, delivery.landed_at), ledger.source(request.source)
    acceptance, is_overruled = ledger.acceptance(delivery), bool(request.overruled_by)
    seen = controls_of(delivery, index, manifest)[: acceptance.controls_seen if acceptance else None]
    control = controls.check(delivery, seen, ledger.now())
    if control and control.awaited and (acceptance or is_overruled):
        control = None if acceptance else replace(control, overdue=True)
    if acceptance:  # Its place among the other deliveries was settled then.
        standing = Succession(acceptance.fact("redelivery"))
    else:
        is_vouched_for = bool((control and not control.awaited) or manifest.format.trailer)
        standing = succession(_family(ledger, request, delivery, is_vouched_for), manifest, is_overruled=is_overruled)
    erasure = _since_erasure(ledger, delivery, acceptance, len(seen)) if delivery.erasures else None
    plan = LoadPlan(delivery, manifest, control, len(seen), standing, acceptance, erasure, None)
    if not delivery.size_bytes or (control and (control.fault or (control.awaited and not is_overruled))):
        return plan
    job = Job(
        delivery=delivery.id,
        parts=delivery.parts,
        tables=tuple(_table_job(ledger, plan, table, tables) for table in manifest.tables),
        manifest=manifest,
        batch_id=ledger.batch_id,
        loaded_at=ledger.now(),
        summed=summed_columns(control, manifest),
        keep_going=is_overruled or bool(acceptance and acceptance.overruled_by),
    )
    return replace(plan, job=job)


def _since_erasure(ledger: Ledger, delivery: Delivery, acceptance: Judged | None, controls_seen: int) -> SinceErasure:
    before = acceptance or (ledger.judgement(delivery.id, delivery.judged_in) if delivery.judged_in else None)
    manifest = ledger.manifests.get(delivery.id.source, before.manifest) if before else None
    return SinceErasure(delivery.rows.erased, before, manifest, bool(before and before.controls_seen == controls_seen))


def _table_job(ledger: Ledger, plan: LoadPlan, table: str, tables: "Tables") -> TableJob:
    """A delivery that has rows in bronze already is compared with those."""
    manifest, delivery = plan.manifest, plan.delivery
    folder = layout.bronze_folder(manifest.source, manifest.major, table)
    earlier_key = next(filter(None, (each.key_in(folder) for each in (delivery, *plan.succession.replaces))), None)
    key = tables.open_table(folder, manifest).key_for(delivery.id, earlier_key)
    if not plan.acceptance:
        return TableJob(table, key)
    before = ledger.manifests.get(manifest.source, plan.acceptance.manifest)
    compare_key = delivery.key_in(layout.bronze_folder(manifest.source, before.major, table))
    if before.major == manifest.major or not compare_key:
        return TableJob(table, key, compare_key)
    types = {column.name: column.parsed_type for column in before.tables[table].columns}
    unchanged = tuple(c.name for c in manifest.tables[table].columns if types.get(c.name) == c.parsed_type)
    return TableJob(table, key, compare_key, unchanged)


def _family(ledger: Ledger, request: LoadRequest, delivery: Delivery, is_vouched_for: bool) -> Family:
    """Find a delivery's other versions, and compare it with them: by their bytes, and with the last by its records."""
    lake, index, manifest = ledger.store, ledger.source(request.source), request.manifest
    versions = request.versions.of(index, delivery)
    at = [version.id for version in versions].index(delivery.id)
    earlier, later = versions[:at], versions[at + 1 :]
    starts = starts_with(lake, delivery.raw, {version.received for version in earlier})
    extended = {version.id for version in earlier if version.received in starts}
    last = [_last(earlier, "accepted"), _last(earlier, "accepted", "withdrawn")]
    if manifest.is_identified_by_content and request.versions.day_of(delivery):  # A cut can change its date.
        last.append(_last(index.versions(delivery.id.file)[: delivery.id.version - 1], "accepted"))
    cut, is_cut_in_mid_line = None, False
    for other in {each.id: each for each in last if each and each.id not in extended}.values():
        likeness = _likeness(lake, manifest, delivery, other)
        if likeness in ("cut", "shorter") and other.status == "accepted":
            cut, is_cut_in_mid_line = other, likeness == "cut"
        elif likeness in ("same", "longer") and (manifest.redelivery == "append" or other.status == "withdrawn"):
            extended.add(other.id)
    return Family(
        delivery,
        earlier,
        later,
        extended=[version for version in earlier if version.id in extended],
        cut_from=cut,
        is_cut_in_mid_line=is_cut_in_mid_line,
        is_vouched_for=is_vouched_for,
        other_snapshots=request.versions.other_snapshots(index, delivery),
        undated=request.versions.undated(ledger),
    )


def _last(versions: Sequence[Delivery], *statuses: str) -> Delivery | None:
    return next((version for version in reversed(versions) if version.status in statuses), None)


def _likeness(lake: Store, manifest: Manifest, delivery: Delivery, other: Delivery) -> "Overlap | None":
    from landing.bronze.overlap import overlap  # Only now, since it needs pyarrow.

    if is_cut_from(lake, delivery.raw, other.raw):
        return "cut"
    if other.status == "withdrawn":
        matters = other.rows.bronze > 0
    else:  # Under `hold`, another version of it in bronze needs a decision anyway.
        matters = manifest.redelivery != "hold" or manifest.is_identified_by_content
    return overlap(lake, manifest, delivery, other) if matters and delivery.size_bytes else None


def summed_columns(control: ControlResult | None, manifest: Manifest) -> frozenset[str]:
    """Return the columns whose totals the control file or the trailer gives."""
    wanted = set(map(fold, [*(control.totals if control else ()), *manifest.trailer_totals]))
    exact = (column for column in manifest.columns if column.kind in ("int", "decimal"))
    return frozenset(column.name for column in exact if wanted & set(map(fold, (column.name, *column.aliases))))
