import dagster as dg
import pytest

from tests.dagster_defs.runs import Runs
from tests.manifests import col


@pytest.fixture
def run(site):
    site.manifest([col("id", "int", pii=False), col("name", pii=True)])
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        yield Runs(site, instance)
