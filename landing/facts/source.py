"""Facts about a source as a whole. They are judged when asked for, and never recorded."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from landing.facts.inputs import SourceInput
from landing.facts.wording import count, lines, names
from landing.ledger import Delivery, Fact, SourceIndex
from landing.ledger.deletions import Deletions, read_deletions
from landing.ledger.state import Days
from landing.manifest import Manifest
from landing.manifest.scalars import spell_duration

AHEAD = timedelta(days=1)
"""A time further in the future than this is a plan, a placeholder or a wrong clock, and proves nothing."""


def usable(source: SourceInput) -> Fact:
    if source.unusable:
        return Fact.failed("usable", source.unusable)
    if source.is_stand_in:
        return Fact.skipped("usable", "The source has no manifest any more, so nothing new is landed.")
    return Fact.passed("usable", f"Version {source.manifest.version} of the manifest can be used.")


def intact(source: SourceInput) -> Fact:
    if source.damage:
        return Fact.failed("intact", lines(source.damage))
    last_removal = source.index.summary.last_removal
    deletions = read_deletions(source.ledger.store, source.index.source) if last_removal else Deletions()
    if deletions.record < last_removal:
        return Fact.warned(
            "intact", "What was purged or erased may not all be deleted yet. The next run finishes that."
        )
    if remains := deletions.remains:
        return Fact.warned("intact", f"{lines(remains)}\nIt was purged or erased, and each run tries to delete it.")
    return Fact.passed("intact", "Bronze agrees with the ledger by name and size. `landing verify` checks the bytes.")


def arrived(source: SourceInput) -> Fact:
    if deliveries := source.index.summary.deliveries:
        last = f"{source.index.numbered(deliveries - 1).landed_at:%Y-%m-%d %H:%M} UTC"
        return Fact.passed("arrived", f"{count(deliveries, 'delivery', 'deliveries')}, the last on {last}.")
    if source.is_stand_in:
        return Fact.skipped("arrived", "Not reached.")
    message = f"Nothing that matches {source.manifest.files} has come. Check `files` and the inbox."
    return Fact.warned("arrived", message)


def unclaimed(source: SourceInput) -> Fact:
    if source.is_stand_in:
        return Fact.skipped("unclaimed", "Not reached.")
    if source.unclaimed:
        message = f"The last run left {names(source.unclaimed, 10)} in the inbox, which no manifest matches."
        return Fact.warned("unclaimed", f"{message} Rename or remove such files, or widen `files`.")
    return Fact.passed("unclaimed", "The last run saw no stray file among this source's own.")


def newest_accepted(index: SourceIndex, now: datetime) -> Delivery | None:
    """Return the accepted delivery that landed last, passing over any that a wrong clock put in the future."""
    accepted = (delivery for delivery in index.deliveries(newest_first=True) if delivery.status == "accepted")
    return next((delivery for delivery in accepted if delivery.landed_at <= now + AHEAD), None)


def freshness(source: SourceInput) -> Fact:
    manifest, summary, now = source.manifest, source.index.summary, source.ledger.now()
    assert manifest.freshness
    within, column = manifest.freshness.within, manifest.freshness.column
    limit = f"`freshness` is {spell_duration(within)}"
    if "accepted" not in summary.statuses:
        return Fact.failed("freshness", f"No delivery has been accepted, and {limit}.")
    zone = ZoneInfo(manifest.expect.timezone if manifest.expect else "UTC")
    if column:
        if source.damage:
            return Fact.skipped("freshness", "Not reached: bronze is not intact.")
        from landing.facts.recency import has_value_between

        fresh = has_value_between(source, column, (now - within).astimezone(zone), (now + AHEAD).astimezone(zone))
        message = f"Bronze has {'a' if fresh else 'no'} value of {column} that is recent enough"
    elif summary.accepted_days.business_dates:
        days = [day for day in summary.accepted_days.business_dates if day <= (now + AHEAD).astimezone(zone).date()]
        fresh = max(days, default=date.min) >= (now - within).astimezone(zone).date()
        message = f"The latest business date is {max(days)}" if days else "Every business date is in the future"
    elif newest := newest_accepted(source.index, now):
        age = max(now - newest.landed_at, timedelta())
        fresh, message = age <= within, f"The newest accepted delivery came {spell_duration(age)} ago"
    else:
        fresh, message = False, "Every accepted delivery landed by a clock that was more than a day ahead"
    if fresh:
        return Fact.passed("freshness", f"{message}, and {limit}.")
    return Fact.failed("freshness", f"{message}, and {limit}. Ask the supplier for a newer file.")


def calendar_days(days: Days, manifest: Manifest) -> set[date]:
    """Return the days that some deliveries stand for on the calendar."""
    assert manifest.expect
    return set(days.business_dates if manifest.business_date else map(manifest.expect.day_of, days.landing_times))


def missing_days(index: SourceIndex, manifest: Manifest, now: datetime) -> list[date]:
    """Return the days that are expected, past their deadline, not waived, and have no accepted delivery."""
    if manifest.expect is None:
        return []
    received = calendar_days(index.summary.accepted_days, manifest) | calendar_days(index.summary.purged_days, manifest)
    first = min(received | calendar_days(index.summary.unloaded_days, manifest), default=date.max)
    settled = received | set(index.summary.waived)
    return [day for day in manifest.expect.due(first, now) if day not in settled]


def calendar(source: SourceInput) -> Fact:
    assert source.manifest.expect
    if missing := missing_days(source.index, source.manifest, source.ledger.now()):
        message = f"No accepted delivery for {names([*map(str, reversed(missing))])}."
        remedy = "Ask the supplier, or record with `landing waive` that none will come."
        return Fact.failed("calendar", f"{message} {remedy}")
    if source.manifest.expect.since is None and not source.index.summary.deliveries:
        return Fact.skipped("calendar", "It starts with the first delivery, or at `expect.since`.")
    return Fact.passed("calendar", "Every day that is due has had an accepted delivery or is waived.")
