"""Getting a delivery ready to be judged: its control file, its other versions, and one pass over its rows."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date

from landing.bronze.layout import bronze_folder, file_name
from landing.bronze.origins import origin_day
from landing.facts.case import Case, Controlled
from landing.facts.findings import Reading
from landing.facts.versions import Succession, succession
from landing.ledger import Delivery, Judged, Ledger
from landing.manifest import Manifest, fold
from landing.pipeline.controls import ControlCheck, controls_of
from landing.pipeline.job import Converted, Job
from landing.raw.prefixes import cut_from, starts_with


@dataclass
class Docket:
    delivery: Delivery
    control: Controlled | None
    controls_seen: int
    standing: Succession
    before: Judged | None
    """For a delivery that has rows in bronze already, the judgement that accepted it."""
    job: Job | None
    """None when the file is not to be read."""
    converted: Converted | None = None

    @property
    def reading(self) -> Reading | None:
        return self.converted.reading if self.converted else None

    def case(self, manifest: Manifest) -> Case:
        return Case(manifest, self.delivery.raw, self.control, self.reading)


def business_date(manifest: Manifest, file: str, reading: Reading | None) -> date | None:
    if manifest.business_date and manifest.column(manifest.business_date).origin:
        return origin_day(manifest, file, reading.layout.preamble if reading else {})
    return reading.findings.latest_day if reading else None


def summed_columns(control: Controlled | None, manifest: Manifest) -> frozenset[str]:
    wanted = set(map(fold, [*(control.totals if control else ()), *manifest.trailer_totals]))
    exact = (column for column in manifest.columns if column.kind in ("int", "decimal"))
    return frozenset(column.name for column in exact if wanted & set(map(fold, (column.name, *column.aliases))))


class Clerk:
    def __init__(self, ledger: Ledger, manifest: Manifest) -> None:
        self._ledger, self._manifest, self._source = ledger, manifest, ledger.state.of(manifest.source)
        self._controls = ControlCheck(ledger.store, manifest)
        self._versions = defaultdict(list)
        for delivery in self._source.deliveries:
            self._versions[manifest.identity_of(delivery.id.file)].append(delivery)

    def docket(self, delivery: Delivery, *, overruled: bool, compare: bool) -> Docket:
        ledger, manifest = self._ledger, self._manifest
        before = ledger.acceptance(delivery)
        controls = controls_of(delivery, self._source, manifest)[: before.controls_seen if before else None]
        control = self._controls.check(delivery, controls, ledger.clock())
        if control and control.awaited and (before or overruled):
            control = None if before else replace(control, overdue=True)
        # For one that is in bronze already, its place among the other deliveries was settled then.
        standing = Succession(before.fact("redelivery"), (), ()) if before else self._standing(delivery)
        job = None
        if delivery.raw.content.size_bytes and not (control and (control.fault or (control.awaited and not overruled))):
            job = Job(
                delivery=delivery.id,
                raw=delivery.raw,
                manifest=manifest,
                bronze_key=self._bronze_key(delivery, standing),
                batch_id=ledger.batch_id,
                loaded_at=ledger.clock(),
                summed=summed_columns(control, manifest),
                keep_going=overruled or bool(before and before.overruled_by),
                compare_key=delivery.bronze_key if compare else None,
            )
        return Docket(delivery, control, len(controls), standing, before, job)

    def _standing(self, delivery: Delivery) -> Succession:
        manifest = self._manifest
        versions = self._versions[manifest.identity_of(delivery.id.file)]
        at = next(index for index, version in enumerate(versions) if version is delivery)
        starts = starts_with(self._ledger.store, delivery.raw, {version.raw.content for version in versions[:at]})
        in_bronze = [version.raw for version in versions[:at] if version.status == "accepted"]
        cut = cut_from(self._ledger.store, delivery.raw, in_bronze[-1:])
        return succession(versions[:at], delivery, versions[at + 1 :], starts, cut, manifest, bronze_folder(manifest))

    def _bronze_key(self, delivery: Delivery, standing: Succession) -> str:
        """A replacement takes its predecessor's key, so that readers see one or the other and never both.

        In a Delta table the log sees to that, and no file is ever written over.
        """
        folder = bronze_folder(self._manifest)
        key = folder + file_name(delivery.id)
        taken = self._ledger.state.published.get(key)
        if self._manifest.bronze == "parquet":
            if held := next(filter(None, (d.key_in(folder) for d in (delivery, *standing.replaces))), None):
                return held
            if taken and taken.vacant:
                return key
        return key.removesuffix(".parquet") + f"-{self._ledger.batch_id}.parquet" if taken else key
