"""Facts as asset checks on bronze: one result per fact and run, however many deliveries there were."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields

import dagster as dg

from landing import Manifest, Outcome
from landing.facts.catalogue import DELIVERY_FACTS, SOURCE_FACTS
from landing.facts.outcome import DeliveryOutcome
from landing.facts.wording import LISTED, count
from landing.ledger import Fact
from landing.pipeline.pending import Standing

GATE = "no_open_rejection"
_CLAIMS = {GATE: "No delivery is rejected and still unsettled.", **DELIVERY_FACTS, **SOURCE_FACTS}
_WORST_FIRST = {"fail": "failed", "warn": "warned", "pass": "passed", "skip": "skipped"}
_MESSAGE_CHARACTERS = 4_000


@dataclass(frozen=True)
class _Finding:
    file: str
    status: str
    message: str


def check_names(manifest: Manifest) -> list[str]:
    """Dagster has no result for "not declared", so such a fact has no check, and cannot be taken for a pass."""
    declared = {
        "constraints": any(column.has_constraints for column in manifest.columns),
        "pii_intact": any(column.pii and not column.masked for column in manifest.columns),
        "unique": manifest.keys,
        "references": manifest.parents,
        "rules": manifest.rules,
        "completeness": any(column.min_complete is not None for column in manifest.columns),
        "sequence": manifest.sequence,
        "near_duplicates": manifest.near_duplicates,
        "freshness": manifest.freshness,
        "calendar": manifest.expect,
    }
    return [name for name in _CLAIMS if declared.get(name, True)]


def check_specs(bronze: dg.AssetKey, manifest: Manifest) -> list[dg.AssetCheckSpec]:
    """A delivery's failing fact blocks through the gate, since automation takes a blocking check's WARN for a stop."""
    blocking = {GATE, *filter(manifest.blocks, SOURCE_FACTS)}
    return [
        dg.AssetCheckSpec(name, asset=bronze, description=_CLAIMS[name], blocking=name in blocking)
        for name in check_names(manifest)
    ]


def check_results(bronze: dg.AssetKey, standing: Standing, handled: Outcome) -> Iterator[dg.AssetCheckResult]:
    deliveries = _of_interest(standing, handled)
    yield _gate(bronze, deliveries)
    for name in DELIVERY_FACTS:
        findings = [_finding(d, fact) for d in deliveries for fact in d.facts if fact.name == name]
        yield _result(bronze, name, findings, _tally(findings))
    for fact in standing.source.facts:
        finding = _Finding(standing.manifest.files, fact.status, fact.message)
        yield _result(bronze, fact.name, [finding], f"The source as a whole: {_WORST_FIRST[fact.status]}.")


def blockers(standing: Standing) -> list[str]:
    """Why nothing downstream may run, in the facts' own words."""
    said = [f"{finding.file}: {finding.message}" for finding in _rejections(standing.current)]
    return said + [f"{fact.name}: {fact.message}" for fact in standing.source.facts if fact.status == "fail"]


def _of_interest(standing: Standing, handled: Outcome) -> list[DeliveryOutcome]:
    """Those handled and those open. Also the last accepted one, or an idle run would wipe its warnings."""
    settled = [d for d in handled.deliveries if d.status in ("accepted", "skipped")]
    chosen = {(d.file, d.version): d for d in (*settled, *standing.current)}
    return [chosen[name] for name in sorted(chosen)]


def _gate(bronze: dg.AssetKey, deliveries: Sequence[DeliveryOutcome]) -> dg.AssetCheckResult:
    findings = _rejections(deliveries)
    return _result(bronze, GATE, findings, f"{count(len(findings), 'rejection is', 'rejections are')} open.")


def _rejections(deliveries: Sequence[DeliveryOutcome]) -> list[_Finding]:
    return [
        _Finding(_name(d), "fail", "\n".join(f"[{f.name}] {f.message}" for f in d.facts if f.status == "fail"))
        for d in deliveries
        if d.status == "rejected"
    ]


def _finding(delivery: DeliveryOutcome, fact: Fact) -> _Finding:
    """Only a rejection blocks: a failure that was overridden, or is still awaited, is a warning."""
    settled = fact.status == "fail" and delivery.status != "rejected"
    return _Finding(_name(delivery), "warn" if settled else fact.status, fact.message)


def _name(delivery: DeliveryOutcome) -> str:
    return delivery.file if delivery.version == 1 else f"{delivery.file} (version {delivery.version})"


def _result(bronze: dg.AssetKey, name: str, findings: Sequence[_Finding], summary: str) -> dg.AssetCheckResult:
    worst = _worst(findings)
    troubles = [finding for status in ("fail", "warn") for finding in findings if finding.status == status]
    return dg.AssetCheckResult(
        asset_key=bronze,
        check_name=name,
        passed=not troubles,
        severity=dg.AssetCheckSeverity.WARN if worst == "warn" else dg.AssetCheckSeverity.ERROR,
        description=summary,
        metadata=_metadata(troubles or [finding for finding in findings if finding.status == worst][-1:]),
    )


def _worst(findings: Sequence[_Finding]) -> str:
    return min((finding.status for finding in findings), key=[*_WORST_FIRST].index, default="skip")


def _tally(findings: Sequence[_Finding]) -> str:
    counts = Counter(finding.status for finding in findings)
    said = ", ".join(f"{counts[status]:,} {word}" for status, word in _WORST_FIRST.items() if counts[status])
    return f"Of {count(len(findings), 'delivery', 'deliveries')}: {said}." if findings else "No delivery to judge."


def _metadata(findings: Sequence[_Finding]) -> dict[str, dg.TableMetadataValue | str]:
    """A table and not Markdown, so that a supplier's file names and cells are never rendered."""
    if not findings:
        return {}
    records = [dg.TableRecord(asdict(f) | {"message": _shortened(f.message)}) for f in findings[:LISTED]]
    schema = dg.TableSchema([dg.TableColumn(field.name) for field in fields(_Finding)])
    more = {"left_off": f"{len(findings) - LISTED:,} more. `landing status` lists all."}
    return {"findings": dg.MetadataValue.table(records, schema), **(more if len(findings) > LISTED else {})}


def _shortened(message: str) -> str:
    if len(message) <= _MESSAGE_CHARACTERS:
        return message
    return f"{message[:_MESSAGE_CHARACTERS]}… `landing status` has the rest."
