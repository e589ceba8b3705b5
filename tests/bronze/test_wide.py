"""The joining of a wide file's blocks."""

import io
import json
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from landing.bronze import wide
from landing.readers import OpenFile, Unacceptable, read
from tests.manifests import col, manifest
from tests.projects import Site

COLUMNS = [col("a", "int"), col("b", "bool")]


@pytest.fixture(autouse=True)
def two_columns_are_wide(monkeypatch):
    monkeypatch.setattr(wide, "WIDE_COLUMNS", 2)


def parses_and_manifest(data, type):
    source = manifest(COLUMNS, format={"type": type}, extra_columns="keep")
    return read(OpenFile(io.BytesIO(data), "a", len(data), source, block_bytes=40)), source


def joined(data, type):
    return wide.over_blocks(lambda parse: parse(), *parses_and_manifest(data, type))


def contents(blocks):
    rows = []
    for block in blocks:
        texts = block.texts(range(len(block.lines))[::-1])[::-1]
        for at, line in enumerate(block.lines.tolist()):
            cells = {name: array[at].as_py() for name, array in (block.cells | block.extras).items()}
            rows.append((line, texts[at], cells, {name for name, marks in block.plain.items() if marks[at].as_py()}))
    counts = sum(block.record_lines for block in blocks), sum(block.blank_lines for block in blocks)
    return rows, [row for block in blocks for row in block.broken], counts


def json_line(n):
    record = {"a": n if n % 8 < 4 else str(n), "b": True if n % 7 == 0 else None} | ({"c": n} if 20 < n < 30 else {})
    return "" if n % 11 == 0 else "{" if n % 13 == 0 else json.dumps(record)


def csv_line(n):
    return "a,b,c" if not n else "" if n % 11 == 0 else "1,2,3,4" if n % 13 == 0 else f'{n},true,"x\n{n}"'


@pytest.mark.parametrize(("type", "line"), [("jsonl", json_line), ("csv", csv_line)])
def test_joined_blocks_hold_what_the_readers_blocks_hold(type, line):
    data = "".join(f"{line(n)}\n" for n in range(300)).encode()
    blocks, fewer = [parse() for parse in parses_and_manifest(data, type)[0]], [*joined(data, type)]
    assert 1 < len(fewer) < len(blocks) / 3
    assert contents(fewer) == contents(blocks)


def test_a_joined_block_stops_growing_at_its_size(monkeypatch):
    data = b'{"a": 1, "b": true}\n' * 300
    unbounded = len([*joined(data, "jsonl")])
    monkeypatch.setattr(wide, "_JOINED_BYTES", 50)
    assert len([*joined(data, "jsonl")]) > 2 * unbounded


def test_the_rows_before_a_fault_of_the_file_are_given_first():
    blocks = joined(b'{"a": 1, "b": true}\n' * 105 + b"\xff\n", "jsonl")
    lines = (line for block in blocks for line in block.lines.tolist())
    assert [*islice(lines, 105)] == [*range(1, 106)]
    with pytest.raises(Unacceptable, match="Line 106 has a byte"):
        next(lines)


@pytest.mark.parametrize("is_nested", [False, True])
def test_row_groups_whose_categories_together_outnumber_their_indices_stay_readable(tmp_path, is_nested):
    site, file, groups = Site(tmp_path), io.BytesIO(), []
    for group in "xy":
        codes = pa.DictionaryArray.from_arrays(pa.array(range(100), pa.int8()), [f"{group}{n}" for n in range(100)])
        groups.append(
            pa.table({"a": range(100), "b": pa.ListArray.from_arrays(range(101), codes) if is_nested else codes})
        )
    with pq.ParquetWriter(file, groups[0].schema) as writer:
        for rows in groups:
            writer.write(rows)
    rules = [{"name": "filled", "sql": "b is not null"}]
    site.load(
        [col("a", "int"), col("b", "native")], file.getvalue(), "a.parquet", format={"type": "parquet"}, rules=rules
    )
    with pq.ParquetFile(*site.files("bronze")) as bronze:
        read_back = [bronze.read_row_group(at)["b"].to_pylist() for at in range(bronze.num_row_groups)]
    assert read_back == [rows["b"].to_pylist() for rows in groups]
