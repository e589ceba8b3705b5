"""Fuzzes the CSV reader: `python -m tests.fuzz.csv_blocks -max_total_time=300`. See docs/csv.md."""

import re
import sys
from unittest import mock

import atheris

with atheris.instrument_imports(include=["landing.readers"]):
    from landing.readers import Unacceptable, decode
    from landing.readers.csv import quoting, records

from tests.readers.plain_csv import read_plainly
from tests.readers.reading import read_all
from tests.readers.test_csv_properties import source

SETTINGS = {
    "width": [1, 2, 2, 3],
    "delimiter": [",", ",", ";", "\t", ", ", ", ", "~|~", "||", "§", "\0", "\x1f", " "],
    "quote": ['"', '"', '"', "'", "none"],
    "escape": [None, None, "\\"],
    "unquoted_empty": ["text", "missing"],
    "block_bytes": [1, 2, 3, 7, 20, 64, 1 << 20, 1 << 20],
    "many_records": [0, 2, 100],
    "long_bytes": [1, 5, 16, 1 << 20, 1 << 20],
    "most_lines": [4, 1 << 20],
    "frame": [None, None, None, {}, {"footer_rows": 1}, {"skip_rows": 1, "trailer": "a.*"}],
}
CHUNK_SIZES = ("block_bytes", "many_records", "long_bytes", "most_lines")


def spelled(data, delimiter, quote):
    """Most bytes stand for a piece that matters to the grammar. After 0xFF one stands for itself."""
    pieces = [quote, quote, quote, delimiter, delimiter, delimiter, "\n", "\n", "a", "a", "\r", "\r\n", " ", "\\"]
    pieces += ["\0", "\x1f", "\ufeff", "é", "\t", delimiter[0], delimiter[-1], "c0", "c1"]
    return re.sub(rb"(?s)\xff(.)|.", lambda found: found[1] or pieces[found[0][0] % len(pieces)].encode(), data)


def outcome(data, manifest, block_bytes=1 << 20, many_records=100, long_bytes=1 << 20, most_lines=1 << 20):
    """`read_all` asserts that every line is accounted for."""
    with (
        mock.patch.object(quoting, "MANY_RECORDS", many_records),
        mock.patch.object(records, "LONG_BYTES", long_bytes),
        mock.patch.object(decode, "MOST_LINES", most_lines),
    ):
        try:
            return read_all(data, source=manifest, block_bytes=block_bytes)
        except Unacceptable as refusal:
            return refusal.fact


def check(data):
    data = data.ljust(len(SETTINGS), b"\0")
    chosen = {key: choices[byte % len(choices)] for (key, choices), byte in zip(SETTINGS.items(), data, strict=False)}
    width, frame, sizes = chosen.pop("width"), chosen.pop("frame"), {key: chosen.pop(key) for key in CHUNK_SIZES}
    delimiter, quote = chosen["delimiter"], None if chosen["quote"] == "none" else chosen["quote"]
    declared = {key: value for key, value in chosen.items() if value} | ({"header": False} if frame is None else frame)
    body = spelled(data[len(SETTINGS) :], delimiter, quote or '"')
    header = "\n" + delimiter.join(f"c{position}" for position in range(width)) + "\n"
    content = "\ufeff".encode() + (body if frame is None else body[:3] + header.encode() + body[3:])

    manifest = source(width, **declared)
    cut, whole = outcome(content, manifest, **sizes), outcome(content, manifest)
    try:
        text = content.decode()[1:]
    except UnicodeDecodeError:
        assert isinstance(cut, str) and isinstance(whole, str), (declared, content)  # noqa: PT018
        return
    assert cut == whole, (declared, sizes, text, cut, whole)
    if frame is None:
        empty = None if chosen["unquoted_empty"] == "missing" else ""
        found = list(zip(cut.lines, cut.texts, cut.rows, strict=True)), [row[:2] for row in cut.broken]
        assert found == read_plainly(text, width, delimiter, quote, chosen["escape"], empty), (declared, text, found)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_len=120", "-len_control=0", *sys.argv[1:]], check)
    atheris.Fuzz()
