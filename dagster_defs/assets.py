"""A source's raw and bronze assets, and their checks, as one step.

As two steps, Dagster would skip bronze whenever raw had nothing new, and with it every retry and the gate.
"""

from collections.abc import Iterator

import dagster as dg
import xxhash

from dagster_defs.checks import blockers, check_results, check_specs
from dagster_defs.contents import bronze_contents, is_news, raw_contents
from dagster_defs.failures import explained, retry_if_allowed
from dagster_defs.runs import note_shown
from dagster_defs.specs import asset_keys, bronze_spec, raw_spec
from landing import Manifest, Outcome, Project
from landing.facts.wording import lines
from landing.pipeline.pending import Standing

Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]


def source_assets(manifest: Manifest) -> dg.AssetsDefinition:
    raw, bronze, name = raw_spec(manifest), bronze_spec(manifest), _step_name(manifest.source)

    @dg.multi_asset(
        name=name, specs=[raw, bronze], check_specs=check_specs(bronze.key, manifest), can_subset=True, pool=name
    )
    def assets(context: dg.AssetExecutionContext, landing: dg.ResourceParam[Project]) -> Results:
        with explained(context):
            yield from _Step(context, landing.pinned(), manifest.source).run()

    return assets


def _step_name(source: str) -> str:
    """Dagster allows no `-` here, and `a-b` must not take the name of `a_b`."""
    suffix = f"_{xxhash.xxh32_hexdigest(source.encode())}" if "-" in source else ""
    return f"landing_{source.replace('-', '_')}{suffix}"


class _Step:
    """Does only what the run selected: raw, bronze, checks or any mix of them."""

    def __init__(self, context: dg.AssetExecutionContext, project: Project, source: str) -> None:
        self._context, self._project, self._source = context, project, source
        self._raw, self._bronze = asset_keys(source)
        self._lands, self._loads = (key in context.selected_asset_keys for key in (self._raw, self._bronze))

    def run(self) -> Results:
        landed = self._logged(self._project.land(self._source)) if self._lands else Outcome()
        loaded = self._logged(self._project.load(self._source)) if self._loads else Outcome()
        problems = lines([*landed.problems, *loaded.problems])
        if problems:
            retry_if_allowed(self._context, problems)
        standing = self._project.standing(self._source)[self._source]
        blocked_by = blockers(standing) if self._loads else []
        yield from self._materializations(standing, blocked=bool(blocked_by))
        yield from self._checks(standing, loaded)
        # Failures come last, so that the good files are through and on show.
        if problems:
            said = f"Storage failed for {self._source}. Put it right and run again.\n{problems}"
            raise dg.Failure(said, allow_retries=False)
        if not loaded.notices:  # Such as an alert that was not sent, which takes another run.
            note_shown(self._context, standing)
        if blocked_by:
            said = f"Assets downstream of {self._source} are blocked until this is settled.\n{lines(blocked_by)}"
            raise dg.Failure(said, allow_retries=False)

    def _materializations(self, standing: Standing, *, blocked: bool) -> Results:
        lake, instance = self._project.lake.location, self._context.instance
        if self._lands:
            contents = raw_contents(self._raw, lake, standing)
            if is_news(contents, instance) or self._is_expected(self._raw):
                yield contents
        if self._loads:
            contents = bronze_contents(self._bronze, lake, standing)
            if is_news(contents, instance) or (not blocked and self._is_expected(self._bronze)):
                yield contents
            else:
                self._context.log.info(f"Nothing has changed in {self._bronze.to_user_string()}.")

    def _checks(self, standing: Standing, loaded: Outcome) -> Results:
        if names := {key.name for key in self._context.selected_asset_check_keys}:
            yield from (r for r in check_results(self._bronze, standing, loaded) if r.check_name in names)

    def _is_expected(self, key: dg.AssetKey) -> bool:
        """Whether to materialize an unchanged asset, which otherwise is left alone so that its age stays true.

        Without that, Dagster skips each step of the run that reads it. And whoever clicked "Materialize all" would see
        it marked as failed, should any other source fail.
        """
        layer = self._context.job_def.asset_layer
        readers = layer.get(key).child_keys & (layer.selected_asset_keys - self._context.selected_asset_keys)
        return bool(readers) or "dagster/from_ui" in self._context.run.tags

    def _logged(self, outcome: Outcome) -> Outcome:
        if outcome.notices:
            self._context.log.warning(lines(outcome.notices))
        if outcome.unclaimed:
            self._context.log.info(f"No manifest matches these inbox files:\n{lines(outcome.unclaimed)}")
        return outcome
