"""`verify --since` finds what the whole check finds in what came after a head, and reads little of what came before."""

import json
import random
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

import pytest
from msgspec.structs import replace

from landing import LandingError, layout
from landing.audit.chain import Chain
from landing.bronze.intact import stray_files
from landing.ledger import DeliveryId, Landed, Ledger, SourceIndex, Transaction, log
from landing.pipeline.versions import Versions
from landing.storage import LocalStore
from tests.audit.test_expected import GONE, B, Forger
from tests.manifests import col

COLUMNS = [col("who"), col("n", "int")]
WHO = {"by": "Ann", "reason": "Asked for."}


def history(site, chance, bronze):
    """Do one random thing after another to a lake, and yield after each."""
    numbers, keys = count(), {"redelivery": "replace", "duplicates": "skip", "max_bad_rows": 1, "bronze": bronze}
    project, sent, versions = site.project, [], (f"{major}.0.0" for major in count(1))

    def deliver(text=None):
        rows = [f"person-{chance.randrange(3)},{next(numbers)}" for _ in range(3)] + ["x,y"] * chance.choice([0, 1, 2])
        sent.append(text or "who,n\n" + "\n".join(rows) + "\n")
        site.put(sent[-1], f"{chance.choice('abc')}.csv")
        project.run()

    def file():
        return chance.choice(project.status().deliveries).file

    def new_major():
        site.manifest(COLUMNS, version=next(versions), **keys)
        project.run()

    steps = [
        *[deliver] * 5,
        lambda: deliver(chance.choice(sent)),
        lambda: project.accept("feed", file(), **WHO),
        lambda: project.withdraw("feed", file(), **WHO),
        lambda: project.purge("feed", file(), yes=True, **WHO),
        lambda: project.erase("feed", where={"who": f"person-{chance.randrange(3)}"}, yes=True, **WHO),
        lambda: project.legal_hold("feed", file(), case="C", release=chance.random() < 0.5, **WHO),
        lambda: (
            site.manifest(COLUMNS, version=major.replace(".0.0", f".0.{next(numbers)}"), **keys)
            or project.reload("feed", **WHO)
        ),
        project.rebuild,
        new_major,
    ]
    for step in [new_major, deliver, *chance.choices(steps, k=100)]:
        with suppress(LandingError):
            step()
        major = project.manifests()["feed"].version.partition(".")[0] + ".0.0"
        yield


def named_after(site, number):
    """Return the files that are there, and that the records after this one name."""
    text = "".join(path.read_text() for path in site.files("ledger/records")[number:])
    files = (path for folder in ("raw", "bronze", "quarantine") for path in site.files(folder))
    return [path for path in files if f'"{path.relative_to(site.lake)}"' in text]


@pytest.mark.parametrize("seed", range(2))
def test_it_agrees_with_the_whole_check_on_random_histories(site, seed):
    chance, heads = random.Random(seed), []
    for _ in zip(range(12), history(site, chance, "delta" if seed % 2 else "parquet"), strict=False):
        if heads:
            found = site.project.verify(depth="deep", since=heads[-1][1])
            assert (found.problems, found.pending) == ([], [])
        ledger = Ledger(site.project.lake, None)
        heads.append((ledger.number, ledger.head))
    whole, from_the_start = (site.project.verify(depth="deep", since=head) for head in (None, heads[0][1] or None))
    assert (whole.problems, from_the_start.problems, from_the_start.rows_compared) == ([], [], whole.rows_compared)
    for number, head in chance.sample(heads[1:-1], 2):
        found = site.project.verify(depth="deep", since=head)
        assert (found.problems, found.changed) == ([], site.project.verify(depth="quick", head=head).changed)
        later = [*named_after(site, number), *site.files("ledger/records")[number:]]
        for path in chance.sample(later, min(len(later), 2)):
            kept = path.read_bytes()
            path.unlink()
            path.write_bytes(kept[:5] + bytes([kept[5] ^ 1]) + kept[6:])
            whole, found = (site.project.verify(depth="deep", since=each).problems for each in (None, head))
            assert next(problem for problem in whole if site.lake / problem.path == path) in found
            path.write_bytes(kept)


