"""An erasure neither misses the person nor removes a stranger, and names what it cannot tell."""

import json

import pytest

from landing import LandingError
from tests.manifests import col
from tests.privacy.traces import ANN, BOB, COLUMNS, HEAD, HER, WHO, ZELDA, assert_sound, erase, holders

GOES, NAMED, STAYS = "goes", "named", "stays"
LINES = {
    f"2, {HER} ,Z": GOES,
    f"2,{HER}": GOES,
    f'2,"{HER},Z': GOES,
    f"call {HER} back": GOES,
    f"2,{HER.upper()},Z": NAMED,
    f"2,Z <{HER}>,Z": NAMED,
    f"2{HER},Z": NAMED,
    "2,zelda@exam": NAMED,
    f"{HER},2,Z": NAMED,
    f"2,{HER},Z4,cy@example.org,Cy": NAMED,
    f"2,{HER},Z,too,many": GOES,
    f"2,gri{HER},Griselda": STAYS,
    f"2,{HER}.uk,Z": STAYS,
    f"2,cy@example.org,Friend of {HER}": STAYS,
    "2,short": STAYS,
}


@pytest.mark.parametrize(("line", "fate"), LINES.items())
def test_what_becomes_of_a_line(site, line, fate):
    site.load(COLUMNS, f"{HEAD}{ANN}{line}\n", max_bad_rows=1)
    outcome = erase(site)
    assert (line in site.files("raw")[0].read_text(), outcome.ok) == (fate != GOES, fate != NAMED)
    assert [each.partition(" ")[0] for each in outcome.remains] == ["feed/a.csv:3"] * (fate == NAMED)
    assert (outcome.certificate is None) == (fate == NAMED)


def test_a_short_value_never_removes_a_record_that_cannot_be_split(site):
    site.load(COLUMNS, f"{HEAD}007,a,A\n7,b\n17,c,C\n8,d,7\n", max_bad_rows=1)
    outcome = erase(site, "feed", where={"id": "7"})
    assert ([d.lines for d in outcome.deliveries], site.values("id")) == ([(2,)], [17, 8])
    assert [each[:12] for each in outcome.remains] == ["feed/a.csv:3"]
    certificate = erase(site, "feed", where={"id": "7"}, keep=["feed/a.csv:3"]).certificate
    assert (certificate.lines_kept, certificate.erasure, len(certificate.earlier)) == (1, None, 1)


def test_several_conditions_must_all_hold(site):
    site.load([col("name"), col("born", "date", formats=["%d.%m.%Y"])], "name,born\nJo,02.01.1980\nJo,03.01.1980\n")
    assert erase(site, where={"name": "Jo", "born": "1980-01-02"}).ok
    assert site.values("_source_line") == [3]


def test_a_change_event_is_found_by_its_before_and_a_thing_with_her_number_is_not(site):
    columns = [col("id", "int", path="after.id"), col("before", "json"), col("basket", "json", path="after.basket")]
    events = [
        {"before": None, "after": {"id": 7, "basket": None}},
        {"before": {"id": "007"}, "after": None},
        {"before": json.dumps({"id": 7}), "after": None},
        {"before": {"id": 17, "age": 7}, "after": None},
        {"before": None, "after": {"id": 8, "basket": {"id": 7}}},
        {"before": None, "after": {"id": None, "basket": {"id": 7}}},
    ]
    site.load(columns, "".join(f"{json.dumps(event)}\n" for event in events), format={"type": "jsonl"})
    outcome = erase(site, "feed", where={"id": "7"})
    assert (site.values("_source_line"), [each[:12] for each in outcome.remains]) == ([4, 5, 6], ["feed/a.csv:6"])
    assert outcome.notices[-1].endswith(": feed/a.csv:5.")


