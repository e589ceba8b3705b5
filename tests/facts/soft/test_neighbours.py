import pytest

from landing.facts.causes import without_step
from tests.manifests import col

EVENTS = [col("part", "int", pii=False), col("offset", "int", pii=False)]
SEQUENCE = {"column": "offset", "per": ["part"]}


def send(site, name, *events):
    data = "part,offset\n" + "".join(f"{part},{offset}\n" for part, offset in events)
    return site.load(EVENTS, data, name, sequence=SEQUENCE).fact("sequence")


def test_a_gap_gives_no_long_number_away_beside_personal_data(site):
    data = "offset,card\n3,a\n9999000073117011,b\n"
    fact = site.load([col("offset", "int", pii=False), col("card")], data, sequence={"column": "offset"}).fact(
        "sequence"
    )
    assert fact.message.startswith("line 3, offset: a million values or more are missing.")


@pytest.mark.parametrize(
    ("events", "said", "lines"),
    [
        ([(0, 13), (1, 8), (0, 12), (2, 500)], "no gap", []),
        ([(0, 12), (0, 14)], 'line 3, offset: 13 is missing where part is "0"', [3]),
        ([(1, 8), (0, 15)], "line 3, offset: 12 to 14 are missing", [3]),
        ([(0, 7), (0, 8)], "line 3, offset: 9 is missing", [3]),
        ([(0, 11), (0, 12)], "is also on line 4 of feed/a.csv", [2]),
        ([(0, -(2**63)), (0, 2**63 - 1)], "are missing", [2, 3]),
        ([], "no gap", []),
    ],
)
def test_gaps_and_repeats_across_deliveries(site, events, said, lines):
    assert send(site, "a.csv", (0, 10), (1, 7), (0, 11)).status == "pass"
    assert said in send(site, "b.csv", *events).message
    assert site.values("_source_line", folder="exceptions") == lines


def test_an_old_gap_is_not_blamed_on_a_new_file_and_a_late_file_closes_it(site):
    statuses = [send(site, f"{offset}.csv", (0, offset)).status for offset in (1, 3, 4, 2)]
    assert statuses == ["pass", "warn", "pass", "pass"]


def test_a_sensitive_counter_shows_only_how_many_are_missing(site):
    fact = site.load([col("n", "int")], "n\n4711\n4715\n", sequence={"column": "n"}).fact("sequence")
    assert ("3 values are missing" in fact.message, "471" in fact.message) == (True, False)


def test_near_duplicates_are_only_flagged(site):
    columns, near = [col("phone"), col("name")], {"same": ["phone"], "similar": ["name"]}
    site.load(columns, "phone,name\n1,Zoë Quixote\n1,Bo Berg\n,Al Nobody\n", near_duplicates=near)
    data = "phone,name\n2,Zoë Quixote\n1,ZOE QUIXOTTE\n,Al Nobody\n3,Kim Lee\n3,Kim Lee\n"
    fact = site.load(columns, data, "b.csv", near_duplicates=near).fact("near_duplicates")
    assert (
        without_step(fact.message)
        == "line 3: It has the same phone and a similar name as line 2 of feed/a.csv. (2 rows)"
    )
    assert (site.values("_source_line", folder="exceptions"), len(site.rows())) == ([3, 6], 8)


@pytest.mark.parametrize(("share", "lines"), [("50%", []), ("50.1%", [3, 4])])
def test_completeness_counts_markers_as_missing(site, share, lines):
    column = col("v", min_complete=share, null_markers={"n/a": "Not asked."})
    fact = site.load([col("k"), column], "k,v\n1,a\n2,\n3,n/a\n4,b\n").fact("completeness")
    assert (fact.status, site.values("_source_line", folder="exceptions")) == ("warn" if lines else "pass", lines)


@pytest.mark.parametrize("together", [False, True])
def test_a_repeated_number_beside_a_gap_is_listed_alike_in_one_batch_or_two(site, together):
    site.manifest([col("n", "int")], sequence={"column": "n"})
    site.put("n\n1\n4\n4\n", "1.csv")
    together or site.run()
    site.put("n\n4\n", "2.csv")
    site.run()
    listed = site.values("_source_file", "_source_line", "_message", folder="exceptions")
    assert [(file, line) for file, line, message in listed if "gap" in message] == [
        ("feed/1.csv", 3),
        ("feed/2.csv", 2),
    ]
