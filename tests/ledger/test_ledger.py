import hashlib
import json
import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

from landing.errors import StorageError
from landing.layout import record_key
from landing.ledger import (
    Damaged,
    DeliveryId,
    Landed,
    Ledger,
    Output,
    RawCopy,
    StagedFile,
    Transaction,
    log,
    prepare_lake,
)
from landing.ledger.log import NeedsUpgrade
from landing.storage import Digester, open_store, read, replace

NOW = datetime(2026, 3, 1, tzinfo=UTC)
KEY = "bronze/feed/x"


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "lake")


def opened(store):
    ledger = Ledger(store, lambda: NOW)
    prepare_lake(ledger)
    return ledger


def add(transaction, file, source="feed"):
    digester, key = Digester(), f"bronze/{source}/x"
    digester.update(file.encode())
    delivery = DeliveryId(source, file, 1)
    with closing(transaction.ledger.store.begin(key)) as upload:
        upload.write(file.encode())
        staged = StagedFile(key, upload.stage(), digester.content(), 1)
    transaction.add(Landed(delivery, RawCopy("raw/x", digester.content()), NOW, NOW))
    transaction.add(Output(staged, delivery, transaction.number))
    return staged


def filled(store, *files, source="feed"):
    ledger = opened(store)
    for file in files:
        with Transaction(ledger) as transaction:
            add(transaction, file, source)
    return ledger


def saved(ledger):
    for source in ledger.sources:
        ledger.save_index(source)
    ledger.save_checkpoint()


def files(ledger, source="feed"):
    return [delivery.id.file for delivery in ledger.source(source).deliveries()]


def path(store, key):
    return Path(store.location, key)


def lost_keys(store):
    publisher = opened(store).publisher
    publisher.finish()
    return publisher.needs_rebuild


def test_records_are_sealed_and_chained_in_a_way_that_plain_tools_can_check(store):
    ledger = filled(store, "a", "b")
    previous = ""
    for number in (1, 2, 3):
        line, seal = read(store, record_key(number)).splitlines(keepends=True)
        assert json.loads(line)["previous"] == previous
        previous = hashlib.sha256(line).hexdigest()
        assert json.loads(seal) == {"sha256": previous}
    assert ledger.head == previous


def test_the_ledger_shows_nothing_of_a_transaction_until_it_commits(store):
    ledger = opened(store)
    with Transaction(ledger) as transaction:
        add(transaction, "a")
        assert (files(transaction), files(ledger)) == (["a"], [])
    assert files(ledger) == ["a"]


def test_a_transaction_that_fails_leaves_nothing(store):
    ledger = opened(store)
    with pytest.raises(ZeroDivisionError), Transaction(ledger) as transaction:
        transaction.keep(add(transaction, "a"), 1 / 0)
    assert (files(ledger), ledger.number, [*store.list("staging/")]) == ([], 1, [])


def test_the_loser_of_a_race_goes_round_again_and_sees_the_winners_work(store):
    loser, seen = opened(store), []
    for transaction in Transaction(loser):
        with transaction:
            seen.append(files(transaction))
            add(transaction, "lost")
            if len(seen) == 1:
                filled(store, "won")
    assert (seen, files(opened(store)), read(store, KEY)) == ([[], ["won"]], ["won", "lost"], b"lost")
    assert [*store.list("staging/")] == []


def test_the_next_process_finishes_a_publish_that_was_cut_short(store, monkeypatch):
    ledger = opened(store)
    with monkeypatch.context() as patch:
        patch.setattr(store, "publish", lambda key, ticket: 1 / 0)
        with pytest.raises(ZeroDivisionError), Transaction(ledger) as transaction:
            add(transaction, "a")
    assert store.stat(KEY) is None
    assert (lost_keys(store), read(store, KEY)) == (set(), b"a")


def test_lost_staged_bytes_stay_owed_until_a_record_publishes_the_key(store):
    with Transaction(filled(store, "a")) as transaction:
        staged = add(transaction, "b")
        store.discard(staged.key, staged.ticket)
    saved(filled(store, "c", source="other"))
    assert lost_keys(store) == {KEY}
    filled(store, "d")
    assert lost_keys(store) == set()


def test_a_file_that_cannot_be_published_stops_no_other_source(store):
    opened(store)
    replace(store, "bronze/feed", b"A file is where the folder should be.")
    with pytest.raises(StorageError):
        filled(store, "a")
    assert (files(filled(store, "b", source="other"), "other"), lost_keys(store)) == (["b"], {KEY})


