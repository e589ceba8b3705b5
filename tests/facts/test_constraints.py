import pytest

from tests.manifests import col


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        (col("v", nullable=False), [" ", "null"], [""]),
        (col("v", nullable=False, null_markers={"n/a": "Not asked."}), ["a"], ["n/a"]),
        (col("v", "int", nullable=False), ["0"], ["", " "]),
        (col("v", allowed=["NO"], null_markers={"n/a": "Not asked."}), ["NO", "", "n/a"], ["no", "NO "]),
        (col("v", "int", allowed=["1", "2"]), ["01", "2.0", ""], ["3"]),
        (col("v", "decimal(40,2)", allowed=["1.5"]), ["1.50"], ["1.51"]),
        (col("v", "date", allowed=["2026-03-01"], formats=["%d.%m.%Y"]), ["1.3.2026"], ["3.1.2026"]),
        (col("v", "bool", allowed=["true"]), ["Y"], ["N"]),
    ],
)
def test_each_row_that_breaks_a_constraint_is_found_by_line(site, column, good, bad):
    data = "k,v\n" + "".join(f"{k},{cell}\n" for k, cell in enumerate([*good, *bad, *good]))
    delivery = site.load([col("k", "int"), column], data, max_bad_rows=9)
    lines = range(2 + len(good), 2 + len(good) + len(bad))
    assert site.values("_source_line", "_fact", folder="quarantine") == [(line, "constraints") for line in lines]
    assert f"line {lines[0]}, v" in delivery.fact("constraints").message
    assert len(site.rows()) == 2 * len(good)


def test_a_cell_of_the_wrong_type_is_not_also_called_missing(site):
    delivery = site.load([col("k"), col("v", "int", nullable=False)], "k,v\na,x\n")
    assert (delivery.fact("types").status, delivery.fact("constraints").status) == ("fail", "pass")
