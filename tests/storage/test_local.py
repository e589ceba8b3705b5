import os
from contextlib import closing
from datetime import UTC, datetime

import pytest

from landing.errors import StorageError
from landing.storage import Missing, create, open_store


def test_what_is_written_is_read_only_and_private(tmp_path):
    (tmp_path / "lake").mkdir(mode=0o755)
    create(open_store(tmp_path / "lake"), "raw/a/b.csv", b"x")
    assert (tmp_path / "lake/raw/a/b.csv").stat().st_mode & 0o222 == 0
    assert [path for path in (tmp_path / "lake", *(tmp_path / "lake").rglob("*")) if path.stat().st_mode & 0o007] == []


def test_links_are_followed_only_inside(tmp_path):
    inbox = tmp_path / "inbox"
    (inbox / "a").mkdir(parents=True)
    (tmp_path / "secret").write_text("x")
    (inbox / "a/real").write_text("x")
    for name, target in {"in": "real", "out": "../../secret", "up": "../..", "loop": "..", "dangling": "gone"}.items():
        (inbox / "a" / name).symlink_to(target)
    os.mkfifo(inbox / "a/pipe")
    store = open_store(inbox)
    blocked = {entry.key: bool(entry.obstacle) for entry in store.list()}
    assert blocked == {"a/real": False, "a/in": False, "a/out": True, "a/up/": True, "a/pipe": True}
    assert store.stat("a/out") is None


def test_an_absent_folder_is_not_an_empty_one(tmp_path):
    with pytest.raises(Missing):
        open_store(tmp_path / "absent").list()


def test_a_key_cannot_leave_the_store(tmp_path):
    with pytest.raises(StorageError, match="not inside"):
        create(open_store(tmp_path / "lake"), "../outside", b"x")
    assert not (tmp_path / "outside").exists()


def test_where_the_system_has_a_full_flush_that_is_used(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda descriptor, command: calls.append(command))
    monkeypatch.setattr("os.fsync", calls.append)
    create(open_store(tmp_path), "a", b"x")
    assert set(calls) == {51}


def test_destroy_removes_emptied_folders_and_a_writer_makes_its_own_again(tmp_path, monkeypatch):
    store, link, seen = open_store(tmp_path), os.link, []
    create(store, "raw/s/day/a", b"x")

    def link_after_a_destroy(staged, path):
        if not seen:
            store.destroy("raw/s/day/a")
            seen.append(os.listdir(tmp_path / "raw"))
        link(staged, path)

    monkeypatch.setattr(os, "link", link_after_a_destroy)
    create(store, "raw/s/day/b", b"x")
    assert (seen, [*store.versioned_keys("")]) == ([[]], ["raw/s/day/b"])


def test_a_writer_whose_upload_is_swept_is_told(tmp_path):
    store = open_store(tmp_path)
    with closing(store.begin("raw/a")) as upload:
        upload.write(b"half")
        store.sweep(datetime.now(UTC))
        with pytest.raises(StorageError, match="swept"):
            upload.create()
    assert [*store.list()] == []
