import pytest

from tests.manifests import col
from tests.readers.reading import read_all, refusal

COLUMNS = ["id", col("name", aliases=["Full Name"]), "amount"]
CLEAN = "id,name,amount\n1,Zoë,5\n"

FORMS = {
    "bom and quotes": ('\ufeff"id","name","amount"\n1,Zoë,5\n', 'line 1, delimiter ","'),
    "semicolons": (CLEAN.replace(",", ";"), 'line 1, delimiter ";"'),
    "quoted semicolons": ('"id";"name";"amount"\n1;Zoë;5\n', 'line 1, delimiter ";"'),
    "tabs": (CLEAN.replace(",", "\t"), 'line 1, delimiter "\\t"'),
    "pipes": (CLEAN.replace(",", "|"), 'line 1, delimiter "|"'),
    "comma space": (CLEAN.replace(",", ", "), 'line 1, delimiter ", "'),
    "trailing delimiter": (CLEAN.replace("\n", ",\n"), 'line 1, delimiter ","'),
    "case, order and alias": ("AMOUNT ,full name,Id\n5,Zoë,1\n", 'line 1, delimiter ","'),
    "titles": ('"Payments, March\nExported,,\n\n' + CLEAN, 'line 4, delimiter ","'),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";"), 'line 2, delimiter ";"'),
    "line 100": ("title\n" * 99 + CLEAN, 'line 100, delimiter ","'),
}


@pytest.mark.parametrize("block_bytes", [3, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_the_header_is_found(form, block_bytes):
    data, description = FORMS[form]
    result = read_all(data, COLUMNS, block_bytes=block_bytes)
    assert (result.rows, result.layout.description) == ([("1", "Zoë", "5")], f"header on {description}")


def test_a_name_may_hold_a_line_break():
    result = read_all('"net\namount";"id"\n5;1\n', ["id", "net\namount"])
    assert (result.rows, result.lines) == ([("1", "5")], [3])


def test_extra_columns_are_kept_and_optional_ones_absent():
    result = read_all("id,fee% ,Fee%\n1,5,6\n", ["id", col("email", optional=True)], extra_columns="keep")
    assert (result.extras, result.layout.absent) == ([{"fee%": "5", "Fee%": "6"}], ["email"])


def test_no_header_means_the_manifests_order():
    result = read_all("a,b\n1,x\n", "ba", format={"header": False})
    assert (result.rows, result.lines) == ([("a", "b"), ("1", "x")], [1, 2])


REFUSALS = {
    "missing": ("id,name\n", ['"amount"', "aliases", "optional"]),
    "extra": ("id,name,amount,fee\n", ['"fee"', "extra_columns"]),
    "repeated": ("id,name,amount,full name\n", ['"name" more than once']),
    "garbled": ("id,name,amÃ¶unt\n", ["format.encoding"]),
    "other delimiter": ("id~name~amount\n1~Secret~5\n", ["holds all the names", "format.delimiter"]),
    "no header": ("1,Secret,5\n", ['"id", "name", "amount"', "format.header"]),
    "a record with one name in it": ("Secret,name,Secret\n", ['"id", "amount"', "format.header"]),
    "too far down": ("Secret\n" * 100 + CLEAN, ["format.skip_rows"]),
    "only a bom": ("\ufeff", ["No header"]),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_key_and_no_cell(case):
    data, words = REFUSALS[case]
    message = refusal("header", data, COLUMNS)
    assert [word for word in words if word not in message] == []
    assert "Secret" not in message


def test_a_line_with_none_of_the_optional_names_is_no_header():
    assert '"a"' in refusal("header", "1,2\n", [col("a", optional=True)], extra_columns="keep")


@pytest.mark.parametrize("declared", [{}, {"header": False}])
def test_too_many_columns_are_refused(declared):
    message = refusal("readable", "a,b" + ",c" * 10_000 + "\n", extra_columns="keep", format=declared)
    assert "limits.columns" in message
