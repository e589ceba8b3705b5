"""`verify --deep` gives one answer, whoever does the work, and a worker's failure is no verdict."""

import errno
import io
import pickle
import zipfile
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import pytest

from landing.audit import claims, sharing
from landing.audit.plain import blocks
from landing.audit.plain.compare import Comparison
from landing.errors import ProgramError, StorageError
from tests.audit.test_deep import load_wrongly, put  # noqa: F401
from tests.manifests import col

COLUMNS = [col("n", "int"), col("name")]


def lines(start=0):
    return "n,name\n" + "".join(
        f'{"bad" if n == 7 else n},"Secret{chr(10) * (n % 9 == 0)}"\n' for n in range(start, start + 40)
    )


class Wire(ThreadPoolExecutor):
    """Keeps what would travel to a worker and back."""

    def __init__(self):
        super().__init__(2)
        self.sent = []

    def submit(self, work, /, *arguments):
        def answer():
            self.sent.append(there := pickle.dumps((work, arguments)))
            copy, given = pickle.loads(there)
            self.sent.append(back := pickle.dumps(copy(*given)))
            return pickle.loads(back)

        return super().submit(answer)


@pytest.fixture
def shares(monkeypatch):
    """Make every delivery large enough to be shared, and return the number of shares of each job that is done."""
    monkeypatch.setattr(sharing, "SMALLEST_SHARE", 1)
    monkeypatch.setattr(blocks, "SMALLEST_BYTES", 1)
    seen, differences = [], claims._differences
    monkeypatch.setattr(
        claims, "_differences", lambda s, job, *rest: seen.append(job.shares) or differences(s, job, *rest)
    )
    return seen


def on_workers(site):
    with Wire() as wire:
        found = site.open(scheduler=wire).verify(depth="deep")
    assert not any(b"Secret" in message for message in wire.sent)
    return found


@pytest.mark.parametrize("form", ["parts", "members", "json"])
def test_an_intact_delivery_is_checked_in_shares_alone(site, shares, form):
    if form == "parts":
        site.manifest(COLUMNS, files="feed/{day}/*.csv", parts=["day"], part_count=2, max_bad_rows=1, key=["n"])
        site.put(lines(), "1/a.csv"), site.put(lines(100), "1/b.csv")
    elif form == "members":
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("b.csv", lines()), archive.writestr("a.csv", lines(100))
        site.manifest(COLUMNS, format={"members": "*.csv"}, max_bad_rows=1)
        site.put(data.getvalue(), "a.zip")
    else:
        site.manifest(COLUMNS, format={"type": "json"}, max_bad_rows=1)
        site.put("".join(f'{{"n": {n - 1 or "true"}, "name": "Secret"}}' for n in range(80)), "a.json")
    assert site.run().ok
    found = on_workers(site)
    assert (found.problems, found.rows_compared, shares) == ([], 79, [8] * 8)


@pytest.mark.parametrize(
    "edit", [put("name", 30, "Wrong"), put("_source_line", 19, 1), lambda t: t.take([*range(38), 0])]
)
def test_the_problems_are_those_that_one_thread_finds(site, load_wrongly, request, edit):  # noqa: F811
    load_wrongly(edit, data=lines(), columns=COLUMNS)
    alone, shares = site.project.verify(depth="deep"), request.getfixturevalue("shares")
    assert (on_workers(site), shares[-2:]) == (alone, [8, 1])
    assert alone.problems


def test_processes_of_this_machine_take_the_shares(site, shares, monkeypatch):
    monkeypatch.setattr("landing.pipeline.workers.CORES", 2)
    site.load(COLUMNS, lines(), max_bad_rows=1)
    found = site.open(processes=True).verify(depth="deep")
    assert (found.problems, found.rows_compared, shares) == ([], 39, [])


def test_a_lost_worker_is_no_verdict(site):
    class Lost(Wire):
        def submit(self, work, /, *arguments):
            if arguments[0].args[-1].func is not claims.check:
                return super().submit(work, *arguments)
            (future := Future()).set_exception(BrokenProcessPool())
            return future

    site.load(COLUMNS, lines(), max_bad_rows=1)
    with Lost() as workers, pytest.raises(StorageError, match="A worker failed"):
        site.open(scheduler=workers).verify(depth="deep")


def test_a_worker_that_lacks_the_lake_gives_no_verdict(site):
    class Elsewhere(Wire):
        def submit(self, work, /, *arguments):
            return super().submit(*pickle.loads(pickle.dumps((work, *arguments)).replace(b"/lake", b"/none")))

    site.load(COLUMNS, lines(), max_bad_rows=1)
    with Elsewhere() as workers, pytest.raises(StorageError, match="A worker does not see the lake"):
        site.open(scheduler=workers).verify(depth="deep")


def test_a_fault_of_the_machine_is_no_verdict(site, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    site.load(COLUMNS, lines(), max_bad_rows=1)
    monkeypatch.setattr(Comparison, "differences", fail)
    with pytest.raises(ProgramError, match="Too many open files"):
        site.project.verify(depth="deep")