class Watched(LocalStore):
    def __init__(self, root):
        super().__init__(root)
        self.opened = []

    def open(self, key, **keys):
        self.opened.append(key)
        return super().open(key, **keys)


def test_what_is_read_does_not_grow_with_the_past(site):
    site.manifest(COLUMNS, redelivery="replace")
    opened = []
    for night in range(2):
        for n in range(1 + 5 * night):
            site.put(f"who,n\nold-{night},{n}\n", f"{night}-{n}.csv")
            site.run()
        site.put(f"who,n\nlast,{night}\n", f"last-{night}.csv")
        head = site.run().head
        site.put(f"who,n\ncorrected,{night}\n", f"{night}-0.csv"), site.put(f"who,n\nnew,{night}\n", f"new-{night}.csv")
        site.run()
        found = site.open(lake=(store := Watched(site.lake))).verify(depth="deep", since=head)
        assert (found.problems, found.rows_compared) == ([], 2)
        opened.append(len(store.opened))
    assert opened[0] == opened[1]
    shutil.rmtree(site.lake / "meta")
    assert site.project.verify(depth="deep", since=head) == found


def test_a_lake_that_lacks_the_head_is_refused(lake):
    head = lake.project.verify().head
    for heads in ({"since": "0" * 64}, {"since": head, "head": "0" * 64}):
        [problem] = lake.project.verify(depth="deep", **heads).problems
        assert problem.message.startswith("has no record with the given head")
    with pytest.raises(LandingError, match="--since takes a whole digest"):
        lake.project.verify(since="")


def test_it_says_what_it_did_not_check(lake):
    head = lake.project.verify().head
    lake.put("who,n,day\nC9,9,\n", "c.csv")
    lake.run()
    old = next(path for path in lake.files("raw") if path.name == "a.csv")
    old.unlink()
    done = lake.cli("verify", "--deep", "--since", head)
    assert (done.returncode, "Intact." in done.stdout, lake.project.verify().ok) == (0, False, False)
    assert "Not checked: the records up to that head" in done.stdout
    found = json.loads(json.dumps(lake.project.verify(depth="deep", since=head).to_json()))
    assert (found["since"], found["rows_compared"], len(found["not_checked"])) == (
        head,
        1,
        done.stdout.count("Not che"),
    )


def test_a_file_that_was_put_into_bronze_is_found(lake):
    head = lake.project.verify().head
    shutil.copy(own := lake.files("bronze")[0], own.with_name("more.parquet"))
    [problem] = lake.project.verify(depth="deep", since=head).problems
    assert "more.parquet is in no record" in problem.message


@pytest.mark.parametrize("key", ["bronze/more.parquet", "bronze/ghost/v1/more.parquet"])
def test_a_file_in_bronze_outside_every_source_is_found(lake, key):
    head, own = lake.project.verify().head, lake.files("bronze")[0]
    (planted := lake.lake / key).parent.mkdir(parents=True, exist_ok=True)
    planted.with_name(".DS_Store").write_text("")
    assert lake.project.verify(depth="deep", since=head).ok
    shutil.copy(own, planted)
    assert [problem.path for problem in lake.project.verify(depth="deep", since=head).problems] == [key]


def test_the_first_file_of_a_source_that_a_run_has_just_loaded_is_no_stray(lake):
    behind = Ledger(LocalStore(lake.lake), lambda: datetime.now(UTC))
    lake.manifest(COLUMNS, source="late")
    lake.put("who,n\nC1,1\n", source="late")
    lake.run("late")
    assert lake.files("bronze/late")
    assert (behind.sources, stray_files(behind)) == (["feed"], [])


def test_a_new_delivery_that_takes_the_file_of_an_old_one_is_found(site):
    f = Forger(site, duplicates="load")
    copy = DeliveryId("feed", "feed/copy.csv", 1)
    with f.transaction:
        f.transaction.add(Landed(copy, f.ledger.delivery(B).raw, f.ledger.now(), f.ledger.now()))
        f.transaction.add(f.judgement(B, delivery=copy))
        f.publish(f.keys[B], f.rows[B].set_column(3, "_source_file", [[copy.file]]), copy, judged_now=True)
    assert site.project.verify(depth="deep", since=f.head).problems == site.project.verify(depth="deep").problems != []


