import io

import pytest
import xlsxwriter

from tests.manifests import col
from tests.projects import failed

COLUMNS = [col("name"), col("note"), col("amount", "decimal(9,2)")]


def saved(kind, *rows):
    rows = [("name", "note", "amount"), ("a", "b", 1.5), *rows]
    if kind == "csv":
        return "".join(",".join(map(str, row)) + "\n" for row in rows)
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return data.getvalue()


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(("footer_rows", "names"), [(1, ["a"]), (0, ["a", "Total:"])])
def test_a_total_that_would_type_is_refused_until_the_manifest_says_what_it_is(site, kind, footer_rows, names):
    data = saved(kind, ("Total:", "", 1.5))
    assert "`format.footer_rows`" in failed(site.load(COLUMNS, data, format={"type": kind}))["structure"]
    site.load(COLUMNS, data, format={"type": kind, "footer_rows": footer_rows})
    assert (site.values("name"), site.project.verify(depth="deep").problems) == (names, [])


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("rows", [[("Total", "fuel", 1)], [("Total", "fuel", "")], [("Total", "", 1), ("z", "", 1)]])
def test_a_record_that_only_has_the_word_is_loaded(site, kind, rows):
    assert site.load(COLUMNS, saved(kind, *rows), format={"type": kind}).rows.bronze == 1 + len(rows)
