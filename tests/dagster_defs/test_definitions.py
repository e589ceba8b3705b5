import dagster as dg
import pytest

from dagster_defs import build_definitions, defs
from landing import LandingError
from tests.dagster_defs.runs import materialized
from tests.manifests import col


def test_each_source_is_a_chain_of_three_assets_and_loading_writes_nothing(site):
    site.manifest([col("id")], description="The feed.")
    graph = build_definitions(site.project).resolve_asset_graph()
    inbox, raw, bronze = (graph.get(dg.AssetKey([layer, "feed"])) for layer in ("inbox", "raw", "bronze"))
    assert (inbox.is_external, raw.parent_keys, bronze.parent_keys) == (True, {inbox.key}, {raw.key})
    assert (raw.check_keys, bronze.description) == (set(), "The feed.")
    assert not site.lake.exists()


def test_the_default_places_and_the_variables_are_honoured(site, monkeypatch):
    site.manifest([col("id")])
    monkeypatch.chdir(site.root)
    monkeypatch.setenv("LANDING_LAKE", str(site.root / "elsewhere"))
    project = defs().resources["landing"]
    assert (project.inbox.location, project.lake.location) == (str(site.inbox), str(site.root / "elsewhere"))


@pytest.mark.parametrize(
    ("owner", "owners"),
    [
        ("crm-team@bank.example", ["crm-team@bank.example"]),
        ("team:crm", ["team:crm"]),
        ("Zoë <zoe@bank.example>, 2nd floor", ["team:Zoë <zoe@bank.example>, 2nd floor"]),
        ("crm@localhost", ["team:crm@localhost"]),
        ("", []),
    ],
)
def test_an_owner_may_be_any_text(site, owner, owners):
    site.manifest([col("id")], owner=owner)
    assert [spec.owners for spec in build_definitions(site.project).resolve_all_asset_specs()] == [owners] * 3


def test_names_that_differ_only_by_a_dash_are_two_sources(site, run):
    for source in ("1-a", "1_a"):
        site.manifest([col("id")], source)
        site.put("id\n1\n", source=source)
    assert materialized(run()).keys() == {"raw/1-a", "bronze/1-a", "raw/1_a", "bronze/1_a"}


def test_a_bad_manifest_stops_the_loading_with_its_line(site):
    site.manifest([col("id")], ownr="crm")
    with pytest.raises(LandingError, match=r"feed\.yaml line \d+: `ownr` is not a key"):
        build_definitions(site.project)