def test_neither_an_index_nor_a_resealed_record_makes_wrong_rows_pass(site, monkeypatch):
    f = Forger(site)
    with f.transaction:
        f.publish(f.keys[GONE], f.edited(GONE), GONE)
    for records in (lambda _, d: {d.landed_in, d.judged_in}, lambda _, d: {d.landed_in}, lambda _, d: set()):
        with monkeypatch.context() as patch:
            patch.setattr(SourceIndex, "records_about", records)
            assert not site.project.verify(depth="deep", since=f.head).ok
    record = f.ledger.record(number := f.ledger.delivery(GONE).landed_in)
    (path := site.lake / layout.record_key(number)).unlink()
    path.write_bytes(log.seal(replace(record, code="other"))[0])
    assert [problem.path for problem in site.project.verify(since=f.head).problems] == [layout.record_key(number)]


def assert_doubled_since(site, head):
    [problem] = site.project.verify(depth="deep").problems
    assert "accepted, beside another" in problem.message
    assert site.project.verify(depth="deep", since=head).problems == [problem]


def test_a_second_name_of_one_identity_is_found(site, monkeypatch):
    site.load(COLUMNS, "who,n\na,1\n", "north_1.csv", files="feed/{branch}_{nth}.csv", identity=["branch"])
    head = site.project.verify().head
    site.put("who,n\nb,2\n", "north_2.csv")
    with monkeypatch.context() as patch:
        patch.setattr(Versions, "_names", lambda self, index, file: [file])
        site.run()
    assert_doubled_since(site, head)


def test_a_first_version_that_comes_back_beside_the_second_is_found(site):
    site.load(COLUMNS, "who,n\na,1\n", redelivery="replace")
    site.project.withdraw("feed", "feed/a.csv", **WHO)
    site.put("who,n\nb,2\n")
    head = site.run().head
    ledger, first = Ledger(site.project.lake, lambda: datetime.now(UTC)), DeliveryId("feed", "feed/a.csv", 1)
    with Transaction(ledger) as transaction:
        transaction.add(ledger.judgement(first, ledger.delivery(first).judged_in))
    doubled = [
        [problem for problem in site.project.verify(depth="deep", since=each).problems if "beside" in problem.message]
        for each in (None, head)
    ]
    assert doubled[0] == doubled[1] != []


def test_a_snapshot_that_doubles_one_of_its_day_is_found_among_those_of_other_days(site, monkeypatch):
    monkeypatch.setattr("landing.audit.past._MOST_ALIKE", 1)
    keys = {"files": "feed/{day}_{branch}.csv", "identity": ["day", "branch"], "business_date": "day"}
    site.manifest([*COLUMNS, col("day", "date", **{"from": "path"})], kind="snapshot", **keys)
    for day in (1, 2):
        site.put("who,n\na,1\n", f"2026-03-0{day}_north.csv")
    head = site.run().head
    site.put("who,n\na,1\n", "2026-03-02_south.csv")
    with monkeypatch.context() as patch:
        patch.setattr(SourceIndex, "with_content", lambda self, content: iter(()))
        site.run()
    assert_doubled_since(site, head)


@pytest.mark.parametrize("is_whole", [True, False])
def test_the_head_does_not_pass_a_file_that_a_run_added_during_the_check(site, monkeypatch, is_whole):
    site.load(COLUMNS, "who,n\na,1\n", "first.csv", redelivery="replace")
    head, read = site.project.verify().head, Chain.read
    site.put("who,n\nb,2\n")
    site.run()

    def read_and_run(chain):
        read(chain)
        monkeypatch.undo()
        site.put("who,n\nc,3\n"), site.put("no header", "rejected.csv")
        site.run()
        next(path for path in site.files("raw") if path.name == "rejected.csv").unlink()

    monkeypatch.setattr(Chain, "read", read_and_run)
    found = site.project.verify(depth="deep", since=None if is_whole else head)
    assert [problem.path.rpartition("/")[2] for problem in found.problems] == ["rejected.csv"]