def lines_of(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def test_conditions_must_hold_in_one_object(site):
    records = [{"first": "Ann", "last": "Jones", "spouse": {"first": "Bob", "last": "Smith"}}]
    site.load([col("first"), col("last"), col("spouse", "json")], lines_of(*records), format={"type": "jsonl"})
    assert erase(site, where={"first": "Ann", "last": "Smith"}).deliveries == []


def test_a_key_that_only_raw_keeps_is_searched(site):
    columns = [col("email", path="after.email"), col("old", path="before.id")]
    events = [{"before": {"id": 1, "email": HER}, "after": None}, {"before": None, "after": {"email": "b"}}]
    site.load(columns, lines_of(*events), format={"type": "jsonl"})
    assert (erase(site).ok, holders(site.project.lake), site.values("email")) == (True, [], ["b"])


def test_each_major_version_is_searched_as_it_was_read(site):
    site.load([col("code"), col("name")], "C17,Zelda\nC18,Bob\n", format={"header": False})
    site.manifest([col("customer"), col("name")], format={"header": False}, version="2.0.0")
    site.run()
    assert (erase(site, where={"code": "C17"}).ok, holders(site.project.lake)) == (True, [])
    assert_sound(site)


@pytest.mark.parametrize("keys", [{"extra_columns": "keep"}, {}], ids=["kept", "rejected"])
def test_a_source_that_never_declared_the_column_is_searched_too(site, keys):
    site.load([col("id")], HEAD + ANN + ZELDA, **keys)
    with pytest.raises(LandingError, match="feed has no column 'emial'"):
        erase(site, "feed", where={"emial": HER})
    assert (erase(site).ok, holders(site.project.lake)) == (True, [])


@pytest.mark.parametrize(
    ("data", "form", "value"),
    [("1,a,Zelda Müller\n", {"encoding": "cp1252"}, "Zelda Müller"), ('1,a,"Ann\n2,z,Zed\n3,b,Bob"\n', {}, "Zed")],
)
def test_a_file_that_can_be_read_in_two_ways_is_searched_in_both(site, data, form, value):
    assert site.load(COLUMNS, HEAD + data, format=form).status == "rejected"
    assert "its other way" in erase(site, where={"name": value}).remains[0]


def test_a_short_id_does_not_reach_into_a_source_that_never_declared_one(site):
    site.manifest([col("after", "json")], source="things", format={"type": "jsonl"})
    site.put(lines_of({"after": {"id": "7"}}), source="things")
    site.load([col("id")], "id\n7\n")
    outcome = erase(site, where={"id": "7"})
    assert ([d.source for d in outcome.deliveries], outcome.certificate.sources_not_searched) == (["feed"], ("things",))


def test_a_line_of_many_people_is_never_removed_for_one(site):
    site.load(COLUMNS, lines_of([{"email": "ann@example.org"}, {"email": HER}], {}), format={"type": "jsonl"})
    assert "other people's records too" in erase(site).remains[0]


def test_nor_is_a_record_that_wraps_a_list_of_people(site):
    site.load(COLUMNS, lines_of({"data": [{"email": "ann@example.org"}, {"email": HER}]}), format={"type": "jsonl"})
    outcome = erase(site)
    assert (outcome.deliveries, outcome.ok) == ([], False)


def test_a_record_that_a_later_version_ignores_goes_from_the_earlier(site):
    site.load(COLUMNS, HEAD + ZELDA + ANN)
    site.load(COLUMNS, HEAD + ZELDA + ANN, format={"ignore": "2,.*"}, version="2.0.0")
    assert (erase(site).ok, holders(site.project.lake)) == (True, [])
    assert_sound(site)


def test_the_rest_of_a_record_that_broke_apart_has_to_be_settled_first(site):
    site.load(COLUMNS, f"{HEAD}2,{HER},Zelda\nQuist\n{ANN}", max_bad_rows=1)
    for _ in range(2):
        assert "feed/a.csv:3 cannot be split, and may be a piece of the record on line 2" in erase(site).remains[0]
    assert (erase(site, also=["feed/a.csv:3"]).ok, holders(site.project.lake)) == (True, [])


def test_a_column_is_followed_through_its_earlier_names_and_as_an_extra_one(site):
    site.load([col("id")], f"id,Mail\n1,{HER}\n2,b\n", "extra.csv", extra_columns="keep")
    site.load([col("id"), col("mail", optional=True)], f"id,mail\n3,{HER}\n", version="1.1.0")
    site.manifest([col("id"), col("email", aliases=["mail"])], version="2.0.0")
    assert (erase(site).ok, holders(site.project.lake), site.values("id")) == (True, [], ["2"])


def test_a_title_and_a_footer_go_only_when_they_are_named(site):
    form = {"skip_rows": 1, "footer_rows": 1}
    site.load(COLUMNS, f"For {HER}\n{HEAD}{ANN}{ZELDA}{BOB}Sent by {HER}\n", format=form)
    assert [each[:12] for each in erase(site).remains] == ["feed/a.csv:1", "feed/a.csv:6"]
    assert erase(site, also=["feed/a.csv:1", "feed/a.csv:6"]).ok
    assert (holders(site.project.lake), site.values("id")) == ([], [1, 3])
    assert_sound(site)


UNREADABLE = {
    "a bad byte": ((HEAD + ANN + ZELDA).encode().replace(b"Ann", b"\xc4nn"), "feed/a.csv:3 cannot be split"),
    "no header": (ANN + ZELDA, "feed/a.csv:"),
    "a glued header": (HEAD.strip() + ZELDA, "feed/a.csv:1"),
    "utf-16": ((HEAD + ZELDA).encode("utf-16"), "feed/a.csv: it cannot be read"),
    "binary": (b"PK\x03\x04\x01\x02", "feed/a.csv: it cannot be read"),
    "someone else's": ((HEAD + ANN).encode().replace(b"Ann", b"\xc4nn"), None),
}


@pytest.mark.parametrize(("data", "named"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_file_that_cannot_be_read_is_named_if_it_may_hold_the_value(site, data, named):
    assert site.load(COLUMNS, data).status == "rejected"
    assert [each.startswith(named) for each in erase(site).remains] == [True] * bool(named)


def test_a_line_of_a_file_that_cannot_be_read_can_be_removed(site):
    data = UNREADABLE["a bad byte"][0]
    site.load(COLUMNS, data)
    assert erase(site, also=["feed/a.csv:3"]).ok
    assert [path.read_bytes() for path in site.files("raw")] == [data.replace(ZELDA.encode(), b"\n")]


def test_a_stray_quote_does_not_take_strangers_along(site):
    site.load(COLUMNS, f'{HEAD}2,{HER},"Zelda\n{ANN}4,cy@example.org,Cy"\n')
    outcome = erase(site)
    assert (outcome.deliveries, "stray quote" in outcome.remains[0]) == ([], True)


def test_also_means_only_the_versions_in_which_the_line_is_doubtful(site):
    site.load(COLUMNS, HEAD + ZELDA.upper() + BOB)
    site.load(COLUMNS, HEAD + ANN + BOB, redelivery="replace")
    assert erase(site, yes=False).remains[0].startswith("feed/a.csv#1:2 ")
    with pytest.raises(LandingError, match="several deliveries"):
        erase(site, also=["feed/a.csv:3"])
    for _ in range(2):
        assert erase(site, also=["feed/a.csv:2"]).ok
        assert (site.values("id"), holders(site.project.lake)) == ([1, 3], [])


WRONG = {
    "There is no column 'emial'. Did you mean email": {"where": {"emial": HER}},
    "cannot be empty": {"where": {"email": " "}},
    "null_markers": {"where": {"name": "n/a"}},
    "Name the sources to erase from": {"where": {"id": "2"}},
    "is no int": {"where": {"email": HER, "id": "two"}},
    "never erased": {"where": {"branch": "a"}},
    "must not hold the value": {"where": {"name": "Zelda Quist"}, "reason": "Asked by ZELDA QUIST."},
    "leave e-mail addresses and card numbers out": {"reason": "Card 4111 1111 1111 1111."},
    "FILE:LINE": {"also": ["feed/a.csv"]},
    "in no delivery": {"also": ["feed/b.csv:2"]},
    "starts on line 1 ": {"also": ["feed/a.csv:1"]},
    "cannot spare": {"keep": ["feed/a.csv:3"]},
}


@pytest.mark.parametrize(("message", "keys"), WRONG.items())
def test_a_wrong_request_changes_nothing(site, message, keys):
    columns = [*COLUMNS[:2], col("name", null_markers={"N/A": "Unknown."}), {"name": "branch", "from": "path"}]
    site.load(columns, HEAD + ANN + ZELDA, files="feed/{branch}.csv", pii=True)
    before = {path: path.read_bytes() for path in site.files("")}
    with pytest.raises(LandingError, match=message) as raised:
        site.project.erase(**WHO | {"where": {"email": HER}, "yes": True} | keys)
    assert (raised.value.exit_status, {path: path.read_bytes() for path in site.files("")}) == (2, before)
