import json

import pytest

from tests.readers.test_parquet import parquet


def test_keys_that_could_be_people_are_kept_as_extras_unless_the_user_vouches_for_them(draft):
    records = [{"id": 1, "Unit Price": 2, "Zelda": 1}, {"id": 2, "Heart Murmur": 1, "z@x.org": 1}]
    lines = "".join(json.dumps(record) + "\n" for record in records)
    assert [*draft(lines, ending=".jsonl").columns] == ["id", "Unit Price"]
    assert [*draft(lines, ending=".jsonl", header=True).columns] == ["id", "Unit Price", "Zelda", "Heart Murmur"]


def test_a_field_that_could_be_a_person_is_kept_as_an_extra(draft):
    found = draft(parquet({"Sepal Length": [1], "Zelda Quist": [2]}), ending=".parquet")
    assert ([*found.columns], found.keys["extra_columns"], found.ok) == (["Sepal Length"], "keep", True)


def test_a_header_with_a_record_glued_to_it_names_no_column_after_that(draft):
    found = draft("id,nameZelda,Quist\n2,Bob\n3,Cy\n4,Di\n")
    assert ([*found.columns], found.ok, found.asks("1 name looks like data")) == (["id", "column_2"], True, True)


def test_a_first_row_that_may_be_a_record_gives_no_name_of_a_person(draft):
    assert [*draft("Zelda Quist,pending\nBob Birch,12\nCy Dale,13\n").columns] == ["column_1", "pending"]


@pytest.mark.parametrize(
    "data",
    [
        "Customer,Zelda Quist,Account Type,Savings\n2026-01-01,Rent,12.00,13.00\n2026-01-02,Food,1.00,3.00\n",
        "Name,Zelda Quist\nAge,41\nScore,12\nKids,2\n",
        "customer,Zelda Quist,card\nsupplier,Otto Quast,cash\nstaff,Ann Ames,cash\n",
    ],
)
def test_a_person_among_usual_names_is_left_out_unless_the_user_vouches_for_it(draft, data):
    found = draft(data)
    assert ([*found.columns][1], found.asks("--no-header")) == ("column_2", True)
    assert [*draft(data, header=True).columns][1] == "Zelda Quist"


def test_a_person_spelled_as_an_identifier_is_no_key(draft):
    assert [*draft('{"Id": 1, "Zelda_Quist": 1, "zelda.quist": 2}\n', ending=".jsonl").columns] == ["Id"]


def test_uncommon_words_are_names(draft):
    names = [
        "Counterparty Legal Entity",
        "Accrued Interest",
        "ISO3166-1-Alpha-3",
        "UNTERM French Short",
        "Date de valeur",
    ]
    record = dict.fromkeys(names, "x") | {"Accrued Interest": 1.5}
    assert [*draft(",".join(names) + "\nx,1.5,x,x,x\ny,2.5,y,y,y\n").columns] == names
    assert [*draft(parquet({name: [1] for name in names}), ending=".parquet").columns] == names
    assert [*draft(f"{json.dumps(record)}\n" * 2, ending=".jsonl").columns] == names
