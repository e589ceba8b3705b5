import dagster as dg

from dagster_defs.definitions import build_definitions
from tests.dagster_defs.daemon import REPORT
from tests.dagster_defs.runs import checks, findings, materialized, troubles
from tests.manifests import col


def verified(daemon):
    (evaluation,) = daemon.job("landing_verify", {}).get_asset_check_evaluations()
    return evaluation


def test_a_changed_byte_fails_the_check_and_a_repair_has_it_run_again(site, daemon):
    assert (verified(daemon).severity.value, site.lake.exists()) == ("WARN", False)
    site.put("id,name\n1,Ann\n")
    site.run()
    assert daemon.repository.get_schedule_def("landing_verification").default_status == dg.DefaultScheduleStatus.RUNNING
    (bronze,) = site.files("bronze")
    changed = b"X" + bronze.read_bytes()[1:]
    bronze.unlink()
    bronze.write_bytes(changed)
    (finding,) = findings(check := verified(daemon))
    assert "` feed `: [Rebuild]" in check.description
    assert (finding["file"], "rebuild" in finding["message"]) == (str(bronze.relative_to(site.lake)), True)
    assert daemon.sense("landing_repairs") == []
    site.project.rebuild()
    assert len(daemon.sense("landing_repairs")) == 1
    assert (verified(daemon).passed, daemon.sense("landing_repairs")) == (True, [])


def test_a_new_lake_is_verified_at_once_and_one_that_is_gone_fails_the_check(site, daemon):
    site.put("id,name\n1,Ann\n")
    assert daemon.sense("landing_repairs") == []
    daemon.feed()
    assert len(daemon.sense("landing_repairs")) == 1
    site.lake.rename(site.root / "away")
    check = verified(daemon)
    assert (check.passed, check.severity.value) == (False, "ERROR")


def test_a_changed_byte_blocks_its_own_source_until_it_is_rebuilt(site, daemon):
    site.manifest([col("id")], "other")
    site.put("id,name\n1,Ann\n")
    daemon.settle()
    (bronze,) = site.files("bronze")
    changed = b"X" + bronze.read_bytes()[1:]
    bronze.unlink()
    bronze.write_bytes(changed)
    verified(daemon)
    assert daemon.settle() == ["feed", REPORT]
    result = daemon.results["feed"]
    assert (troubles(result), result.success, daemon.check_lateness()) == ({"intact": "ERROR"}, False, [])
    assert bronze.name in findings(checks(result)["intact"])[0]["message"]
    assert "dagster/row_count" not in materialized(result)["bronze/feed"].metadata
    assert daemon.job("landing_rebuild", {"source": "feed"}).success
    assert daemon.feed() == {}
    assert materialized(daemon.results["feed"])["bronze/feed"].metadata["dagster/row_count"].value == 1


def test_a_deep_check_compares_only_new_cells_but_every_byte(site, daemon, monkeypatch):
    daemon.repository = build_definitions(daemon.project, verify_depth="deep").get_repository_def()
    results, verify = [], type(site.project).verify
    monkeypatch.setattr("landing.Project.verify", lambda *a, **k: results.append(verify(*a, **k)) or results[-1])

    def night():
        return verified(daemon).passed, results[-1].rows_compared

    site.put("id,name\n1,Ann\n2,Bo\n")
    site.run()
    (old,) = site.files("bronze")
    assert night() == (True, 2)
    site.put("id,name\n3,Cy\n", "b.csv")
    site.run()
    assert night() == (True, 1)
    changed = b"X" + old.read_bytes()[1:]
    old.unlink()
    old.write_bytes(changed)
    assert night() == (False, 0)
    site.project.rebuild()
    assert night() == (True, 3)
