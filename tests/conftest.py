import os
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from tests.interrupted import World
from tests.projects import Site

for name in [name for name in os.environ if name.startswith("LANDING_")]:
    del os.environ[name]
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "DAGSTER_DISABLE_TELEMETRY": "1"}

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def new_world(tmp_path):
    roots = (tmp_path / str(number) for number in count())

    def make(**keys):
        root = next(roots)
        return World(root / "manifests", root / "inbox", root / "lake", **keys)

    return make
