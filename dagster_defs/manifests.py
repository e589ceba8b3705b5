"""The manifests as an asset, so that a broken one is red in the graph and not only in the sensor's history."""

from collections.abc import Mapping

import dagster as dg

from dagster_defs.checks import check_names
from dagster_defs.specs import GROUP
from landing import Manifest, Project
from landing.errors import ManifestError
from landing.facts.wording import names

MANIFESTS = dg.AssetKey(["landing", "manifests"])
USABLE = dg.AssetCheckKey(MANIFESTS, "usable")

Shape = Mapping[str, list[str]]
"""Each source that the definitions have, with its checks."""


def shape_of(manifests: Mapping[str, Manifest]) -> Shape:
    return {source: check_names(manifest) for source, manifest in manifests.items()}


def manifests_spec(project: Project) -> dg.AssetSpec:
    return dg.AssetSpec(
        MANIFESTS,
        description="What each source is expected to send.",
        metadata={"path": dg.MetadataValue.path(project.manifests_folder.absolute())},
        group_name=GROUP,
        kinds={"yaml"},
    )


@dg.asset_check(asset=MANIFESTS, name=USABLE.name)
def usable() -> dg.AssetCheckResult:
    """Every manifest can be read, and Dagster has its source and its checks."""
    return dg.AssetCheckResult(passed=True)  # A run starts by loading the definitions, which reads them all.


def pinned_and_shown(project: Project, shape: Shape, instance: dg.DagsterInstance) -> Project:
    """Reads the manifests, and gives the check its result. That takes no run, which a broken manifest would stop."""
    try:
        project = project.pinned()
    except ManifestError as error:
        _show(instance, f"Nothing is loaded until this is put right.\n{error}", dg.AssetCheckSeverity.ERROR)
        raise
    today = shape_of(project.manifests())
    changed = sorted(source for source in {*shape, *today} if shape.get(source) != today.get(source))
    said = f"Reload the definitions: sources or checks were added or removed ({names(changed)})." if changed else ""
    _show(instance, said, dg.AssetCheckSeverity.WARN)
    return project


def _show(instance: dg.DagsterInstance, problem: str, severity: dg.AssetCheckSeverity) -> None:
    """Only a change, or every tick would leave an event."""
    metadata = {"problem": dg.MetadataValue.text(problem)} if problem else {}
    last = instance.get_latest_asset_check_evaluation_record(USABLE)
    if not last or not last.evaluation or last.evaluation.metadata != metadata:
        instance.report_runless_asset_event(
            dg.AssetCheckEvaluation(MANIFESTS, USABLE.name, not problem, metadata, severity=severity)
        )
