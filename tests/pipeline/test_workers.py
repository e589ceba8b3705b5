"""Work that is sent elsewhere gives the lake that one process would."""

import json
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from dagster import DagsterInstance

from landing import Project
from landing.errors import StorageError, UsageError
from landing.pipeline import workers
from landing.storage import replace
from tests.dagster_defs.runs import Runs, troubles
from tests.manifests import col, manifest_text
from tests.projects import LANDING

DASK = str(Path(sys.executable).with_name("dask"))
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
FILES = 24


def fill(world):
    world.manifest(col("id", "int", unique=True), max_bad_rows=1)
    for number in range(FILES):
        world.put(f"{number:02}.csv", *range(number * 100, number * 100 + 101), *["bad"] * (number % 3))
    columns = [col("kind"), col("id", "int", unique=True)]
    tables = {
        "heads": {"match": "H", "columns": columns},
        "lines": {"match": "L", "parent": "heads", "columns": columns},
    }
    (world.manifests / "pay.yaml").write_text(manifest_text(None, "pay", tables=tables, parts=[], part_count=3))
    for number in range(3):
        replace(world.inbox, f"pay/{number}.csv", b"H,%d\nL,7\n" % number)


def result(world):
    listed = [row for entry in world.lake.list("exceptions/") for row in world.table(entry.key)]
    facts = [
        (d.file, d.rows, [(f.name, f.status, f.message) for f in d.facts]) for d in world.project.status().deliveries
    ]
    return world.bronze(), world.statuses(), facts, sorted((row["_source_file"], row["_message"]) for row in listed)


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.01)


def test_killing_a_worker_and_then_the_coordinator_changes_nothing(any_world, tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "10s")  # How long Dask tries the dead worker.
    alone, world = any_world(), any_world()
    fill(alone)
    fill(world)
    alone.project.run()
    with ExitStack() as running:

        def start(*command):
            process = running.enter_context(
                subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )
            running.callback(process.kill)
            return process

        found = tmp_path / "scheduler.json"
        scheduler = start(DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", found)
        wait_for(lambda: found.exists() and found.read_text().endswith("}"), scheduler)
        address = json.loads(found.read_text())["address"]
        worker = (DASK, "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        places = ("--manifests", world.manifests, "--inbox", world.inbox.location, "--lake", world.lake.location)
        doomed, coordinator = start(*worker), start(LANDING, "run", *places, "--scheduler", address)
        wait_for(lambda: world.lake.stat("lake.json") and len([*world.lake.list("raw/")]) > 2, coordinator)
        doomed.kill()
        assert not world.lake.stat("ledger/records/000000000002.jsonl")  # So the rest was done by the others.
        start(*worker), start(*worker)
        wait_for(lambda: world.lake.stat("ledger/records/000000000001.jsonl"), coordinator)
        coordinator.kill()
        assert coordinator.wait() == -9
        monkeypatch.setenv("LANDING_SCHEDULER", address)
        site = SimpleNamespace(project=Project(world.manifests, world.inbox, world.lake))
        monkeypatch.setattr("landing.pipeline.converter.in_stages", None)  # So only the workers can do it.
        assert troubles(Runs(site, DagsterInstance.ephemeral())())["types"] == "ERROR"  # A third are over their limit.
    assert result(world) == result(alone)
    assert [row["_source_file"] for row in world.rows("bronze/pay/v1/lines/")] == [f"pay/{n}.csv" for n in range(3)]
    assert world.project.verify(depth="deep").problems == []


class Posted(ThreadPoolExecutor):
    """Passes jobs and results through pickle, as a cluster does, and notes their sizes."""

    def __init__(self):
        super().__init__(2)
        self.sizes = []

    def submit(self, *call):
        def travelled(value):
            self.sizes.append(len(data := pickle.dumps(value)))
            return pickle.loads(data)

        work, *arguments = travelled(call)
        return super().submit(lambda: travelled(work(*arguments)))


def test_only_small_descriptions_travel(site):
    with Posted() as executor:
        site.project = site.open(scheduler=executor)
        delivery = site.load([col("id", unique=True)], "id\n" + "".join(f"{n * 7919:020}\n" for n in range(200_000)))
    assert (delivery.rows.bronze, delivery.fact("unique").status, len(executor.sizes)) == (200_000, "pass", 4)
    assert max(executor.sizes) < 20_000


def test_a_worker_of_another_release_is_refused():
    with pytest.raises(UsageError, match="same on both"):
        workers._do(print, [], "0.0.0")


def test_an_idle_run_needs_no_scheduler_and_a_bad_address_is_explained(site):
    site.manifest([col("id")])
    project = site.open(scheduler="nonsense://127.0.0.1")
    assert project.run().ok
    site.put("id\n1\n")
    with pytest.raises(StorageError, match="No Dask scheduler"):
        project.run()


def many_files(site):
    site.manifest([col("id", "int")])
    for number in range(workers._WORTH_PROCESSES):
        site.put(f"id\n{number}\n", f"{number:03}.csv")


def test_many_small_files_are_shared_among_processes(site):
    many_files(site)
    done = site.cli("run")
    assert (done.returncode, done.stderr, site.values("id")) == (0, "", [*range(workers._WORTH_PROCESSES)])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_processes_end_quietly_with_their_parent(site, number):
    many_files(site)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen([LANDING, "run"], cwd=site.root, **quiet) as process:
        wait_for(lambda: site.files("raw"), process)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        assert "Traceback" not in process.communicate(timeout=120)[1]  # The pipe closes when the last of them ends.
    assert (process.returncode != 0, site.run().ok, len(site.rows())) == (True, True, workers._WORTH_PROCESSES)
