import os
from functools import cache, partial
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

from tests.interrupted import DeltaWorld, IcebergWorld, OldWorld, World
from tests.projects import Site
from tests.s3.proxy import proxying
from tests.s3.servers import serving, shut_out_aws

for name in [name for name in os.environ if name.startswith("LANDING_")]:
    del os.environ[name]
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
shut_out_aws()

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of the names of tests. An archive holds the time, and all workers must agree on the names."""
    return argname if isinstance(val, bytes) else None


def pytest_addoption(parser):
    parser.addoption("--s3", choices=["moto", "minio"], default="moto", help="the S3 server to start on 127.0.0.1")
    parser.addoption("--every-step", action="store_true", help="interrupt every step in all crash tests, not a sample")


def pytest_configure(config):
    config.addinivalue_line("markers", "s3: needs the S3 server")


def pytest_itemcollected(item):
    if "s3" in item.fixturenames:
        item.add_marker("s3")


def pytest_terminal_summary(terminalreporter, config):
    reports = terminalreporter.stats.get("passed", ())
    if not config.option.every_step and any("test_crashes" in r.nodeid for r in reports):
        terminalreporter.line("Most crash tests tried a sample of the steps. --every-step tries them all.")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture(scope="session")
def s3_server(pytestconfig, tmp_path_factory):
    with serving(pytestconfig.option.s3, tmp_path_factory.mktemp("s3")) as server:
        yield server


@cache
def _shared_loader(search_path):
    from botocore.loaders import create_loader

    return create_loader(search_path)


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The server, which s3:// URLs now lead to. Retries do not wait, and botocore's models are parsed only once."""
    monkeypatch.setattr("botocore.session.create_loader", _shared_loader)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server.url)
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *arguments: 0)
    for module in ("bucket", "download"):
        monkeypatch.setattr(f"landing.storage.s3.{module}.backoff_seconds", lambda attempts: 0)
    return s3_server


@pytest.fixture
def proxy(s3, monkeypatch):
    with proxying(s3) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture(params=["local", pytest.param("s3", marks=pytest.mark.s3)])
def back_end(request):
    return request.param


@pytest.fixture
def new_world(tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: None
    )  # Only a power cut could tell, and it is most of the time.
    roots = (tmp_path / str(number) for number in count())

    def make(kind=World, **keys):
        root = next(roots)
        return kind(root / "manifests", root / "inbox", root / "lake", **keys)

    return make


@pytest.fixture
def new_s3_world(s3, tmp_path):
    """The inbox and the lake share a new bucket, unless they are given."""
    folders = (tmp_path / f"manifests-{number}" for number in count())

    def make(bucket=None, inbox=None, lake=None, kind=World, **keys):
        bucket = bucket or s3.new_bucket()
        return kind(next(folders), inbox or f"s3://{bucket}/inbox", lake or f"s3://{bucket}/lake", **keys)

    return make


@pytest.fixture
def any_world(request, back_end):
    """Makes worlds on each back end in turn. On S3 every other bucket keeps versions."""
    if back_end != "s3":
        return partial(
            request.getfixturevalue("new_world"),
            {"delta": DeltaWorld, "iceberg": IcebergWorld, "upgraded": OldWorld}.get(back_end, World),
        )
    s3, make, made = request.getfixturevalue("s3"), request.getfixturevalue("new_s3_world"), count()
    return lambda **keys: make(s3.new_bucket(versioned=next(made) % 2 == 0), **keys)
