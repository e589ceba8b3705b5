"""Records that are sealed and chained correctly, but that no run could have written. `verify --deep` fails on each."""

import io
import json
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from landing.ledger import (
    DeliveryId,
    Landed,
    Ledger,
    Output,
    Replaced,
    Rows,
    StagedFile,
    TableCommitted,
    Transaction,
)
from landing.storage import Digester, read
from tests.manifests import col

COLUMNS = [col("id", "int"), col("amount", "decimal(12,2)")]
A, B, GONE, BAD = (DeliveryId("feed", f"feed/{name}.csv", 1) for name in ("a", "b", "gone", "bad"))


class Forger:
    """A lake with two accepted deliveries, a withdrawn one and a rejected one, and one more record in the making."""

    def __init__(self, site, **keys):
        for name, rows in (("b", "2,20.00\n"), ("gone", "3,30.00\n"), ("bad", "4,40.00\nx,1\ny,2\n")):
            site.put(f"id,amount\n{rows}", f"{name}.csv")
        site.load(COLUMNS, "id,amount\n1,10.00\nx,1\n", max_bad_rows=1, **keys)
        self.store, self.site = site.project.lake, site
        before = Ledger(self.store, datetime.now)
        self.keys = {id: before.delivery(id).bronze_key for id in (A, B, GONE)}
        self.rows = {id: self.read(key) for id, key in self.keys.items()}
        site.project.withdraw("feed", GONE.file, by="Ann", reason="Sent in error.")
        self.ledger = Ledger(self.store, lambda: datetime.now(UTC))
        self.head, self.transaction = self.ledger.head, Transaction(self.ledger)
        assert site.project.verify(depth="deep").problems == []

    def read(self, key):
        return pq.read_table(io.BytesIO(read(self.store, key)))

    def judgement(self, id, **changes):
        return replace(self.ledger.judgement(id, self.ledger.delivery(id).judged_in), **changes)

    def publish(self, key, content, id, *, vacant=False, judged_now=False):
        if isinstance(content, pa.Table):
            pq.write_table(content, sink := io.BytesIO())
        data, digester = sink.getvalue() if isinstance(content, pa.Table) else content, Digester()
        digester.update(data)
        with closing(self.store.begin(key)) as upload:
            upload.write(data)
            file = StagedFile(key, upload.stage(), digester.content(), 0 if vacant else len(content))
        judged_in = self.transaction.number if judged_now else self.ledger.delivery(id).judged_in
        self.transaction.add(Output(file, id, judged_in, vacant))

    def empty(self, id):
        self.publish(self.keys[id], self.rows[id][:0], id, vacant=True)

    def edited(self, id):
        return self.rows[id].set_column(1, "amount", pa.array([Decimal("999999.00")], pa.decimal128(12, 2)))


def an_edited_amount_called_vacant(f):
    f.publish(f.keys[A], f.edited(A), A, vacant=True)


def an_edited_amount_called_a_rebuild(f):
    f.publish(f.keys[A], f.edited(A), A)


def rows_emptied_with_no_withdrawal(f):
    f.empty(A)


def one_delivery_under_two_keys(f):
    f.publish("bronze/feed/v1/again.parquet", f.rows[A], A)


def a_second_copy_called_vacant(f):
    f.publish("bronze/feed/v1/again.parquet", f.rows[A], A, vacant=True)


def a_second_copy_called_a_delta_log(f):
    f.publish("bronze/feed/v1/_delta_log/again.parquet", f.rows[A], A, vacant=True)


def rows_in_another_sources_folder(f):
    f.publish("bronze/other/v1/a.parquet", f.rows[A], A)


def another_deliverys_rows(f):
    f.publish(f.keys[A], f.rows[B], A)


def withdrawn_rows_brought_back(f):
    f.publish(f.keys[GONE], f.rows[GONE], GONE)


def withdrawn_rows_judged_again_with_no_decision(f):
    f.transaction.add(f.judgement(GONE))
    f.publish(f.keys[GONE], f.rows[GONE], GONE, judged_now=True)


def an_accepted_delivery_skipped_with_no_decision(f):
    f.transaction.add(f.judgement(B, status="skipped"))
    f.empty(B)


def replaced_by_a_stranger(f):
    f.transaction.add(Replaced(B, A))
    f.empty(B)


def a_rejection_closed_by_a_stranger(f):
    f.transaction.add(Replaced(BAD, A))


def too_many_bad_rows_accepted(f):
    f.transaction.add(f.judgement(BAD, status="accepted", facts=f.judgement(A).facts, rows=Rows(3, 1, 2)))


def the_same_bytes_under_a_new_name(f):
    copy, raw = DeliveryId("feed", "feed/copy.csv", 1), f.ledger.delivery(B).raw
    f.transaction.add(Landed(copy, raw, f.ledger.now(), f.ledger.now()))
    f.transaction.add(f.judgement(B, delivery=copy))
    rows = f.rows[B].set_column(3, "_source_file", pa.array([copy.file]))
    f.publish("bronze/feed/v1/copy.parquet", rows, copy, judged_now=True)


