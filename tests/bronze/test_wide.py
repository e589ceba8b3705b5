"""The joining of a wide file's blocks."""

import io
import json
from itertools import islice

import pytest

from landing.bronze import wide
from landing.readers import OpenFile, Unacceptable, read
from tests.manifests import col, manifest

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
