"""What `landing ui` does before Dagster starts. tests/dagster_defs/test_ui.py starts it."""

import fcntl
import socket

import pytest
from click.testing import CliRunner

from landing.cli.ui import ui
from tests.manifests import col


@pytest.fixture
def refusal(site, monkeypatch):
    site.manifest([col("id")])
    monkeypatch.chdir(site.root)
    monkeypatch.delenv("DAGSTER_HOME", raising=False)
    monkeypatch.setattr("landing.tuning.tune_process", lambda: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        yield lambda *options: str(CliRunner().invoke(ui, ["--port", port, *options]).exception)


def test_a_port_that_is_taken_is_named(site, refusal):
    assert "Address already in use. Name another --port" in refusal()
    assert (site.root / ".dagster/.gitignore").read_text() == "*\n"


def test_a_second_one_on_the_same_home_says_where_the_first_is(site, refusal):
    refusal()
    with (site.root / ".dagster/ui.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "already, at http://127.0.0.1:" in refusal()


@pytest.mark.parametrize("folder", ["inbox", "lake", "manifests"])
def test_the_home_lies_outside_the_projects_folders(site, refusal, folder):
    assert f"lies in the folder of the {folder}" in refusal("--home", f"{folder}/home")
    assert not (site.root / folder / "home").exists()


def test_lost_manifests_stop_only_a_first_start(site, refusal):
    assert "There is no folder" in refusal("--manifests", "nowhere")
    assert not (site.root / ".dagster").exists()
    refusal()
    assert "Cannot listen" in refusal("--manifests", "nowhere")


def test_an_env_file_cannot_lead_dagster_to_another_lake(site, refusal):
    (site.root / ".env").write_text("TOKEN=x\nexport LANDING_LAKE='elsewhere'\n")
    assert "would take LANDING_LAKE from .env" in refusal()
    assert "Cannot listen" in refusal("--lake", "elsewhere")
