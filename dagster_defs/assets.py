"""A source's raw and bronze assets, and their checks, as one step.

As two steps, Dagster would skip bronze whenever raw had nothing new, and with it every retry and the gate.
"""

from collections.abc import Iterator

import dagster as dg
import xxhash

from dagster_defs.checks import blockers, check_results, check_specs
from dagster_defs.contents import bronze_contents, is_news, raw_contents
from dagster_defs.specs import bronze_spec, raw_spec
from landing import LandingError, Manifest, Outcome, Project
from landing.errors import StorageError
from landing.facts.wording import lines

Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]


def source_assets(manifest: Manifest) -> dg.AssetsDefinition:
    raw, bronze = raw_spec(manifest), bronze_spec(manifest)

    @dg.multi_asset(
        name=_step_name(manifest.source), specs=[raw, bronze], check_specs=check_specs(bronze.key), can_subset=True
    )
    def assets(context: dg.AssetExecutionContext, landing: dg.ResourceParam[Project]) -> Results:
        try:
            yield from _Step(context, landing, manifest.source).run(raw.key, bronze.key)
        except LandingError as error:
            raise dg.Failure(str(error), allow_retries=isinstance(error, StorageError)) from None

    return assets


def _step_name(source: str) -> str:
    """Dagster allows no `-` here, and `a-b` must not take the name of `a_b`."""
    suffix = f"_{xxhash.xxh32_hexdigest(source.encode())}" if "-" in source else ""
    return f"landing_{source.replace('-', '_')}{suffix}"


class _Step:
    """Does only what the run selected: raw, bronze, checks or any mix of them."""

    def __init__(self, context: dg.AssetExecutionContext, project: Project, source: str) -> None:
        self._context, self._project, self._source = context, project, source
        self._problems: list[str] = []

    def run(self, raw: dg.AssetKey, bronze: dg.AssetKey) -> Results:
        selected, blocked_by = self._context.selected_asset_keys, []
        if raw in selected:
            yield from self._land(raw)
        if bronze in selected or self._context.selected_asset_check_keys:
            handled = self._noted(self._project.load(self._source)) if bronze in selected else Outcome()
            status = self._project.status(self._source)
            if bronze in selected:
                blocked_by = blockers(status)
                yield from self._bronze(bronze, status)
            yield from self._checks(bronze, status, handled)
        self._conclude(blocked_by)

    def _land(self, key: dg.AssetKey) -> Results:
        self._noted(self._project.land(self._source))
        contents = raw_contents(key, self._project.lake.location, self._project.status(self._source))
        if is_news(contents, self._context.instance) or self._is_expected(key):
            yield contents

    def _bronze(self, key: dg.AssetKey, status: Outcome) -> Results:
        manifest = self._project.manifests(self._source)[self._source]
        contents = bronze_contents(key, self._project.lake.location, status, manifest)
        if is_news(contents, self._context.instance) or (status.ok and self._is_expected(key)):
            yield contents
        else:
            self._context.log.info(f"Nothing has changed in {key.to_user_string()}.")

    def _checks(self, bronze: dg.AssetKey, status: Outcome, handled: Outcome) -> Results:
        names = {key.name for key in self._context.selected_asset_check_keys}
        return (result for result in check_results(bronze, status, handled) if result.check_name in names)

    def _is_expected(self, key: dg.AssetKey) -> bool:
        """Whether to materialize an unchanged asset, which otherwise is left alone so that its age stays true.

        Without that, Dagster skips each step of the run that reads it. And whoever clicked "Materialize all" would see
        it marked as failed, should any other source fail.
        """
        layer = self._context.job_def.asset_layer
        readers = layer.get(key).child_keys & (layer.selected_asset_keys - self._context.selected_asset_keys)
        return bool(readers) or "dagster/from_ui" in self._context.run.tags

    def _noted(self, outcome: Outcome) -> Outcome:
        if outcome.notices:
            self._context.log.warning(lines(outcome.notices))
        if outcome.unclaimed:
            self._context.log.info(f"No manifest matches these inbox files:\n{lines(outcome.unclaimed)}")
        self._problems += outcome.problems
        return outcome

    def _conclude(self, blocked_by: list[str]) -> None:
        """Last, so that the good files are through. Only a failure of storage is worth another try."""
        if self._problems:
            raise dg.Failure(f"Storage failed for {self._source}. Put it right and run again.\n{lines(self._problems)}")
        if blocked_by:
            said = f"Assets downstream of {self._source} are blocked until this is settled.\n{lines(blocked_by)}"
            raise dg.Failure(said, allow_retries=False)
