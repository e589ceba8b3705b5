import pytest

from tests.manifests import col


def views(site):
    project = site.project
    standing = [each.current for each in project.standing().values()]
    return repr([project.status(), standing, *map(project.render_report, ("json", "md", "html"))])


@pytest.mark.parametrize("afterwards", ["kept", "removed", "unreadable"])
def test_a_column_that_becomes_sensitive_takes_its_messages_along(site, afterwards):
    site.manifest([col("id")], source="other")
    columns, data = [col("qty", "int"), col("day", "date")], "qty,day\n1,1753-01-01\nZelda,\n"
    site.load(columns, data, pii=False, max_bad_rows=1)
    assert ("Zelda" in views(site), "1753-01" in views(site)) == (True, True)
    site.manifest(columns, pii=True, max_bad_rows=1)
    site.run()
    if afterwards == "removed":
        (site.root / "manifests/feed.yaml").unlink()
    if afterwards == "unreadable":
        (site.root / "manifests/feed.yaml").write_text("[")
    told = site.project.render_report("json") if afterwards == "unreadable" else views(site)
    told += repr(site.project.withdraw("feed", "feed/a.csv", by="desk", reason="Personal."))
    assert ("Zelda" in told, "1753-01" in told, "line 3, qty: " in told) == (False, False, True)
