"""Loading on a Dask cluster, whose scheduler and workers all run on this machine."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.bench import Bench, agree
from benchmarks.timing import race
from landing.bronze.threads import CORES

_DASK = str(Path(sys.executable).with_name("dask"))
_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def dask(bench: Bench) -> None:
    """The cluster is running before the clock starts, and only the coordinator's memory is counted."""
    with local_cluster() as address:
        for files, rows in ((16, bench.rows // 16), (bench.rows // 2000, 100)):
            inbox = bench.inbox(rows=rows, files=files)
            alone, shared = bench.landing("alone", inbox), bench.landing("shared", inbox)
            shared.command.append(f"--scheduler={address}")
            race(f"{files:,} files of {rows:,} rows", {"one machine": alone, "on Dask": shared}, bench.rounds)
            agree(files * rows, alone, shared)


@contextmanager
def local_cluster() -> Iterator[str]:
    """Run a Dask cluster with a worker for each core, and give its address."""
    from distributed import Client

    with TemporaryDirectory() as folder, ExitStack() as running:

        def start(*words: str) -> subprocess.Popen[bytes]:
            process = running.enter_context(subprocess.Popen([_DASK, *words, *_LOOPBACK], stderr=subprocess.DEVNULL))
            running.callback(process.kill)
            return process

        found = Path(folder, "scheduler.json")
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(found))
        while not (found.exists() and found.read_text().endswith("}")):
            if scheduler.poll() is not None:
                raise click.ClickException("Dask's scheduler did not start.")
            time.sleep(0.1)
        address = json.loads(found.read_text())["address"]
        for _ in range(CORES):
            start("worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", folder)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(CORES, timeout=60)
        yield address
