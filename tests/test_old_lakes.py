"""A lake that a release wrote opens, whole, in every later one. The lakes in tests/lakes are never made anew."""

import json
import shutil
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import get_args

import msgspec
import pyarrow.parquet as pq
import pytest

from landing import layout
from landing.ledger import Fact, Judged, Ledger, log, records
from landing.storage import open_store, replace
from tests.interrupted import FORMAT_1_HEAD as HEAD
from tests.interrupted import FORMAT_1_LAKE
from tests.manifests import col
from tests.pgp import new_key_ring  # noqa: F401

FORMAT_2_HEAD = "4aa3a542ca08eda3d347f34fe55e5adad680abae3e32e8762e34b7a5fe89a439"

# This lake began as format-1-spellings, since only a lake that was upgraded can have a recount.
EVERY_RECORD = FORMAT_1_LAKE.with_name("format-2-every-record")
EVERY_RECORD_HEAD = "29155692fbf6559a833b10feab52699897c3fdbfc298d534d5d724df0d9126dd"
EVERY_RECORD_ROWS = {
    "id, who, amount::text from daily": [
        (3, "person-03", "-3.50"),
        (4, "person-04", "4.00"),
        (6, "person-06", None),
        (7, "person-07", "7.00"),
        (11, "person-11", None),
    ],
    "id, _source_file from sets": [(1, "sets/a/part-0.csv"), (3, "sets/a/part-1.csv")],
    "branch from batches_heads": [("NORTH",)],
    "who, amount, _source_line, _parent_line from batches_entries": [
        ("person-31", 11, 2, 1),
        ("person-33", None, 4, 1),
    ],
    "id from sealed": [(1,), (2,)],
    "id, _schema_version from delta": [(2, "1.1.0"), (4, "1.1.0")],
    "id from iceberg": [(2,), (3,)],
    "id from mishaps": [(1,)],
    "id from topic": [(1,), (2,), (3,), (5,)],
    "id, _op from slot": [(1, "d"), (1, "r"), (2, "c")],
    "amount::text from plain": [("-5.00",), ("1.50",), ("1234.50",)],
}


@pytest.mark.parametrize("without", [(), ("meta",)])
def test_format_1_verifies_rebuilds_and_takes_new_deliveries(site, without):
    shutil.copytree(FORMAT_1_LAKE, site.lake, ignore=shutil.ignore_patterns(*without))
    verified = site.project.verify(depth="deep")
    assert (verified.problems, verified.head, verified.rows_compared) == ([], HEAD, 3)
    site.manifest([col("id")], source="new")
    site.put("id\na\n", source="new")
    assert (len(site.statuses()), json.loads((site.lake / "lake.json").read_text())) == (5, {"format": 1})
    assert site.run("new").ok
    assert json.loads((site.lake / "lake.json").read_text()) == {"format": 2}
    loads = pq.read_table(site.lake / "meta/loads")
    assert sorted(loads["source"].to_pylist()) == ["feed"] * 4 + ["new", "table"]
    assert site.statuses() == [
        ("2026-03-01.csv", 1, "replaced"),
        ("2026-03-01.csv", 2, "accepted"),
        ("2026-03-02.csv", 1, "withdrawn"),
        ("2026-03-03.csv", 1, "rejected"),
        ("a.csv", 1, "accepted"),
        ("a.csv", 1, "accepted"),
    ]
    assert site.values("id", "amount", folder="bronze/feed") == [(1, Decimal("1.50")), (1, None)]
    folders = ("bronze/feed", "quarantine", "exceptions")
    before = [site.rows(folder) for folder in folders]
    for folder in ("bronze", "quarantine", "exceptions"):
        shutil.rmtree(site.lake / folder)
    assert site.project.rebuild().ok
    assert [site.rows(folder) for folder in folders] == before
    assert site.project.verify(depth="deep", head=HEAD).problems == []
    assert [row.text for row in site.project.trace("feed", {"id": "9"}).rows] == ["9,9.00"]
    assert "Sent in error." in site.project.render_report("html")


