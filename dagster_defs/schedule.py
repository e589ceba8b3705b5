"""The periodic check: a run for each source that time alone has made late, or no longer late."""

from datetime import UTC, datetime

import dagster as dg

from dagster_defs.manifests import Shape
from dagster_defs.runs import LATENESS, LastRun
from dagster_defs.specs import asset_keys
from landing import LandingError, Project
from landing.pipeline.pending import Standing


def lateness_schedule(job: str, shape: Shape, cron: str) -> dg.ScheduleDefinition:
    @dg.schedule(cron, job_name=job, execution_timezone="UTC", default_status=dg.DefaultScheduleStatus.RUNNING)
    def landing_lateness(
        context: dg.ScheduleEvaluationContext, landing: dg.ResourceParam[Project]
    ) -> list[dg.RunRequest] | dg.SkipReason:
        """Starts a source's run when it goes stale, misses a day or has waited too long for a control file."""
        requests, now = [], datetime.now(UTC)
        try:
            for source, standing in landing.standing().items():
                last = LastRun(context.instance, landing.lake.location, source, now)
                if source in shape and _has_changed(standing, last):
                    requests.append(last.next(standing.lateness, asset_keys(source)))
        except LandingError as error:
            raise dg.Failure(str(error)) from None
        return requests or dg.SkipReason("Nothing has become late.")

    return landing_lateness


def _has_changed(standing: Standing, last: LastRun) -> bool:
    """A run that did not get to its end is the sensor's to repeat."""
    if last.run and LATENESS not in last.tags:
        return False
    try:
        return last.tags.get(LATENESS) != standing.lateness
    except LandingError:
        return True  # Its run says why, and the other sources are still looked at.
