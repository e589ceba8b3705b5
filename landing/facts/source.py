"""Facts about a source as a whole. They are judged when asked for, and never recorded."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from landing.facts.catalogue import with_severity
from landing.facts.wording import count, names
from landing.ledger import Delivery, Fact, Ledger
from landing.manifest import Manifest
from landing.manifest.scalars import spell_duration


def source_facts(ledger: Ledger, manifest: Manifest) -> tuple[Fact, ...]:
    judges: tuple[Callable[[Ledger, Manifest], Fact], ...] = (arrived, freshness, calendar)
    return tuple(with_severity(judge(ledger, manifest), manifest) for judge in judges)


def _accepted(ledger: Ledger, manifest: Manifest) -> list[Delivery]:
    return [delivery for delivery in ledger.state.of(manifest.source).deliveries if delivery.status == "accepted"]


def arrived(ledger: Ledger, manifest: Manifest) -> Fact:
    if deliveries := ledger.state.of(manifest.source).deliveries:
        last = f"{deliveries[-1].landed_at:%Y-%m-%d %H:%M} UTC"
        return Fact.passed("arrived", f"{count(len(deliveries), 'delivery', 'deliveries')}, the last on {last}.")
    return Fact.warned("arrived", f"Nothing that matches {manifest.files} has come. Check `files` and the inbox.")


def freshness(ledger: Ledger, manifest: Manifest) -> Fact:
    if manifest.freshness is None:
        return Fact.skipped("freshness", "Not declared.")
    now, within, column = ledger.clock(), manifest.freshness.within, manifest.freshness.column
    limit, deliveries = f"`freshness` is {spell_duration(within)}", _accepted(ledger, manifest)
    if not deliveries:
        return Fact.failed("freshness", f"No delivery has been accepted, and {limit}.")
    zone = ZoneInfo(manifest.expect.timezone if manifest.expect else "UTC")
    if column:
        from landing.facts.recency import has_value_since

        fresh = has_value_since(ledger, deliveries, column, now - within, zone)
        said = f"Bronze has {'a' if fresh else 'no'} value of {column} that is recent enough"
    elif days := [delivery.business_date for delivery in deliveries if delivery.business_date]:
        days = [day for day in days if day <= now.astimezone(zone).date() + timedelta(days=1)]  # Others prove nothing.
        fresh = max(days, default=date.min) >= (now - within).astimezone(zone).date()
        said = f"The latest business date is {max(days)}" if days else "Every business date is in the future"
    else:
        age = now - max(delivery.landed_at for delivery in deliveries)
        fresh, said = age <= within, f"The newest accepted delivery came {spell_duration(max(age, timedelta()))} ago"
    if fresh:
        return Fact.passed("freshness", f"{said}, and {limit}.")
    return Fact.failed("freshness", f"{said}, and {limit}. Ask the supplier for a newer file.")


def received_days(deliveries: Iterable[Delivery], manifest: Manifest) -> set[date]:
    """The days that these deliveries stand for on the calendar."""
    assert manifest.expect
    if manifest.business_date:
        return {delivery.business_date for delivery in deliveries if delivery.business_date}
    return {manifest.expect.day_of(delivery.landed_at) for delivery in deliveries}


def missing_days(ledger: Ledger, manifest: Manifest) -> list[date]:
    """Expected, past their deadline, not waived, and with no accepted delivery."""
    if manifest.expect is None:
        return []
    source, received = ledger.state.of(manifest.source), received_days(_accepted(ledger, manifest), manifest)
    first = min(
        received_days((d for d in source.deliveries if d.status not in ("withdrawn", "replaced")), manifest),
        default=date.max,
    )
    settled = received | set(source.waived)
    return [day for day in manifest.expect.due(first, ledger.clock()) if day not in settled]


def calendar(ledger: Ledger, manifest: Manifest) -> Fact:
    if manifest.expect is None:
        return Fact.skipped("calendar", "Not declared.")
    if missing := missing_days(ledger, manifest):
        said = f"No accepted delivery for {names([*map(str, reversed(missing))])}."
        return Fact.failed("calendar", f"{said} Ask the supplier, or record with `landing waive` that none will come.")
    if manifest.expect.since is None and not ledger.state.of(manifest.source).deliveries:
        return Fact.skipped("calendar", "It starts with the first delivery, or at `expect.since`.")
    return Fact.passed("calendar", "Every day that is due has an accepted delivery or is waived.")
