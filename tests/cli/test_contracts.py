import json

import pytest
from click.testing import CliRunner

from landing.cli import contracts
from landing.manifest.json_schema import json_schema
from tests.manifests import col, manifest_text


@pytest.fixture
def call(site, monkeypatch):
    monkeypatch.chdir(site.root)
    return lambda name, *arguments: CliRunner().invoke(getattr(contracts, name), arguments, catch_exceptions=False)


def test_lint_reports_in_words_and_as_json(site, call):
    site.manifest([col("id")])
    assert call("lint").stdout == "1 manifest: clean.\n"
    (site.root / "map.yaml").write_text("[]")
    done = call("lint", "--domain-map", "map.yaml", "--json")
    assert done.exit_code == 1
    assert json.loads(done.stdout) == {
        "ok": False,
        "files": 1,
        "mistakes": [],
        "findings": ["manifests/feed.yaml line 1: the domain map does not list feed."],
    }


@pytest.mark.parametrize(("version", "status"), [("1.1.0", 1), ("2.0.0", 0)])
def test_diff_exits_1_unless_the_version_covers_the_changes(site, call, version, status):
    (site.root / "old").write_text(manifest_text([col("id")]))
    (site.root / "new").write_text(manifest_text([col("id", "int")], owner="crm", version=version))
    done = call("diff", "old", "new")
    assert done.exit_code == status
    assert done.stdout.splitlines()[:2] == [
        "compatible  `owner` changed",
        "breaking    column id changes its type from string to int",
    ]
    document = json.loads(call("diff", "old", "new", "--json").stdout)
    assert (document["ok"], [change["breaking"] for change in document["changes"]]) == (not status, [False, True])


def test_schema_prints_the_schema(call):
    assert json.loads(call("schema").stdout) == json_schema()