@pytest.mark.parametrize(("format", "status"), [(1, "accepted"), (2, "rejected")])
def test_a_rejection_that_a_fault_of_the_program_caused_in_format_1_is_retried(site, format, status):
    site.load([col("id")], "id\na\n")
    for folder in ("bronze", "meta"):
        shutil.rmtree(site.lake / folder)
    store, previous = site.project.lake, ""
    fault = Fact.failed("readable", "Reading stopped on an unexpected ImportError. Please report this fault.")
    for number in log.record_numbers(store):
        record = log.read_record(store, number)[0]
        rejected = {"status": "rejected", "facts": (fault,)}
        events = [msgspec.structs.replace(e, **rejected) if isinstance(e, Judged) else e for e in record.events]
        changes = {"format": format, "previous": previous, "events": events, "outputs": ()}
        data, previous = log.seal(msgspec.structs.replace(record, **changes))
        replace(store, layout.record_key(number), data)
    site.run()
    assert site.statuses() == [("a.csv", 1, status)]


def test_rows_that_format_1_set_aside_for_their_spelling_are_noted_and_then_loaded_by_a_rebuild(site):
    shutil.copytree(FORMAT_1_LAKE.with_name("format-1-spellings"), site.lake)
    before = site.project.verify(depth="deep")
    assert (before.problems, len(before.notes), before.rows_compared) == ([], 3, 2)
    assert site.project.rebuild().ok
    after = site.project.verify(depth="deep", head=before.head)
    assert (after.problems, after.notes, after.rows_compared) == ([], [], 5)
    assert site.values("amount", folder="bronze/plain") == [Decimal(n) for n in ("-5.00", "1.50", "1234.50")]
    assert site.values("_text", folder="quarantine") == ["3,x", "3,x"]
    assert pq.read_table(site.lake / "meta/loads")["rows_in_bronze"].to_pylist() == [1, 0, 2, 2]


@pytest.mark.parametrize("without", [(), ("meta",)])
def test_format_2_verifies_and_rebuilds(site, without):
    shutil.copytree(FORMAT_1_LAKE.with_name("format-2"), site.lake, ignore=shutil.ignore_patterns(*without))
    (site.root / "manifests/feed.yaml").write_bytes(site.files("ledger/manifests/feed")[0].read_bytes())
    [feed] = (status := site.project.status("feed")).sources
    assert [delivery.status for delivery in status.deliveries] == ["replaced", "accepted", "withdrawn", "rejected"]
    assert feed.fact("undisputed").status == "fail"
    before = site.rows("bronze/feed")
    shutil.rmtree(site.lake / "bronze")
    assert (site.project.rebuild().ok, site.rows("bronze/feed")) == (True, before)
    verified = site.project.verify(depth="deep", head=FORMAT_2_HEAD)
    assert (verified.problems, verified.rows_compared) == ([], 3)


@pytest.fixture
def every_record(site, new_key_ring, monkeypatch):  # noqa: F811
    """A copy of that lake, with no manifests, inbox, catalog or server. The source `sealed` needs a passphrase."""
    monkeypatch.setenv("GNUPGHOME", new_key_ring().home)
    monkeypatch.setenv("LANDING_PGP_PASSPHRASE", "made up")
    monkeypatch.chdir(site.root)  # With no manifests, that is where the relative path to the catalog starts.
    shutil.copytree(EVERY_RECORD, site.lake)
    (site.root / "manifests").rmdir()
    return site


def selected(site, query):
    return [tuple(row.values()) for row in site.project.sql(f"select {query} order by all").read_all().to_pylist()]


