"""The checks that guard against faults of this program must be able to fail, and never blame the file."""

import pyarrow as pa
import pytest

from landing.bronze.lineage import Lineage
from landing.bronze.validate import RowValidator
from landing.bronze.writer import RowWriter
from landing.errors import ProgramError
from tests.manifests import col
from tests.projects import failed

COLUMNS = [col("id", "int", pii=False), col("born", "date")]
DATA = "id,born\n1,2000-01-01\n2,2000-01-02\n"


def assert_stops(site, message):
    with pytest.raises(ProgramError, match=message):
        site.load(COLUMNS, DATA)
    assert (site.statuses(), site.files("bronze"), site.files("staging")) == ([("a.csv", 1, "waiting")], [], [])


def test_a_row_lost_on_the_way_to_the_file_stops_the_load(site, monkeypatch):
    write = RowWriter.write
    monkeypatch.setattr(RowWriter, "write", lambda self, table, encoded: write(self, table.slice(1)))
    assert_stops(site, "2 records were read, but 1 written")


def test_a_line_that_no_block_accounts_for_stops_the_load(site, monkeypatch):
    sort = RowValidator.validate

    def forgetful(self, block, typed):
        done = sort(self, block)
        done.findings.record_lines -= 1
        return done

    monkeypatch.setattr(RowValidator, "validate", forgetful)
    assert_stops(site, "has 3 lines")


def test_an_empty_load_column_stops_the_load(site, monkeypatch):
    columns = Lineage.columns
    monkeypatch.setattr(
        Lineage,
        "columns",
        lambda self, lines, runs: columns(self, lines, runs) | {"_batch_id": pa.nulls(len(lines), pa.string())},
    )
    assert_stops(site, "load columns are empty")


def test_a_message_gives_each_columns_first_bad_cell_and_count(site):
    first, second = failed(site.load(COLUMNS, DATA + "x,Zebediah\ny,2000-01-01\n3,2000-01-01\n"))["types"].splitlines()
    assert first.startswith('line 4, id: "x" ')
    assert first.endswith("(2 rows)")
    assert second.startswith('line 4, born: a value shaped "aaaaaaaa" ')


def test_a_bad_last_row_alone_suggests_a_footer(site):
    assert "format.footer_rows" in failed(site.load(COLUMNS, DATA + "Total,\n"))["types"]
