"""The whole report as plain data. The JSON form is this; the HTML and Markdown forms only lay it out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime

from landing.facts.catalogue import DELIVERY_FACTS, SOURCE_FACTS
from landing.facts.outcome import Outcome, SourceOutcome, describe_deliveries, describe_source
from landing.ledger import DeliveryId, Ledger
from landing.manifest import Manifest
from landing.report.changes import manifest_changes
from landing.report.columns import empty_values, open_questions, personal_data
from landing.report.deliveries import tell_delivery, total
from landing.report.history import History, Json
from landing.report.period import Period
from landing.report.verdict import give_verdict, list_actions, list_warnings
from landing.version import VERSION


def build_model(ledger: Ledger, manifests: Mapping[str, Manifest], period: Period) -> Json:
    history = History(ledger, manifests)
    told = _tell_deliveries(ledger, manifests, period, history)
    listed = [delivery for delivery, in_period in told if in_period]
    status = Outcome(sources=[describe_source(ledger, each) for each in manifests.values()], head=ledger.state.head)
    sources = _tell_sources(ledger, manifests, status.sources, listed)
    actions = list_actions(sources, (each for each in told if each[0]["status"] in ("rejected", "waiting")))
    warnings, totals = list_warnings(sources, listed), total(listed)
    questions = [q for name, source in sources.items() for q in open_questions(manifests[name], source["empty_values"])]
    return status.to_json() | {
        "deliveries": listed,
        "sources": [_with_verdict(source, actions, warnings, questions) for source in sources.values()],
        "verdict": give_verdict(totals, actions, warnings, questions),
        "totals": totals,
        "actions": actions,
        "warnings": warnings,
        "open_questions": questions,
        "decisions": _decisions(ledger, history, period),
        "manifest_changes": _changes(ledger, manifests, history, listed, period),
        **_about(ledger, manifests, period),
    }


def _about(ledger: Ledger, manifests: Mapping[str, Manifest], period: Period) -> Json:
    return {
        "generated_at": ledger.clock().isoformat(),
        "generated_by": f"landing {VERSION}",
        "period": {"since": _text(period.since), "until": _text(period.until), "label": str(period)},
        "sources_not_covered": sorted(ledger.state.sources.keys() - manifests.keys()),
        "ledger_records": ledger.state.number,
        "glossary": DELIVERY_FACTS | SOURCE_FACTS,
    }


def _text(day: date | None) -> str | None:
    return day.isoformat() if day else None


def _tell_deliveries(
    ledger: Ledger, manifests: Mapping[str, Manifest], period: Period, history: History
) -> list[tuple[Json, bool]]:
    """Those in the period and those still open, each with whether it is in the period."""
    known = (delivery for source in manifests for delivery in ledger.state.of(source).deliveries)
    told = []
    for outcome in describe_deliveries(ledger, (d for d in known if d.is_open or d.day in period)):
        assert outcome.version
        delivery = ledger.state.delivery(DeliveryId(outcome.source, outcome.file, outcome.version))
        told.append((tell_delivery(delivery, outcome, history), delivery.day in period))
    return told


def _tell_sources(
    ledger: Ledger, manifests: Mapping[str, Manifest], outcomes: Sequence[SourceOutcome], listed: Sequence[Json]
) -> dict[str, Json]:
    by_source = defaultdict(list)
    for delivery in listed:
        by_source[delivery["source"]].append(delivery)
    return {o.source: _tell_source(ledger, manifests[o.source], o, by_source[o.source]) for o in outcomes}


def _tell_source(ledger: Ledger, manifest: Manifest, outcome: SourceOutcome, listed: Sequence[Json]) -> Json:
    return outcome.to_json() | {
        "ok": outcome.ok,
        "owner": manifest.owner,
        "description": manifest.description,
        "files": manifest.files,
        "schema_version": manifest.version,
        "totals": total(listed),
        "deliveries_outside_period": len(ledger.state.of(manifest.source).deliveries) - len(listed),
        "empty_values": empty_values(ledger, manifest, listed),
        "personal_data": personal_data(manifest),
    }


def _with_verdict(source: Json, *findings: Sequence[Json]) -> Json:
    own = ([entry for entry in each if entry["source"] == source["source"]] for each in findings)
    return source | {"verdict": give_verdict(source["totals"], *own)}


def _decisions(ledger: Ledger, history: History, period: Period) -> list[Json]:
    """Those made in the period, or about one of its deliveries. Oldest first."""
    found = [
        decision
        for delivery, decisions in history.decisions.items()
        for decision in decisions
        if ledger.state.delivery(delivery).day in period or _day(decision["at"]) in period
    ]
    return sorted(found, key=lambda decision: datetime.fromisoformat(decision["at"]))


def _changes(
    ledger: Ledger, manifests: Mapping[str, Manifest], history: History, listed: Sequence[Json], period: Period
) -> list[Json]:
    """The manifests that came into use in the period or judged one of its deliveries, then edits not yet used."""
    seals = {delivery["manifest_sha256"] for delivery in listed}
    changes = [change for manifest in manifests.values() for change in manifest_changes(ledger, manifest, history)]
    used = sorted((c for c in changes if c["first_used_at"]), key=lambda c: datetime.fromisoformat(c["first_used_at"]))
    bearing = [c for c in used if _day(c["first_used_at"]) in period or c["manifest_sha256"] in seals]
    return bearing + [change for change in changes if not change["first_used_at"]]


def _day(moment: str) -> date:
    return datetime.fromisoformat(moment).astimezone(UTC).date()
