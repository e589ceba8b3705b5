import re

import pytest

from landing.report.charts import charts, figure, marks
from landing.report.terms import MEASURES
from tests.manifests import col
from tests.report.lakes import DATED, DAY_COLUMN, model, page, run_on

COLUMNS = [col("id", "int", pii=False), col("note", empty_means="None given.")]


def figures(site, **keys):
    points = model(site, **keys)["sources"][0]["trend"]["points"]
    return [(point["file"] or point["day"], point["state"], *(point[key] for key in MEASURES)) for point in points]


def points(values):
    return [dict.fromkeys(MEASURES, value) | {"state": "accepted" if value else "missing"} for value in values]


def test_a_backfill_of_one_day_has_a_point_for_each_delivery(site):
    site.manifest(COLUMNS)
    for name, rows in (("1.csv", "1,a\n2,\n"), ("2.csv", "3,a\n4,a\n5,a\nx,a\n"), ("3.csv", "6,a\n")):
        site.put(f"id,note\n{rows}", name)
    run_on(site, 1)
    assert figures(site) == [
        ("feed/1.csv", "accepted", 2, 0, 50),
        ("feed/2.csv", "rejected", None, 25, None),
        ("feed/3.csv", "accepted", 1, 0, 0),
    ]
    said = "Lowest 1, median 1, highest 2, latest 1."
    assert f"Chart of rows in bronze. {said}" in page(site, "html").values("aria-label")
    assert said in page(site, "md").text


def test_a_dated_feed_has_a_point_for_each_day_and_counts_no_row_twice(site):
    site.manifest([DAY_COLUMN, *COLUMNS], expect={"until": "2026-02-04"}, **DATED)
    for name, rows in (("02_a", "1,a\n"), ("02_b", "2,a\n"), ("04_a", "3,a\n")):
        site.put(f"id,note\n{rows}", f"2026-02-{name}.csv")
    run_on(site, 1)
    site.put("id,note\n3,a\n4,a\n5,a\n", "2026-02-04_a.csv")
    run_on(site, 1)
    assert [point[:3] for point in figures(site)] == [
        ("2026-02-02", "accepted", 2),
        ("2026-02-03", "missing", None),
        ("2026-02-04", "accepted", 3),
    ]


def test_a_bars_height_is_its_share_of_the_highest():
    assert re.findall(r"v-([\d.]+)", charts(points([50, None, 200, 0]))[0].path) == ["25.0", "100.0"]


def test_one_odd_day_among_years_still_shows():
    many = points([*[1000] * 5000, 100, None, *[1000] * 5000])
    path = charts(many)[0].path
    assert len(path) < 5000
    assert set(re.findall(r" (\d+)h0", path)) == {"0", "90"}
    [(place, state)] = marks(many)
    assert (round(float(place)), state) == (50, "missing")


@pytest.mark.parametrize(("values", "said"), [([0, 0], "None throughout."), ([None, None], "Not measured.")])
def test_none_is_not_the_same_as_not_measured(values, said):
    assert {chart.summary for chart in charts(points(values))} == {said}


def test_a_small_share_is_never_shown_as_none():
    assert [*map(figure, (0, 0.0001, 0.25, 14.26, 12345.6))] == ["0", "under 0.01", "0.25", "14.3", "12,346"]
