"""The sensor: one run for each source that has work or has changed, and after those one for the report."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta

import dagster as dg

from dagster_defs.manifests import Shape, pinned_and_shown
from dagster_defs.report import REPORT
from dagster_defs.runs import CAUSE, STANDING, LastRun
from dagster_defs.specs import asset_keys
from landing import LandingError, Project
from landing.facts.wording import names
from landing.pipeline.pending import Pending, digest_of

LONGEST_TURN = timedelta(minutes=15)
"""How long a run lets others go first, so that a source that is always busy starves nothing."""
_REPORT = REPORT.to_user_string()  # No source has a `/` in its name.


def arrivals_sensor(job: str, shape: Shape, interval_seconds: int) -> dg.SensorDefinition:
    @dg.sensor(job_name=job, minimum_interval_seconds=interval_seconds, default_status=dg.DefaultSensorStatus.RUNNING)
    def landing_arrivals(context: dg.SensorEvaluationContext, landing: dg.ResourceParam[Project]) -> dg.SensorResult:
        """Starts a source's run when files arrive, its manifest changes or the command line has changed it."""
        try:
            pending = pinned_and_shown(landing, shape, context.instance).pending()
        except LandingError as error:
            raise dg.Failure(str(error)) from None
        tick = _Tick(context, landing.lake.location)
        requests = [*tick.requests({source: found for source, found in pending.items() if source in shape})]
        return dg.SensorResult(requests, None if requests else tick.skip_reason(), json.dumps(tick.waiting))

    return landing_arrivals


def _now() -> datetime:
    return datetime.now(UTC)


class _Tick:
    def __init__(self, context: dg.SensorEvaluationContext, lake: str) -> None:
        self._context, self._lake, self._now = context, lake, _now()
        self._waited: dict[str, float] = json.loads(context.cursor or "{}")
        self.waiting: dict[str, float] = {}
        """Since when each has let others go first. This is all that the cursor holds."""
        self._busy: list[str] = []
        self._resting: list[str] = []

    def requests(self, pending: Mapping[str, Pending]) -> Iterator[dg.RunRequest]:
        """Referenced sources come first, and load first, or `references` would miss what came in the same drop."""
        last_runs = {source: self._last_run(source) for source in pending}
        for source, found in pending.items():
            last, standing = last_runs[source], found.standing
            if last.is_under_way:
                self._busy.append(source)
            elif found.work or last.tags.get(STANDING) != standing.digest:
                cause = digest_of([standing.digest, *sorted(found.work.items())])
                if self._may_start(source, last, cause, after=standing.manifest.parents if found.work else []):
                    self._context.log.info(f"{source}: {names([*found.work]) or 'its checks are out of date'}.")
                    yield last.next(cause, asset_keys(source))
        yield from self._report(last_runs)

    def _report(self, last_runs: Mapping[str, LastRun]) -> Iterator[dg.RunRequest]:
        """After any run of a source, however that ended."""
        cause = digest_of((last.run.run_id, last.run.is_finished) for last in last_runs.values() if last.run)
        last = self._last_run(_REPORT)
        is_written = last.run and last.run.is_success and last.tags.get(CAUSE) == cause
        if not is_written and not last.is_under_way and self._may_start(_REPORT, last, cause, after=[*last_runs]):
            yield last.next(cause, [REPORT])

    def _may_start(self, subject: str, last: LastRun, cause: str, after: list[str]) -> bool:
        if last.is_resting(cause):
            self._resting.append(subject)
            return False
        is_behind = not set(after).isdisjoint(self._busy)
        self._busy.append(subject)
        since = self._waited.get(subject, self._now.timestamp())
        if is_behind and self._now.timestamp() - since < LONGEST_TURN.total_seconds():
            self.waiting[subject] = since
        return subject not in self.waiting

    def _last_run(self, subject: str) -> LastRun:
        return LastRun(self._context.instance, self._lake, subject, self._now)

    def skip_reason(self) -> str:
        said = {"Running or next in turn": self._busy, "To be tried again after a pause": self._resting}
        return " ".join(f"{label}: {names(found)}." for label, found in said.items() if found) or "Nothing is new."
