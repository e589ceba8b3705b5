"""`landing verify` as a check of the ledger asset, with a schedule, and a sensor that notices a repair."""

from contextlib import suppress
from importlib.metadata import version
from typing import Literal

import dagster as dg

from dagster_defs.damage import VERIFIED, damage_metadata, last_metadata, state_of
from dagster_defs.findings import Finding, result
from dagster_defs.links import for_rebuilding, job_name
from dagster_defs.lost_runs import was_lost
from dagster_defs.observations import LEDGER, last_head
from landing import LandingError, Project
from landing.scheduling import LISTED, count, explain, lake_exists, source_of

Depth = Literal["quick", "full", "deep"]
_JOB = job_name("verify")
_COMPARED = "compared"
_ADVICE = "Once a file below is repaired, this check runs again by itself."


def verified_check(depth: Depth) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=LEDGER, name=VERIFIED.name)
    def verified(context: dg.AssetCheckExecutionContext, landing: dg.ResourceParam[Project]) -> dg.AssetCheckResult:
        """When `landing verify` last ran, the ledger's chain was whole and raw and bronze were as it records."""
        findings, description, compared = _verify(context.instance, landing, depth)
        found = result(VERIFIED, findings, description, "landing verify")
        state = {} if found.passed else {"state": state_of(landing, (each.file for each in findings[:LISTED]))}
        return found.with_metadata({**found.metadata, **state, **compared, **damage_metadata(landing, findings)})

    return verified


def _verify(
    instance: dg.DagsterInstance, project: Project, depth: Depth
) -> tuple[list[Finding], str, dict[str, dg.JsonMetadataValue]]:
    """Return the findings, their description, and the metadata that tells the next deep check where to begin."""
    head, since = last_head(instance, project), _last_compared(instance, project) if depth == "deep" else None
    try:
        # Earlier cells stay right while their bytes stay the same, so every byte is checked in any case.
        found = project.verify(depth="full" if since else depth, head=head.digest if head else None)
        last = project.verify(depth="deep", since=since) if since and found.ok else found
    except Exception as error:
        with suppress(LandingError):
            if not head and not lake_exists(project):
                return (
                    [Finding("lake.json", "warn", "There is no lake yet. The first run makes it.")],
                    "Not judged.",
                    {},
                )
        message = f"{explain(error)} `landing doctor` tests the lake."
        return [Finding("lake.json", "fail", message)], "The lake could not be verified.", {}
    checked = f"Checked {count(found.records, 'record')} and {count(found.files, 'file')}, at the depth `{depth}`"
    if last.ok:
        checked += f", comparing cells only since the head `{since}`" if since else ""
        reached = {
            "lake": project.lake.location,
            "release": version("landing"),
            "head": since if last.pending else last.head,
        }
        compared = {_COMPARED: dg.MetadataValue.json(reached)} if depth == "deep" else {}
        return [], f"{checked}: intact. The head is `{last.head}`.", compared
    findings = [Finding(problem.path, "fail", f"It {problem.message}.") for problem in last.problems]
    damaged = {source_of(problem.path) for problem in last.problems if "landing rebuild" in problem.message}
    return findings, f"{checked}: {count(len(findings), 'problem')}. {_ADVICE}{for_rebuilding(sorted(damaged))}", {}


def _last_compared(instance: dg.DagsterInstance, project: Project) -> str | None:
    """Return the head up to which this release has compared every cell, if the last verification passed."""
    kept = last_metadata(instance).get(_COMPARED)
    is_the_same = kept and (kept.value["lake"], kept.value["release"]) == (project.lake.location, version("landing"))
    return kept.value["head"] or None if kept and is_the_same else None


def _occasion(instance: dg.DagsterInstance, project: Project) -> str | None:
    """Return a key for a verification that should not wait for the schedule. Dagster ticks a check that never ran."""
    record = instance.get_latest_asset_check_evaluation_record(VERIFIED)
    if record is None:
        head = last_head(instance, project)
        return head and f"first, at {head.digest}"
    metadata = getattr(record.evaluation, "metadata", None)
    if metadata is None:
        run = instance.get_run_by_id(record.run_id)
        return record.run_id if run and was_lost(run) else None
    files = (row.data["file"] for row in metadata["findings"].records) if "state" in metadata else None
    return record.run_id if files and state_of(project, files) != metadata["state"].value else None


def verify_definitions(depth: Depth, cron: str, sensor_seconds: int) -> dg.Definitions:
    job = dg.define_asset_job(
        _JOB,
        dg.AssetSelection.checks(VERIFIED),
        description="Hold every file of the lake against the ledger. It writes nothing.",
        executor_def=dg.in_process_executor,
    )
    schedule = dg.ScheduleDefinition(
        "landing_verification",
        job_name=_JOB,
        cron_schedule=cron,
        execution_timezone="UTC",
        description="Verifies the lake, as the check `verified` of `landing/ledger`.",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )

    @dg.sensor(
        job_name=_JOB, minimum_interval_seconds=2 * sensor_seconds, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def landing_repairs(
        context: dg.SensorEvaluationContext, landing: dg.ResourceParam[Project]
    ) -> dg.RunRequest | dg.SkipReason:
        """Verifies a lake for the first time, and again when a file that failed verification has changed."""
        occasion = _occasion(context.instance, landing)
        return dg.RunRequest(run_key=occasion) if occasion else dg.SkipReason("The last verification stands.")

    return dg.Definitions(
        asset_checks=[verified_check(depth)], jobs=[job], schedules=[schedule], sensors=[landing_repairs]
    )
