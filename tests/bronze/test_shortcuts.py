"""A repeating column is worked on by its distinct cells, and small files together. Neither may change a result."""

import random

import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from landing.bronze import rows, stages, writer
from landing.bronze.casts import typed
from landing.errors import ProgramError
from landing.facts.measures import StatsCollector
from landing.readers import encoded
from landing.readers.base import LONG_BLOCK_ROWS
from tests.manifests import col
from tests.projects import Site

MARKERS = {"null_markers": {"n/a": "Not asked.", "99": "Unknown."}}
CELLS = {
    "string": (["a", "b", "", "é", "n/a", "NULL", "  ", "Total", "--"], []),
    "int": (["1", "01", "", "99", "-7", " 3", "n/a"], ["x", "1.5"]),
    "decimal(6,2)": (["1.5", "1.50", "", "-0.01", "99"], ["1.555"]),
    "float": (["1e3", "1000", "NaN", "-0.0", "0", ""], ["one"]),
    "bool": (["true", "T", "0", "", "n/a"], ["maybe"]),
    "date": (["2026-03-01", "2026/3/1", "9999-12-31", ""], ["2026-02-30"]),
    "timestamp": (["2026-03-01T00:00:00Z", "2026-03-01T01:00:00+01:00", "1970-01-01T00:00:00Z", ""], ["noon"]),
    "json": (["[1]", "7", ""], ["{"]),
}
COLUMNS = [col(f"c{at}", kind, **MARKERS) for at, kind in enumerate(CELLS)]
LOAD_COLUMNS = {"_batch_id", "_loaded_at"}


def text(chance, count, share_bad):
    cells = [(chance.sample(good, chance.randint(2, len(good))), bad) for good, bad in CELLS.values()]
    lines = (
        ",".join(chance.choice(bad if bad and chance.random() < share_bad else good) for good, bad in cells)
        for _ in range(count)
    )
    return "\n".join([",".join(column["name"] for column in COLUMNS), *lines, ""])


def outcome(root, files, monkeypatch, **keys):
    """Return all that a run makes of these files."""
    site, measures, columns = Site(root), [], StatsCollector.columns
    site.manifest(COLUMNS, max_bad_rows="50%", **keys)
    for number, data in enumerate(files):
        site.put(data, f"{number}.csv")
    with monkeypatch.context() as patch:
        patch.setattr(StatsCollector, "columns", lambda self: measures.append(columns(self)) or measures[-1])
        facts = [(each.status, each.rows, each.facts) for each in site.run().deliveries]
    kept = [site.rows(folder) for folder in ("bronze", "quarantine")]
    kept = [[{name: value for name, value in row.items() if name not in LOAD_COLUMNS} for row in each] for each in kept]
    assert kept[0]
    measured = sorted(repr(replace(each, common=[*each.common.items()])) for file in measures for each in file)
    return repr(kept), facts, measured, [pq.read_schema(path) for path in site.files("bronze")]


@pytest.mark.parametrize("seed", range(4))
def test_distinct_cells_give_what_all_cells_do(tmp_path, monkeypatch, seed):
    files = [text(random.Random(seed), LONG_BLOCK_ROWS + 100, share_bad=0.002 * (seed % 2))]
    keys = {"format": {"unquoted_empty": "missing" if seed > 1 else "text"}}
    quick = outcome(tmp_path / "quick", files, monkeypatch, **keys)
    monkeypatch.setattr(encoded, "encode", lambda cells: None)
    assert quick == outcome(tmp_path / "slow", files, monkeypatch, **keys)


@pytest.mark.parametrize("seed", range(3))
def test_files_typed_together_give_what_each_does_alone(tmp_path, monkeypatch, seed):
    chance, calls, together = random.Random(seed), [], rows.cast_together
    files = [*(text(chance, chance.choice([0, 1, 9, 30]), share_bad=0.02) for _ in range(6)), "not,the\nheader,1\n"]
    monkeypatch.setattr(rows, "cast_together", lambda *given, **keys: calls.append(1) or together(*given, **keys))
    quick = outcome(tmp_path / "quick", files, monkeypatch)
    assert len(calls) == len(COLUMNS)
    monkeypatch.setattr(stages, "type_together", lambda waiting: None)
    assert quick == outcome(tmp_path / "slow", files, monkeypatch)


def test_a_fault_in_typing_one_small_file_stops_only_that_file(site, monkeypatch):
    def failing(cells, *rest):
        return 1 / 0 if "13" in cells.to_pylist() else cast(cells, *rest)

    cast = typed._cast
    monkeypatch.setattr(typed, "_cast", failing)
    site.manifest([col("id", "int")])
    for number in (12, 13, 14):
        site.put(f"id\n{number}\n", f"{number}.csv")
    with pytest.raises(ProgramError, match=r"13\.csv.* could not be read"):
        site.run()
    assert (site.values("id"), site.files("staging")) == ([12, 14], [])


def test_the_cell_of_a_bad_row_is_in_no_dictionary_of_bronze(site):
    lines = [f"{'ab'[n % 2]},1" for n in range(2 * LONG_BLOCK_ROWS)]
    site.load([col("name"), col("n", "int")], "\n".join(["name,n", "private,x", *lines, ""]), max_bad_rows=1)
    [names] = pq.read_table(site.files("bronze")[0], read_dictionary=["name"])["name"].chunks
    assert names.dictionary.to_pylist() == ["a", "b"]


@pytest.mark.parametrize("repeats_first", [True, False])
def test_a_column_may_repeat_in_some_blocks_and_not_in_others(site, monkeypatch, repeats_first):
    monkeypatch.setattr("landing.bronze.readings.BLOCK_BYTES", 12_000)
    monkeypatch.setattr(writer, "ROW_GROUP_BYTES", 60_000)
    halves = [[f"k{n % 3:04}" for n in range(9000)], [f"k{n:04}" for n in range(9000)]]
    names = [name for half in halves[:: 1 if repeats_first else -1] for name in half]
    site.load([col("name")], "\n".join(["name", *names, ""]))
    file = pq.ParquetFile(site.files("bronze")[0])
    assert (file.num_row_groups > 2, file.schema_arrow.field("name").type) == (True, "string")
    assert file.read()["name"].to_pylist() == names
