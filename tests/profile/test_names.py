import json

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
