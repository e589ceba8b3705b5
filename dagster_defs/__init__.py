"""Dagster wiring: `build_definitions` for a project of your own, and `defs` for `dagster dev -m dagster_defs`."""

import dagster as dg

from dagster_defs.assets import source_assets
from dagster_defs.specs import inbox_spec
from landing import Project

__all__ = ["build_definitions", "defs"]


def build_definitions(project: Project | None = None) -> dg.Definitions:
    """An inbox, a raw and a bronze asset per manifest. Reads the manifests, and neither the inbox nor the lake."""
    project = project or Project()
    manifests = project.manifests().values()
    return dg.Definitions(
        assets=[*(inbox_spec(manifest, project) for manifest in manifests), *map(source_assets, manifests)],
        resources={"landing": project},
    )


@dg.definitions
def defs() -> dg.Definitions:
    """Lazy, so that importing this package reads nothing."""
    return build_definitions()
