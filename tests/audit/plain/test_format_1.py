"""What storage format 1 judged otherwise stays as it was judged, and nothing else is excused."""

import io
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from landing.audit.plain import verdicts
from landing.audit.plain.compare import Comparison
from landing.audit.plain.record import Raw, Record
from landing.audit.plain.tables import Table
from landing.bronze.job import Job
from tests.audit.plain.agreement import TOLERANT, agreed_rows, raw_of
from tests.manifests import col, manifest

NS = "2026-03-01T10:00:00.00000"


def parquet(**columns):
    pq.write_table(pa.table(columns), data := io.BytesIO())
    return data


def compared(column, data, quarantined, is_from_format_1=True, **keys):
    """The differences and `newly_good`, for an empty bronze and these bad rows by line. None is no quarantine file."""
    comparison = Comparison(
        Raw(lambda: io.BytesIO(data.encode()), "feed/a", manifest([column], **keys), is_from_format_1)
    )
    quarantine = quarantined and Table(parquet(_source_line=[*quarantined], _text=[*quarantined.values()]))
    return len([*comparison.differences(None, quarantine, all_known=bool(quarantined))]), comparison.newly_good


@pytest.mark.parametrize("has_quarantine", [True, False])
@pytest.mark.parametrize(
    ("column", "cell", "is_new"),
    [
        (col("v", "decimal(9,2)"), '"1,234.50"', True),
        (col("v", "int"), "\u22125", True),
        (col("v", "float"), "5\xa0", True),
        (col("v", "date"), "14th March 2026", True),
        (col("v", "date"), "14 March 2026", False),
        (col("v", "int"), " -5", False),
        (col("v", "int", null_markers={"\u2212": "None."}), "\u2212", False),
        (col("v"), "\u22125", False),
    ],
)
def test_only_a_new_spelling_excuses_a_good_record(column, cell, is_new, has_quarantine):
    arguments = (column, f"v\n{cell}\n", {2: cell} if has_quarantine else None)
    assert compared(*arguments) == ((0, 1) if is_new else (1, 0))
    assert compared(*arguments, is_from_format_1=False) == (1, 0)


def read_as(monkeypatch, *records):
    monkeypatch.setattr(verdicts.Judge, "pieces", lambda *_: iter(records))


@pytest.mark.parametrize(
    ("type", "sent", "cell", "is_new"),
    [
        ("date", "20513", "2026-03-01", True),
        ("date", '"2026-03-01"', "2026-03-01", False),
        ("decimal(9,2)", '"BOI="', "12.50", True),
        ("decimal(9,2)", '{"scale": 1, "value": "fQ=="}', "12.5", True),
        ("decimal(9,2)", '"12.50"', "12.50", False),
        ("decimal(9,2)", "1250", "1250", False),
    ],
)
def test_a_schema_excuses_only_a_value_that_needs_it(monkeypatch, type, sent, cell, is_new):
    text = f'{{"payload": {{"V": {sent}}}}}'
    read_as(monkeypatch, Record(1, text, {"v": cell}))
    found = compared(col("v", type, path="payload.v"), text, {1: text}, format={"type": "jsonl"})
    assert found == ((0, 1) if is_new else (1, 0))


# The column, its cells, and the lines in bronze today and in format 1.
MENDED = [
    (col("v", "float", allowed=["-0"]), ["0", "-0", "1"], [3, 4], []),
    (col("v", "float", forbidden=["-0"]), ["0", "1"], [4], [3, 4]),
    (col("v", "local_timestamp(9)", min=NS + "0005"), [NS + "0004", NS + "0005"], [4], [3, 4]),
    (col("v", "timestamp(9)", max=NS + "0005Z"), [NS + "0005Z", NS + "0006Z"], [3], []),
    (col("v", "local_timestamp", min=NS + "0500"), [NS + "0", NS + "1"], [4], [3, 4]),
    (col("v", "time(9)", allowed=["10:00:00.000000005", "11:00"]), ["10:00", "10:00:00.000000005"], [4], [3]),
    (col("v", "time", forbidden=["10:00:00.0000005"]), ["10:00"], [3], []),
    (col("b", nullable=False, **{"from": "preamble"}), ["x"], [], [3]),
]


@pytest.mark.parametrize("is_from_format_1", [False, True])
@pytest.mark.parametrize(("column", "cells", "today", "before"), MENDED)
def test_a_mended_constraint_leaves_old_judgements_alone(
    site, monkeypatch, column, cells, today, before, is_from_format_1
):
    if is_from_format_1:
        make = Job.__init__
        monkeypatch.setattr(Job, "__init__", lambda *given, **keys: make(*given, **keys | {"is_from_format_1": True}))
    columns = [column, col("v")] if "from" in column else [column]
    site.load(columns, "\n".join(["HDR", "v", *cells, ""]), format={"preamble": "HDR(?P<b>.+)?"}, **TOLERANT)
    lines = [line for path in site.files("bronze") for line in pq.read_table(path)["_source_line"].to_pylist()]
    assert lines == (before if is_from_format_1 else today)
    judge = verdicts.Judge(raw_of(site)._replace(is_from_format_1=is_from_format_1))
    assert [record.line for record in judge.records() if judge.verdict(record).name != "BAD"] == lines


def test_a_double_with_a_fraction_is_a_count_of_milliseconds(site):
    column = col("v", "local_timestamp", formats=["epoch_ms"])
    site.load([column], parquet(v=[1772359200000.5, 1e300, None]).getvalue(), format={"type": "parquet"}, **TOLERANT)
    assert (site.values("v"), agreed_rows(site)) == ([datetime(2026, 3, 1, 10, 0, 0, 500), None], 2)