def test_a_lake_with_every_kind_of_record_verifies_and_rebuilds(every_record):
    site = every_record
    verified = site.project.verify(depth="deep")
    assert (verified.problems, verified.head, verified.rows_compared) == ([], EVERY_RECORD_HEAD, 30)

    def outputs():
        files = (file for folder in ("bronze", "quarantine", "exceptions") for file in site.files(folder))
        return {file: pq.ParquetFile(file).read().to_pylist() for file in files if file.suffix == ".parquet"}

    before = outputs()
    for folder in ("bronze", "quarantine", "exceptions", "meta"):
        shutil.rmtree(site.lake / folder)
    assert (site.project.rebuild().ok, outputs()) == (True, before)
    assert site.project.verify(depth="deep", head=EVERY_RECORD_HEAD).problems == []


def test_a_lake_with_every_kind_of_record_is_queried_traced_and_reported(every_record):
    project = every_record.project
    assert {query: selected(every_record, query) for query in EVERY_RECORD_ROWS} == EVERY_RECORD_ROWS
    assert [row.text for row in project.trace("daily", {"id": "3"}).rows] == ["3,person-03,3.00", "3,person-03,-3.50"]
    assert [len(project.trace(None, {"who": f"person-{n}"}).rows) for n in (21, 22)] == [1, 0]
    report = project.render_report("html")
    assert [text for text in ("case-1", "case-2", "Asked for.", "000002-segment.parquet") if text not in report] == []


def test_a_lake_with_every_kind_of_record_takes_new_deliveries(every_record):
    site = every_record
    ledger, sources = Ledger(site.project.lake, partial(datetime.now, UTC)), ("daily", "delta", "iceberg")
    (site.root / "manifests").mkdir()
    for source in sources:
        stored = ledger.manifests.get(source, ledger.source(source).summary.manifest)
        (site.root / f"manifests/{source}.yaml").write_text(stored.text)
    site.put("id,who,amount\n7,person-07,1.00\n", "2020-03-05_north.csv", "daily")
    site.put('{"rows": 1}', "2020-03-05_north.csv.json", "daily")
    for source in ("delta", "iceberg"):
        site.put("id,who\n9,person-99\n", "b.csv", source)
    new = [d for d in site.project.run(*sources, head=EVERY_RECORD_HEAD).deliveries if d.status == "accepted"]
    assert [d.source for d in new] == [*sources]
    assert any("is also on line 5 of daily/2020-03-03_south.csv" in fact.message for fact in new[0].facts)
    assert (selected(site, "id from delta"), selected(site, "id from iceberg")) == (
        [(2,), (4,), (9,)],
        [(2,), (3,), (9,)],
    )
    assert site.project.verify(head=EVERY_RECORD_HEAD).problems == []


def shapes_in(value):
    """Yield each kind of record in a value, each field that is not at its default, and each word such as a status."""
    if isinstance(value, tuple):
        yield from (shape for item in value for shape in shapes_in(item))
    elif isinstance(value, records.Stored):
        yield (kind := type(value).__name__)
        for field in msgspec.structs.fields(value):
            if (held := getattr(value, field.name)) != field.default:
                yield f"{kind}.{field.name}"
                yield from [f"{kind}.{field.name}={held}"] if isinstance(held, str) else shapes_in(held)


def shapes_of(of, within=""):
    """Yield all that `shapes_in` could find in a value of this type."""
    if isinstance(of, type) and issubclass(of, records.Stored):
        yield of.__name__
        for field in msgspec.structs.fields(of):
            yield (name := f"{of.__name__}.{field.name}")
            yield from shapes_of(field.type, name)
    elif isinstance(of, str):
        yield f"{within}={of}"
    else:
        yield from (shape for argument in get_args(of) for shape in shapes_of(argument, within))


def test_every_kind_of_record_and_every_field_is_in_a_frozen_lake():
    stores = [open_store(lake) for lake in FORMAT_1_LAKE.parent.iterdir() if lake.is_dir()]
    frozen = tuple(log.read_record(store, number)[0] for store in stores for number in log.record_numbers(store))
    # Only a bucket gives versions, and a part's erased lines are worked out from the erasures, not recorded with it.
    assert {*shapes_of(records.Record)} - {*shapes_in(frozen)} == {"RawCopy.version_id", "Part.erased_lines"}
