"""The acceptance report as an asset. It depends on no bronze, because it is most wanted when one is blocked."""

import os
from pathlib import Path

import dagster as dg

from dagster_defs.failures import explained
from dagster_defs.specs import GROUP
from landing import Project
from landing.errors import UsageError

REPORT = dg.AssetKey(["landing", "report"])


def report_asset(project: Project, out: str | Path | None) -> dg.AssetsDefinition:
    out = out or os.environ.get("LANDING_REPORT") or project.manifests_folder.absolute().parent / "report.html"
    if "://" in str(out):
        raise UsageError("The report is a local file. Give its path, not a URL.")
    path = Path(out).expanduser().absolute()

    @dg.asset(key=REPORT, group_name=GROUP, kinds={"report"}, metadata={"path": dg.MetadataValue.path(path)})
    def report(context: dg.AssetExecutionContext, landing: dg.ResourceParam[Project]) -> dg.MaterializeResult[None]:
        """The verdict on every source, and what needs action."""
        with explained(context):
            written = landing.report(path)
        metadata = {"path": dg.MetadataValue.path(written), "size_bytes": dg.MetadataValue.int(written.stat().st_size)}
        return dg.MaterializeResult(metadata=metadata)

    return report
