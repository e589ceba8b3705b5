import csv
import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st

SECRET = "Zebediah"
MOMENTS = st.datetimes()
KINDS = [
    st.integers().map(str),
    st.integers(0, 9999).map("{:04}".format),
    st.integers(0, 10**7).map("{:,}".format),
    st.decimals(-1000, 1000, places=2).map(str),
    st.decimals(-1000, 1000, places=3).map(lambda number: str(number).replace(".", ",")),
    st.floats().map(repr),
    st.sampled_from(["true", "false", "Y"]),
    MOMENTS.map(str),
    MOMENTS.map("{:%d/%m/%Y}".format),
    MOMENTS.map("{:%m.%d.%Y %I:%M %p}".format),
    st.sampled_from([SECRET, f"{SECRET}@x.example", "****1234"]),
    st.text(' ab1,;"\n#:é-', max_size=6),
]
GAPS = st.sampled_from(["", " ", "n/a", "NULL"])


@st.composite
def tables(draw):
    """The first column numbers the rows, so that none is blank."""
    kinds = draw(st.lists(st.sampled_from(KINDS + [kind | GAPS for kind in KINDS]), min_size=1, max_size=4))
    rows = draw(st.lists(st.tuples(*kinds), min_size=2, max_size=8))
    return ["id", "amount", "Last Name", "x: y", "day"][: len(kinds) + 1], [(n, *row) for n, row in enumerate(rows)]


@settings(max_examples=60)
@given(tables(), st.sampled_from([",", ";", "\t", "|", "jsonl"]), st.booleans())
def test_a_draft_accepts_every_record_of_its_sample_and_copies_none(draft, table, form, has_header):
    (names, rows), text = table, io.StringIO()
    if form == "jsonl":
        text.writelines(json.dumps(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    else:
        csv.writer(text, delimiter=form).writerows([names] * has_header + rows)
    drafted = draft(text.getvalue())
    assert [*drafted.found.failures()] == []
    assert [outcome.rows.bronze for outcome in drafted.found.checks.values()] == [len(rows)]
    assert SECRET not in json.dumps(drafted.found.to_json())
