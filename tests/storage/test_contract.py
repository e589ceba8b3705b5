"""What every back end promises."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from landing.layout import STAGING
from landing.storage import Changed, KeyTaken, Missing, create, read, replace


def park(store, key, data):
    with closing(store.begin(key)) as upload:
        upload.write(data)
        return upload.stage()


def test_create_never_replaces(store):
    create(store, "a/b", b"first")
    with pytest.raises(KeyTaken):
        create(store, "a/b", b"second")
    assert read(store, "a/b") == b"first"


def test_replace_does(store):
    replace(store, "a/b", b"first")
    replace(store, "a/b", b"")
    assert read(store, "a/b") == b""


def test_a_missing_key(store):
    create(store, "other", b"")
    assert store.stat("a/b") is None
    with pytest.raises(Missing):
        read(store, "a/b")


def test_an_upload_that_is_closed_unfinished_leaves_nothing(store):
    with closing(store.begin("a/b")) as upload:
        upload.write(b"half")
        assert store.stat("a/b") is None
    assert [*store.list()] == []


def test_staged_bytes_are_out_of_sight_until_published(store):
    create(store, "a/b", b"old")
    ticket = park(store, "a/b", b"new")
    assert (read(store, "a/b"), len([*store.list("a/")])) == (b"old", 1)
    assert store.is_staged("a/b", ticket)
    assert store.publish("a/b", ticket)
    assert not store.is_staged("a/b", ticket)
    assert read(store, "a/b") == b"new"


def test_a_ticket_works_once_so_a_late_process_cannot_bring_back_old_bytes(store):
    old, new = park(store, "a/b", b"old"), park(store, "a/b", b"new")
    store.publish("a/b", old)
    store.publish("a/b", new)
    assert not store.publish("a/b", old)
    assert read(store, "a/b") == b"new"


@pytest.mark.parametrize("ticket", ["0" * 32, "../a/keep", "from another store", f"1:3:{'0' * 32}:unknown"])
def test_an_unknown_ticket_does_nothing(store, ticket):
    create(store, "a/keep", b"kept")
    assert not store.publish("a/b", ticket)
    store.discard("a/b", ticket)
    assert [entry.key for entry in store.list("a/")] == ["a/keep"]


def test_discard(store):
    ticket = park(store, "a/b", b"x")
    store.discard("a/b", ticket)
    assert not store.publish("a/b", ticket)


def test_sweep_takes_only_what_is_old(store):
    kept = park(store, "a/kept", b"x")
    store.sweep(datetime(2000, 1, 1, tzinfo=UTC))
    assert store.publish("a/kept", kept)
    swept = park(store, "a/swept", b"x")
    store.sweep(datetime.now(UTC) + timedelta(hours=1))
    assert not store.publish("a/swept", swept)
    assert read(store, "a/kept") == b"x"


def test_listing_keeps_awkward_names(store):
    names = ["a/b c+d.csv", "a/deep/er/数据 é.csv", "a/100%25 #1?.csv"]
    for name in [*names, "ab/other"]:
        create(store, name, name.encode())
    assert {entry.key: entry.size_bytes for entry in store.list("a/")} == {name: len(name.encode()) for name in names}
    assert [*store.list("absent/")] == []


def test_a_file_is_read_as_it_was_listed_or_not_at_all(store):
    replace(store, "a", b"one")
    listed = store.stat("a")
    with store.open("a", fingerprint=listed.fingerprint) as stream:
        assert stream.read() == b"one"
    replace(store, "a", b"other")
    with pytest.raises(Changed), store.open("a", fingerprint=listed.fingerprint) as stream:
        stream.read()


def test_streams_seek(store):
    create(store, "a", b"0123456789")
    with store.open("a", version_id="unknown") as stream:
        assert (stream.seek(-2, 2), stream.read(5), stream.seek(1), stream.read(3), stream.tell()) == (
            8,
            b"89",
            1,
            b"123",
            4,
        )


def test_scratch_files_can_be_read_and_removed_but_raw_never_is(store):
    removed, swept = (STAGING + digit * 32 for digit in "01")
    for key in (removed, swept, "raw/kept"):
        replace(store, key, b"x")
    assert read(store, removed) == b"x"
    for key in (removed, removed):
        store.remove(key)
    with pytest.raises(ValueError, match="never be deleted"):
        store.remove("raw/kept")
    assert {entry.key for entry in store.list()} == {swept, "raw/kept"}
    store.sweep(datetime.now(UTC) + timedelta(hours=1))
    assert [entry.key for entry in store.list()] == ["raw/kept"]


def test_a_listing_and_a_look_give_the_same_entry(store):
    create(store, "a/b", b"x")
    assert [*store.list("a/")] == [store.stat("a/b")]


def test_of_many_that_create_one_key_exactly_one_wins(store):
    def attempt(data):
        with suppress(KeyTaken):
            create(store, "a", data)
            return data

    with ThreadPoolExecutor(8) as pool:
        winners = [*filter(None, pool.map(attempt, [b"same"] * 4 + [b"%d" % n for n in range(4)]))]
    assert winners == [read(store, "a")]


def test_another_process_can_take_over_a_store_and_a_ticket(store):
    ticket = park(store, "a", b"")
    assert pickle.loads(pickle.dumps(store)).publish("a", ticket)
    assert read(store, "a") == b""


def test_a_stream_behaves_as_a_file_does(store, tmp_path):
    dice = random.Random(1)
    data = dice.randbytes(3_000_000)
    create(store, "a", data)
    (tmp_path / "twin").write_bytes(data)

    def into(stream, size):
        return stream.readinto(buffer := bytearray(size)), buffer

    with store.open("a") as stream, (tmp_path / "twin").open("rb") as twin:
        for _ in range(60):
            at, size = dice.randrange(len(data) + 1000), dice.choice([0, 1, 5000, 300_000, 1_500_000])
            act = dice.choice(
                [
                    lambda s: s.seek(at),  # noqa: B023
                    lambda s: s.seek(size, 1),  # noqa: B023
                    lambda s: s.seek(-size, 2),  # noqa: B023
                    lambda s: s.read(size),  # noqa: B023
                    lambda s: into(s, size),  # noqa: B023
                    lambda s: s.readline(),
                ]
            )
            assert (act(stream), stream.tell()) == (act(twin), twin.tell())
        assert (stream.seek(7), stream.read()) == (7, data[7:])


def test_a_stream_never_mixes_two_versions(store):
    replace(store, "a", b"1" * 1_000_000)
    with store.open("a") as stream:
        got = stream.read(10)
        replace(store, "a", b"2" * 1_000_000)
        with suppress(Changed):
            got += stream.read()
    assert got in (b"1" * 10, b"1" * 1_000_000)


def test_proving_a_store_leaves_nothing(store):
    store.prove_create_only()
    assert [*store.list()] == []


def test_destroy_takes_every_version_of_exactly_one_key(store):
    for key in ("raw/s/d/a", "raw/s/d/a", "raw/s/d/a.bak", "meta/.hidden", "meta/.hidden"):
        replace(store, key, b"x")
    assert store.locked("raw/s/d/a") == []
    assert [store.destroy("raw/s/d/a") for _ in range(2)] == [[], []]
    assert sorted(store.versioned_keys("")) == ["meta/.hidden", "raw/s/d/a.bak"]
    assert [*store.rewritten("raw/"), *store.versioned_keys("absent/")] == []


def test_destroy_can_keep_the_newest_version(store):
    for data in (b"old", b"older", b"new"):
        replace(store, "bronze/a", data)
    assert store.destroy("bronze/a", keep_current=True) == []
    assert (read(store, "bronze/a"), [*store.rewritten("")]) == (b"new", [])


@pytest.mark.parametrize("key", ["lake.json", "ledger/records/1", "./lake.json", "/ledger/records/1", "raw/", ""])
def test_the_ledger_cannot_be_destroyed(store, key):
    with pytest.raises(ValueError, match="never be deleted"):
        store.destroy(key)


def test_a_sweep_at_the_present_time_takes_even_what_is_in_use(store):
    with closing(store.begin("a/half")) as half:
        half.write(b"half")
        now = datetime.now(UTC)
        ticket = park(store, "a/b", b"x")
        for key in (STAGING + "kept", STAGING + "removed"):
            replace(store, key, b"x")
        store.remove(STAGING + "removed")
        assert store.sweep(now) == []
        assert ([*store.versioned_keys("")], store.publish("a/b", ticket)) == ([], False)