@pytest.mark.parametrize("lost", ["checkpoint.jsonl", "index/feed/root.jsonl", "index/feed/*.page"])
@pytest.mark.parametrize("how", ["deleted", "damaged"])
def test_the_state_is_the_same_whichever_derived_file_is_lost(store, lost, how):
    saved(filled(store, "a", "b"))
    filled(store, "x", source="other")
    filled(store, "c")
    [file] = path(store, "meta").glob(lost)
    file.unlink()
    if how == "damaged":
        file.write_bytes(b"damaged")
    ledger = opened(store)
    assert (files(ledger), ledger.source("feed").summary) == (["a", "b", "c"], ledger.replay("feed", 5).summary)
    saved(ledger)
    assert files(opened(store)) == ["a", "b", "c"]


def test_saved_state_spares_reading_the_records_and_any_other_source(store, monkeypatch):
    filled(store, "x", source="other")
    saved(filled(store, "a", "b"))
    keys, open_ = [], store.open
    monkeypatch.setattr(store, "open", lambda key: keys.append(key) or open_(key))
    assert files(opened(store)) == ["a", "b"]
    assert [key for key in keys if "other" in key or "records" in key] == [record_key(4), record_key(5)]


def test_an_index_of_another_chain_is_passed_over(store, tmp_path):
    other = open_store(tmp_path / "other")
    saved(filled(other, "x"))
    filled(store, "a", "b")
    shutil.copytree(path(other, "meta/index"), path(store, "meta/index"))
    assert files(opened(store)) == ["a", "b"]


@pytest.mark.parametrize("number", [1, 2, 3])
def test_an_edited_record_is_refused(store, number):
    filled(store, "a", "b")
    replace(store, record_key(number), read(store, record_key(number)).replace(b"2026", b"2025"))
    with pytest.raises(Damaged, match=record_key(number)):
        opened(store)


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_ledger_with_a_gap_is_refused_also_behind_its_checkpoint(store, is_saved):
    ledger = filled(store, "a", "b", "c")
    if is_saved:
        saved(ledger)
    path(store, record_key(2)).unlink()
    with pytest.raises(Damaged, match=f"{record_key(2)} is missing"):
        opened(store)


def test_a_ledger_cut_back_behind_its_checkpoint_is_refused(store):
    saved(filled(store, "a", "b"))
    path(store, record_key(3)).unlink()
    with pytest.raises(Damaged, match="checkpoint"):
        opened(store)


@pytest.mark.parametrize(
    ("marker", "key", "is_lost"),
    [
        (2, "raw/a/b", True),
        (2, "bronze/a/b", True),
        (None, "raw/a/b", True),
        (1, "bronze/a/b", True),
        (1, "raw/a/b", False),
    ],
)
def test_files_without_a_ledger_are_damage_but_for_format_1s_leftovers(store, marker, key, is_lost):
    replace(store, key, b"x")
    if marker:
        replace(store, "lake.json", b'{"format": %d}' % marker)
    if is_lost:
        with pytest.raises(Damaged, match="ledger/ is missing"):
            opened(store)
    else:
        assert (opened(store).number, json.loads(read(store, "lake.json"))) == (1, {"format": 2})


def test_a_head_far_back_is_searched_for_only_once(store, monkeypatch):
    head = opened(store).head
    filled(store, *map(str, range(25))).require_head(head)
    ledger, numbers, read_digest = opened(store), [], log.read_digest
    monkeypatch.setattr(log, "read_digest", lambda store, number: numbers.append(number) or read_digest(store, number))
    ledger.require_head(head)
    assert numbers == [1]
    with pytest.raises(StorageError, match="no record with the head"):
        ledger.require_head("0" * 64)


def test_a_newer_storage_format_is_refused(store):
    replace(store, "lake.json", b'{"format": 3}')
    with pytest.raises(StorageError, match=r"storage format 3.*Upgrade landing"):
        opened(store)


SIGNED = {"source": "feed", "by": "a", "reason": "b", "os_user": "c"}


@pytest.mark.parametrize(
    "later",
    [
        {"novelty": 1},
        {"format": 3},
        {"events": [{"event": "invented"}]},
        {"events": [{"event": "waived", "day": "2026-03-01", "novelty": 1, **SIGNED}]},
        {"events": [{"event": "advanced", "source": "feed"}]},
    ],
    ids=str,
)
def test_what_a_later_release_wrote_asks_for_an_upgrade_and_is_never_damage(store, later):
    head = opened(store).head
    record = msgspec.to_builtins(log.read_record(store, 1)[0]) | {"number": 2, "previous": head} | later
    replace(store, record_key(2), log.seal(record)[0])
    with pytest.raises(NeedsUpgrade, match="Upgrade landing"):
        opened(store)