def quarantine_emptied(f):
    key = f.ledger.delivery(A).key_in("quarantine/")
    f.publish(key, f.read(key)[:0], A, vacant=True)


def a_rejected_deliverys_quarantine_cut(f):
    key = f.ledger.delivery(BAD).key_in("quarantine/")
    f.publish(key, f.read(key)[:1], BAD)


FORGERIES = {
    an_edited_amount_called_vacant: "holds rows",
    an_edited_amount_called_a_rebuild: "line 2, amount",
    rows_emptied_with_no_withdrawal: "line 2",
    one_delivery_under_two_keys: "holds rows",
    a_second_copy_called_vacant: "holds rows",
    a_second_copy_called_a_delta_log: "holds rows",
    rows_in_another_sources_folder: "holds rows",
    another_deliverys_rows: "_source_file",
    withdrawn_rows_brought_back: "holds rows",
    withdrawn_rows_judged_again_with_no_decision: "no decision",
    an_accepted_delivery_skipped_with_no_decision: "no decision",
    replaced_by_a_stranger: "replaces",
    a_rejection_closed_by_a_stranger: "replaces",
    too_many_bad_rows_accepted: "more bad rows",
    the_same_bytes_under_a_new_name: "same bytes",
    quarantine_emptied: "line 3",
    a_rejected_deliverys_quarantine_cut: "line 4",
}


def commit(f, actions, **event):
    """Add version 2 of the Delta table, with this log and this event."""
    manifest, log = f.ledger.delivery(A).manifest, "".join(f"{json.dumps(action)}\n" for action in actions)
    f.publish(f"bronze/feed/v1/_delta_log/{2:020}.json", log.encode(), A, vacant=True)
    if event:
        f.transaction.add(TableCommitted("feed", "bronze/feed/v1/", 2, f.ledger.now(), manifest, **event))


def name(f, id):
    return f.keys[id].rpartition("/")[2]


def a_commit_with_no_event(f):
    commit(f, [{"remove": {"path": name(f, A)}}])


def a_file_removed_with_no_withdrawal(f):
    commit(f, [{"remove": {"path": name(f, A)}}], removed=(name(f, A),))


def a_withdrawn_file_added_again(f):
    commit(f, [{"add": {"path": name(f, GONE)}}], added=(name(f, GONE),))


def a_log_that_says_more_than_its_event(f):
    commit(f, [{"add": {"path": name(f, A), "deletionVector": {}}}], added=(name(f, A),))


def an_earlier_versions_file_edited(f):
    f.publish(f.keys[GONE], f.edited(GONE), GONE)


def the_last_commit_made_again(f):
    folder, manifest = "bronze/feed/v1/", f.ledger.delivery(A).manifest
    f.publish(f"{folder}_delta_log/{1:020}.json", b'{"commitInfo": {}}\n', A, vacant=True)
    f.transaction.add(TableCommitted("feed", folder, 1, f.ledger.now(), manifest))


DELTA_FORGERIES = {
    the_last_commit_made_again: "not the commit",
    an_edited_amount_called_vacant: "holds rows",
    a_commit_with_no_event: "no part of the log",
    a_file_removed_with_no_withdrawal: "line 2",
    a_withdrawn_file_added_again: "holds rows",
    a_log_that_says_more_than_its_event: "not the commit",
    an_earlier_versions_file_edited: "line 2, amount",
}


@pytest.mark.parametrize(
    ("bronze", "forge", "expected"),
    [*(("parquet", *each) for each in FORGERIES.items()), *(("delta", *each) for each in DELTA_FORGERIES.items())],
)
def test_a_forged_record_passes_the_seals_and_fails_the_deep_check(site, bronze, forge, expected):
    forger = Forger(site, bronze=bronze)
    with forger.transaction:
        forge(forger)
    assert site.project.verify(head=forger.head).problems == []
    found = site.project.verify(depth="deep", head=forger.head)
    assert any(expected in problem.message for problem in found.problems), found.problems
    assert found.changed
    since = site.project.verify(depth="deep", since=forger.head)
    assert any(expected in problem.message for problem in since.problems), since.problems
    assert ({*since.problems} - {*found.problems}, since.changed) == (set(), found.changed)


def test_what_changed_since_a_head_is_named_with_older_deliveries_first(site):
    site.load(COLUMNS, "id,amount\n1,1\n", "z.csv")
    head = site.project.verify().head
    site.load(COLUMNS, "id,amount\n2,2\n")
    site.project.withdraw("feed", "feed/z.csv", by="Ann", reason="Sent in error.")
    changed = site.project.verify(depth="deep", head=head).changed
    assert [(change.file, change.is_new, change.what) for change in changed] == [
        ("feed/z.csv", False, ["withdrawn by Ann"]),
        ("feed/a.csv", True, ["landed", "accepted"]),
    ]
